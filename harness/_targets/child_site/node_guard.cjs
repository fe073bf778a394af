// Node loads this into an application, or its child. The broker is asked before each connection to another host.
const net = require("node:net");

const [port, token] = process.env.HARNESS_BROKER.split("/");
const connect = net.Socket.prototype.connect;

net.Socket.prototype.connect = function (...given) {
  const [first, second] = Array.isArray(given[0]) ? given[0] : given;
  const host = typeof first === "object" ? !first.path && first.host : typeof second === "string" && second;
  if (!host || ["localhost", "127.0.0.1", "::1"].includes(host)) return connect.apply(this, given);
  this.connecting = true; // so that what is written meanwhile waits
  const broker = net.connect(Number(port), "127.0.0.1");
  broker.write(JSON.stringify({ token, hosts: [host.toLowerCase()], size: 0 }) + "\n");
  broker.once("error", (error) => this.destroy(error));
  broker.once("data", (line) => {
    broker.destroy();
    const { refused } = JSON.parse(line);
    if (refused) this.destroy(Object.assign(new Error(refused), { code: "ECONNREFUSED" }));
    else if (!this.destroyed) connect.apply(this, given);
  });
  return this;
};
