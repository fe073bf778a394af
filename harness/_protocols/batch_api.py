"""The batch routes of OpenAI and Anthropic. Each call is one attempt, and every failure is a Fault."""

import re
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Mapping, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import quote

import httpx

from harness._core.errors import Fault, UsageError
from harness._core.text import json_line, one_line
from harness._core.types import Completion, Json, Request
from harness._protocols.anthropic_messages import AnthropicMessages
from harness._protocols.connection import (
    CONNECT_TIMEOUT_S,
    checked_url,
    network_fault,
    open_transport,
    target_of,
)
from harness._protocols.faults import AGAIN, fault, from_error, label, server_message
from harness._protocols.openai_chat import OpenAiUsage
from harness._protocols.protocols import body_of, protocol_of
from harness._protocols.reader import completion_of
from harness._protocols.wire import as_amount, as_count, as_list, as_object, as_text, dump, load

_CLOCK_ERROR_S = 24 * 3600  # how far the provider's clock may be behind ours


class NotFound(Fault):
    """The server has no such route, or no such job."""


@dataclass(frozen=True, slots=True)
class Status:
    id: str
    state: str  # in the provider's own words
    ended: bool
    created: float | None
    size: int
    done: int
    file: str = ""  # that it was made from
    results: tuple[str, ...] = ()  # routes
    failure: Fault | None = None  # why lines have no result


class BatchApi(ABC):
    """For the model and protocol of `request`."""

    serves: type  # these protocols
    most_lines: int
    most_bytes: int
    _jobs: str  # the route
    _next_page: str

    def __init__(self, request: Request, key: str | None, deadline: float) -> None:
        self._request, self._provider, self._deadline = request, request.model.provider, deadline
        self._target = target_of(request, key)

    @abstractmethod
    def line(self, id_: str, request: Request) -> bytes: ...

    async def upload(self, lines: Sequence[bytes]) -> str:
        """The id of the file, where the protocol has one. Nothing is billed yet."""
        return ""

    async def create(self, lines: Sequence[bytes], file: str) -> str:
        """The job's id. After a fault that is `cut_short`, the job may exist all the same."""
        return self._id(await self._json("POST", self._jobs, content=self._order(lines, file)))

    async def status(self, id_: str) -> Status:
        return self._status(await self._json("GET", f"{self._jobs}/{quote(id_, safe='')}"))

    async def find(self, file: str, size: int, sent: float) -> list[str]:
        """The jobs that may be the one sent then, the likeliest first. Only their results can tell."""
        found: dict[str, Status] = {}
        query = {"limit": "100"}
        while True:
            page = await self._json("GET", self._jobs, query=query)
            jobs = [self._status(as_object(one)) for one in as_list(page.get("data"))]
            recent = {one.id: one for one in jobs if (one.created or sent) > sent - _CLOCK_ERROR_S}
            is_last = not page.get("has_more") or len(recent) < len(jobs) or recent.keys() <= found.keys()
            found |= recent
            if is_last:
                break
            query[self._next_page] = jobs[-1].id
        alike = [one for one in found.values() if (one.file == file if file else one.size in (0, size))]
        return [one.id for one in sorted(alike, key=lambda one: abs((one.created or sent) - sent))]

    async def results(self, status: Status) -> AsyncGenerator[tuple[str, Json]]:
        """Each line with its `custom_id`, in any order."""
        for route in status.results:
            buffer = b""
            async with aclosing(self._call("GET", route)) as chunks:
                async for chunk in _then_newline(chunks):
                    *lines, buffer = (buffer + chunk).split(b"\n")
                    for line in (as_object(load(line)) for line in lines if line.strip()):
                        if not line:  # it may have held a paid reply
                            raise fault("transient", self._provider, "sent garbled batch results", AGAIN)
                        yield as_text(line.get("custom_id")), line

    @abstractmethod
    def reply(self, request: Request, line: Json) -> Completion | None:
        """None for a line that the job did not reach."""

    @abstractmethod
    def _order(self, lines: Sequence[bytes], file: str) -> bytes: ...

    @abstractmethod
    def _status(self, job: Json) -> Status: ...

    def _read(self, request: Request, body: Any, status: int) -> Completion:
        return completion_of(request, body, status=status, batch=True, secrets=self._target.secrets)

    def _cancelled(self) -> Fault:
        return fault(
            "request", self._provider, "says that the batch job was cancelled", "run again to ask anew"
        )

    def _id(self, body: Json) -> str:
        if not as_text(body.get("id")):
            failure = fault("transient", self._provider, "sent something other than a batch job", AGAIN)
            failure.cut_short = True
            raise failure
        return as_text(body["id"])

    async def _json(self, method: str, route: str, **parts: Any) -> Json:
        return as_object(load(b"".join([chunk async for chunk in self._call(method, route, **parts)])))

    async def _call(
        self, method: str, route: str, query: Mapping[str, str] | None = None, **parts: Any
    ) -> AsyncGenerator[bytes]:
        provider, target = self._provider, self._target
        url = checked_url(provider, target.base._replace(path=target.base.path + route))
        headers = {"user-agent": "pytest-llm-bench", **target.headers}
        headers |= {"content-type": "application/json"} if "content" in parts else {}
        # The deadline is for each wait, since a large job takes long to send.
        timeout = {"connect": CONNECT_TIMEOUT_S, "read": self._deadline, "write": self._deadline}
        url = url.copy_merge_params(query) if query else url
        sent = httpx.Request(method, url, headers=headers, extensions={"timeout": timeout}, **parts)
        try:
            async with (
                open_transport(provider, target.base) as transport,
                aclosing(await transport.handle_async_request(sent)) as response,
            ):
                if not response.is_success:
                    raise self._refusal(route, response, await response.aread())
                async for chunk in response.aiter_bytes():
                    yield chunk
        except (httpx.HTTPError, OSError, UnicodeError) as error:
            failure = network_fault(provider, error, self._deadline, target.secrets)
            failure.cut_short = failure.kind != "unreachable"
            raise failure from None

    def _refusal(self, route: str, response: httpx.Response, data: bytes) -> Fault:
        status = response.status_code
        if status in (404, 405, 501):
            return NotFound("model", one_line(f"{label(self._provider)} answers HTTP {status} to {route}"))
        body = as_object(load(data)) or data.decode(errors="replace")
        failure = from_error(self._request, status, response.headers, body, self._target.secrets)
        failure.cut_short = status >= 500 or failure.kind == "transient"
        return failure


