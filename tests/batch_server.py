"""The chat server, with the batch routes of OpenAI and Anthropic as well. It is no model."""

import email
import json
import time
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlsplit

from chat_server import ChatServer, Raw, _Handler

PAGE = 2  # jobs in one page of the list


class BatchServer(ChatServer):
    """A line costs 10 tokens each way. `line` gives its text, a tool call, an HTTP status or None for expiry."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = _BatchHandler
        self.reply = "yes"
        self.line = lambda body: "yes"
        self.fails = lambda bodies: None  # the error with which a whole job fails
        self.before = self.after = lambda step: None  # may give a `Raw` to send in place of the answer
        self.ended = True
        self.state = "completed"
        self.files, self.jobs, self.billed, self.calls = {}, [], [], []

    @property
    def sizes(self):
        return [len(job["lines"]) for job in self.jobs]

    def route(self, method, url, headers, data):
        parts = urlsplit(url).path.split("/")[2:]
        claude = parts[0] == "messages"
        step = {
            ("POST", "files", 1): "upload",
            ("POST", "batches", 1): "create",
            ("GET", "batches", 1): "list",
            ("GET", "batches", 2): "status",
            ("GET", "batches", 3): "results",
            ("GET", "files", 3): "results",
        }[method, parts[claude], len(parts) - claude]
        self.calls.append((step, url, headers, data))
        if raw := self.before(step):
            return raw
        with self.lock:
            answer = getattr(self, f"_{step}")(claude, parts[claude:], url, headers, data)
        return self.after(step) or answer

    def _upload(self, claude, parts, url, headers, data):
        form = email.message_from_bytes(f"Content-Type: {headers['content-type']}\r\n\r\n".encode() + data)
        name = f"file-{len(self.files)}"
        self.files[name] = (
            next(one for one in form.walk() if one.get_filename()).get_payload(decode=True).decode()
        )
        return Raw({"id": name})

    def _create(self, claude, parts, url, headers, data):
        order = json.loads(data)
        lines = order.get("requests") or [*map(json.loads, self.files[order["input_file_id"]].splitlines())]
        bodies = {line["custom_id"]: line.get("body") or line["params"] for line in lines}
        job = {"id": f"job{len(self.jobs)}", "order": order, "lines": lines, "error": self.fails(bodies)}
        said = {} if job["error"] else {id_: self.line(body) for id_, body in reversed(bodies.items())}
        results = {"output": "", "errors": ""}
        for id_, one in said.items():
            good = isinstance(one, str | dict)
            self.billed += [bodies[id_]] * good
            result = {"custom_id": id_} | (_claude_line if claude else _openai_line)(bodies[id_], one)
            results["output" if good or claude else "errors"] += json.dumps(result, ensure_ascii=False) + "\n"
        self.files |= {f"{job['id']}-{name}": text for name, text in results.items() if text}
        self.jobs.append(job)
        return Raw(self.shown(job, claude, ended=False))

    def _list(self, claude, parts, url, headers, data):
        jobs = [self.shown(job, claude, self.ended) for job in reversed(self.jobs)]
        for after in parse_qs(urlsplit(url).query).get("after_id" if claude else "after", ()):
            jobs = jobs[[job["id"] for job in jobs].index(after) + 1 :]
        return Raw({"data": jobs[:PAGE], "has_more": len(jobs) > PAGE})

    def _status(self, claude, parts, *_):
        return Raw(self.shown(next(job for job in self.jobs if job["id"] == parts[1]), claude, self.ended))

    def _results(self, claude, parts, *_):
        return Raw(self.files[f"{parts[1]}-output" if claude else parts[1]])

    def shown(self, job, claude, ended):
        id_, size, now = job["id"], len(job["lines"]), datetime.now(UTC).isoformat()
        if claude:
            counts = dict.fromkeys(("processing", "succeeded", "errored", "canceled", "expired"), 0)
            return {"id": id_, "type": "message_batch", "created_at": now, "expires_at": now} | {
                "processing_status": "ended" if ended else "in_progress",
                "request_counts": counts | {"succeeded" if ended else "processing": size},
                "results_url": f"{self.url}/messages/batches/{id_}/results" if ended else None,
            }
        output, errors = (
            name if ended and name in self.files else None for name in (f"{id_}-output", f"{id_}-errors")
        )
        return job["order"] | {
            "id": id_,
            "object": "batch",
            "created_at": int(time.time()),
            "status": "in_progress" if not ended else "failed" if job["error"] else self.state,
            "errors": job["error"] and {"data": [job["error"]]},
            "request_counts": {"total": size, "completed": size * ended, "failed": 0},
            "output_file_id": output,
            "error_file_id": errors,
        }


def _openai_line(body, said):
    if said is None:
        return {"response": None, "error": {"code": "batch_expired", "message": "Not executed in time."}}
    if isinstance(said, int):
        return {"response": {"status_code": said, "body": {"error": {"message": "no"}}}, "error": None}
    if "input" in body:
        item = {"type": "message", "content": [{"type": "output_text", "text": said}]}
        if isinstance(said, dict):
            item = {
                "type": "function_call",
                "call_id": "c1",
                "name": said["name"],
                "arguments": json.dumps(said["input"]),
            }
        reply = {"object": "response", "status": "completed", "output": [item]}
        reply["usage"] = {"input_tokens": 10, "output_tokens": 10}
    else:
        message = {"content": said}
        if isinstance(said, dict):
            function = {"name": said["name"], "arguments": json.dumps(said["input"])}
            message = {"tool_calls": [{"id": "c1", "type": "function", "function": function}]}
        reply = {"choices": [{"message": message, "finish_reason": "stop"}]}
        reply["usage"] = {"prompt_tokens": 10, "completion_tokens": 10}
    return {"response": {"status_code": 200, "body": reply}, "error": None}


def _claude_line(body, said):
    if said is None:
        return {"result": {"type": "expired"}}
    if isinstance(said, int):
        error = {"type": "invalid_request_error" if said == 400 else "api_error", "message": "no"}
        return {"result": {"type": "errored", "error": {"type": "error", "error": error}}}
    block = (
        {"type": "tool_use", "id": "c1", **said} if isinstance(said, dict) else {"type": "text", "text": said}
    )
    message = {"id": "m1", "type": "message", "role": "assistant", "model": body["model"], "content": [block]}
    usage = {"input_tokens": 10, "output_tokens": 10}
    return {"result": {"type": "succeeded", "message": message | {"stop_reason": "end_turn", "usage": usage}}}


class _BatchHandler(_Handler):
    def do_POST(self):
        if self.path.endswith("/chat/completions"):
            return super().do_POST()
        data = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        return self.answer(self.server.route(self.command, self.path, headers, data))

    do_GET = do_POST
