// Node loads this into an application, or its child. It shows the broker each fetch and each connection, as
// app_hooks.py does in Python.
const net = require("node:net");

const [port, token] = process.env.HARNESS_BROKER.split("/");
const connect = net.Socket.prototype.connect;
const fetch = globalThis.fetch;

// Each way, a line of JSON and then `size` bytes.
async function ask(message, body = Buffer.alloc(0)) {
  const broker = connect.call(new net.Socket(), Number(port), "127.0.0.1");
  broker.write(Buffer.concat([Buffer.from(JSON.stringify({ ...message, token, size: body.length }) + "\n"), body]));
  const chunks = [];
  let answer, start, received = 0;
  for await (const chunk of broker) {
    chunks.push(chunk);
    received += chunk.length;
    if (!answer && chunk.includes("\n")) {
      start = received - chunk.length + chunk.indexOf("\n") + 1;
      answer = JSON.parse(Buffer.concat(chunks).subarray(0, start));
    }
    if (answer?.refused) throw Object.assign(new Error(answer.refused), { code: "ECONNREFUSED" });
    if (answer && received >= start + answer.size) return { ...answer, body: Buffer.concat(chunks).subarray(start) };
  }
  throw new Error("the run that started this application is over");
}

globalThis.fetch = async function (given, options) {
  const url = new URL(given.url ?? given);
  if (!url.protocol.startsWith("http")) return fetch(given, options);
  const request = new Request(given, options);
  const head = { method: request.method, url: url.href, headers: [...request.headers], unix: false };
  if ((await ask(head)).wanted) {
    const body = Buffer.from(await request.clone().arrayBuffer());
    const { status, headers, body: reply } = await ask({ ...head, whole: true }, body);
    if (status) return new Response(reply.length ? reply : null, { status, headers });
  }
  return fetch(request, options?.dispatcher && { dispatcher: options.dispatcher });
};

net.Socket.prototype.connect = function (...given) {
  const [first, second] = Array.isArray(given[0]) ? given[0] : given;
  const to = typeof first === "object" ? first : { port: first, host: typeof second === "string" && second };
  if (to.path || !Number(to.port) || Number(to.port) === Number(port)) return connect.apply(this, given);
  const host = (to.host || "localhost").toLowerCase();
  this.connecting = true; // so that what is written meanwhile waits
  // By then, the `http` module has given the socket its request.
  setImmediate(async () => {
    const path = this._httpMessage?.path;
    const url = path ? `http://${net.isIPv6(host) ? `[${host}]` : host}:${to.port}${path}` : "";
    try {
      await ask({ hosts: [host], url });
      if (!this.destroyed) connect.apply(this, given);
    } catch (error) {
      this.destroy(error);
    }
  });
  return this;
};