class _OpenAi(BatchApi):
    serves = OpenAiUsage
    most_lines, most_bytes = 50_000, 200 * 10**6
    _jobs, _next_page = "/batches", "after"

    def line(self, id_: str, request: Request) -> bytes:
        line = {"custom_id": id_, "method": "POST", "url": self._endpoint, "body": body_of(request)}
        return json_line(dump(line)).encode(errors="replace")

    async def upload(self, lines: Sequence[bytes]) -> str:
        files = {"file": ("requests.jsonl", b"".join(lines), "application/octet-stream")}
        return self._id(await self._json("POST", "/files", data={"purpose": "batch"}, files=files))

    def reply(self, request: Request, line: Json) -> Completion | None:
        if response := as_object(line.get("response")):
            return self._read(request, response.get("body"), as_count(response.get("status_code")) or 200)
        if as_object(line.get("error")).get("code") in ("batch_expired", "batch_cancelled"):
            return None
        return self._read(request, {"error": line.get("error") or {}}, 200)

    @property
    def _endpoint(self) -> str:
        return "/v1" + protocol_of(self._request).path

    def _order(self, lines: Sequence[bytes], file: str) -> bytes:
        return dump({"input_file_id": file, "endpoint": self._endpoint, "completion_window": "24h"}).encode()

    def _status(self, job: Json) -> Status:
        id_, state, counts = self._id(job), as_text(job.get("status")), as_object(job.get("request_counts"))
        files = filter(None, (as_text(job.get(name)) for name in ("output_file_id", "error_file_id")))
        return Status(
            id_,
            state,
            ended=state in ("completed", "failed", "expired", "cancelled"),
            created=as_amount(job.get("created_at")),
            size=as_count(counts.get("total")) or 0,
            done=sum(as_count(counts.get(name)) or 0 for name in ("completed", "failed")),
            file=as_text(job.get("input_file_id")),
            results=tuple(f"/files/{quote(file, safe='')}/content" for file in files),
            failure=self._cancelled() if state == "cancelled" else self._failure(job),
        )

    def _failure(self, job: Json) -> Fault | None:
        if not (errors := as_list(as_object(job.get("errors")).get("data"))):
            return None
        body, secrets = {"error": errors[0]}, self._target.secrets
        cause = f"failed the batch job ({server_message(body, secrets)})"
        if re.search("(token|request)_limit_exceeded|enqueued", dump(errors[0])):
            return fault("rate_limit", self._provider, cause, "run again when its other jobs have ended")
        failure = from_error(self._request, 400, {}, body, secrets)
        lasting = failure.kind in ("account", "model")
        return failure if lasting else fault("transient", self._provider, cause, f"{AGAIN}, or drop --batch")


class _Anthropic(BatchApi):
    serves = AnthropicMessages
    most_lines, most_bytes = 100_000, 255 * 10**6  # with room for the commas between the lines
    _jobs, _next_page = "/messages/batches", "after_id"

    def line(self, id_: str, request: Request) -> bytes:
        return dump({"custom_id": id_, "params": body_of(request)}).encode(errors="replace")

    def reply(self, request: Request, line: Json) -> Completion | None:
        result = as_object(line.get("result"))
        if result.get("type") == "succeeded":
            return self._read(request, result.get("message"), 200)
        if result.get("type") != "errored":
            return None
        body = as_object(result.get("error"))
        error = as_object(body.get("error")) or body
        status = 400 if error.get("type") == "invalid_request_error" else 200
        return self._read(request, {"type": "error", "error": error}, status)

    def _order(self, lines: Sequence[bytes], file: str) -> bytes:
        return b'{"requests":[' + b",".join(lines) + b"]}"

    def _status(self, job: Json) -> Status:
        id_, state, created = self._id(job), as_text(job.get("processing_status")), None
        counts = {name: as_count(one) or 0 for name, one in as_object(job.get("request_counts")).items()}
        with suppress(ValueError):
            created = datetime.fromisoformat(as_text(job.get("created_at"))).timestamp()
        # The key goes to no other address than the provider's, whatever `results_url` says.
        base, url = self._target.base._replace(query="").geturl(), as_text(job.get("results_url"))
        usual = f"{self._jobs}/{quote(id_, safe='')}/results"
        return Status(
            id_,
            state,
            ended=state == "ended",
            created=created,
            size=sum(counts.values()),
            done=sum(counts.values()) - counts.get("processing", 0),
            results=(url.removeprefix(base) if url.startswith(f"{base}/") and "?" not in url else usual,),
            failure=self._cancelled() if job.get("cancel_initiated_at") else None,
        )


def batch_api(request: Request, key: str | None, deadline: float) -> BatchApi:
    protocol = protocol_of(request)
    for api in (_OpenAi, _Anthropic):
        if isinstance(protocol, api.serves):
            return api(request, key, deadline)
    raise UsageError(f"--batch has no batch API for the protocol {protocol.name}; drop --batch")


async def _then_newline(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    async for chunk in chunks:
        yield chunk
    yield b"\n"
