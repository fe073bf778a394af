"""How the stored bytes grow with the length of a conversation, and with a corpus of embedded texts.

    python benchmarks/recording_size.py [--turns 10,100] [--texts 500] [--dimensions 1536]

A stand-in server on loopback gives the replies, so the figures are sizes and say nothing of any model.
"""

import argparse
import json
import os
import random
import struct
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

APP = """
import json, os, urllib.request

def post(path, **body):
    request = urllib.request.Request(os.environ["URL"] + path, json.dumps(body).encode())
    request.add_header("Content-Type", "application/json")
    return json.load(urllib.request.urlopen(request))

def chat(messages):
    return post("/chat/completions", model="m", messages=messages)["choices"][0]["message"]["content"]

def plain(message, history):
    return chat([*history, {"role": "user", "content": message}])

def retrieving(message, history):
    found = {"role": "system", "content": "Use this passage: " + message[::-1]}
    return chat([found, *history, {"role": "user", "content": message}])

def pasting(message, history):
    lines = [f"{one['role']}: {one['content']}" for one in history]
    return chat([{"role": "user", "content": "\\n".join([*lines, f"user: {message}", "assistant:"])}])

def embedding(message):
    return str(len(post("/embeddings", model="e", input=json.load(open("corpus.json")))["data"]))
"""
TARGETS = {
    "A model": "--model=m",
    "An application": "--app=app:plain",
    "An application whose system message changes": "--app=app:retrieving",
    "An application that pastes the history into one message": "--app=app:pasting",
}


def words(seed: int | str, count: int = 35) -> str:
    rng = random.Random(seed)
    return " ".join("".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 8))) for _ in range(count))


class StandIn(BaseHTTPRequestHandler):
    embedded = dimensions = 0

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if "input" in body:
            StandIn.embedded += len(body["input"])
            reply = {
                "data": [{"index": at, "embedding": self.vector(one)} for at, one in enumerate(body["input"])]
            }
        else:
            message = {"role": "assistant", "content": words(str(body))}
            reply = {"choices": [{"message": message, "finish_reason": "stop"}]}
        usage = {"prompt_tokens": len(str(body)) // 3, "completion_tokens": 50}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply | {"usage": usage}).encode())

    def vector(self, text: str) -> tuple[float, ...]:
        rng, size = random.Random(text), self.dimensions
        return struct.unpack(f"{size}f", struct.pack(f"{size}f", *(rng.gauss(0, 0.03) for _ in range(size))))

    def log_message(self, *arguments: object) -> None:
        pass


def run(folder: Path, url: str, flag: str, turns: int) -> list[int]:
    """The bytes of the recordings and of the latest run's folder."""
    (folder / "evals").mkdir(exist_ok=True)
    (folder / "pyproject.toml").write_text("[tool.harness]\n")
    (folder / "app.py").write_text(APP)
    chat = {"id": "chat", "turns": [*map(words, range(turns))], "criteria": {"any": {"matches": "."}}}
    (folder / "evals" / "chat.yaml").write_text(json.dumps(chat))
    command = [sys.executable, "-m", "pytest", "-q", flag, *[f"--base-url={url}"] * (flag == "--model=m")]
    done = subprocess.run(command, cwd=folder, env=os.environ | {"URL": url}, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    places = (folder / "fixtures" / "recordings", max((folder / "reports" / "runs").glob("*/")))
    return [sum(path.stat().st_size for path in one.rglob("*") if path.is_file()) for one in places]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", default="10,100")
    parser.add_argument("--texts", type=int, default=500)
    parser.add_argument("--dimensions", type=int, default=1536)
    args = parser.parse_args()
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        StandIn.dimensions = args.dimensions
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        for name, flag in TARGETS.items():
            sizes = []
            for turns in map(int, args.turns.split(",")):
                with tempfile.TemporaryDirectory() as folder:
                    sizes.append(run(Path(folder), url, flag, turns))
            for what, few, many in zip(("recordings", "run folder"), sizes[0], sizes[-1], strict=True):
                print(f"{name}, {what}: {few:,} and {many:,} bytes, {many / few:.1f} times")
        with tempfile.TemporaryDirectory() as folder:
            before = 0
            for texts in (args.texts, args.texts + 1):
                (Path(folder) / "corpus.json").write_text(json.dumps([*map(words, range(texts))]))
                StandIn.embedded = 0
                size = run(Path(folder), url, "--app=app:embedding", 1)[0]
                ratio = (size - before) / (StandIn.embedded * 4 * args.dimensions)
                print(
                    f"{texts:,} texts: {StandIn.embedded:,} paid for, {size - before:,} new bytes, "
                    f"{ratio:.2f} times their vectors as 32-bit numbers"
                )
                before = size


if __name__ == "__main__":
    main()
