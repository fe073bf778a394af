"""A scriptable chat server on loopback. It is no model."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Raw:
    """A response as it goes on the wire. A body of None resets the connection."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def prompt_of(body):
    parts = [message["content"] for message in body["messages"]]
    return "\n".join(part if isinstance(part, str) else "".join(b["text"] for b in part) for part in parts)


def completion(text, *, model="m", finish="stop", **usage):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": finish}
    return Raw({"model": model, "choices": [choice], "usage": usage})


class ChatServer(ThreadingHTTPServer):
    """`reply` is a text, a `Raw`, or a function of the request's body that gives either."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.reply = "ANSWER: B"
        self.cost = 0.001
        self.latency = 0
        self.requests = []
        self.headers = []
        self.in_flight = self.peak = 0
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def respond(self, body, headers):
        with self.lock:
            self.requests.append(body)
            self.headers.append(headers)
            self.in_flight += 1
            self.peak = max(self.peak, self.in_flight)
        try:
            time.sleep(self.latency)
            reply = self.reply(body) if callable(self.reply) else self.reply
        finally:
            with self.lock:
                self.in_flight -= 1
        if isinstance(reply, Raw):
            return reply
        usage = {"prompt_tokens": len(prompt_of(body)) // 4 + 1, "completion_tokens": len(reply) // 4 + 1}
        return completion(
            reply, model=body["model"], **usage, **({} if self.cost is None else {"cost": self.cost})
        )


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.answer(self.server.respond(body, {name.lower(): value for name, value in self.headers.items()}))

    def answer(self, raw):
        if raw.body is None:
            self.close_connection = True
            return
        data = (raw.body if isinstance(raw.body, str) else json.dumps(raw.body)).encode()
        self.send_response(raw.status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(data),
            **raw.headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *arguments):
        pass
