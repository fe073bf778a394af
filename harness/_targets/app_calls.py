"""In the broker: what happens to each request that an application makes, and which case it counts for."""

import asyncio
import json
import os
import re
import secrets
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from harness._broker.recording_key import digest
from harness._broker.reply_cache import ReplyCache
from harness._config.settings import Settings
from harness._core.conversation import Answer, Conversation
from harness._core.errors import NoReply, NotRecorded
from harness._core.parts import AppCall, Call
from harness._core.secrets import NO_KEY, SECRETS, is_secret_variable, secrets_of
from harness._core.text import one_line
from harness._core.types import Completion, Json, Message, Model, Request
from harness._protocols.app_calls import is_embedding, read_call, redirect, write_reply
from harness._protocols.catalogue import Catalogue
from harness._protocols.protocols import protocol_at
from harness._protocols.wire import as_object, load
from harness._targets.app_hooks import Response, is_local
from harness._targets.model import read_call as read_tool_call, result_value, summed
from harness._targets.target import Fetch

_USUAL_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY")
_MOST_CALLS = 1000  # of one case; where a model has no price, nothing else ends an endless loop
_AFTER_FAILURE_S = 2  # the case is an error by then, so the application's own retries are not waited for
_VOLATILE = "if that changes on every run, add a pattern for it to `scrub` in [tool.harness]"


class CaseCalls:
    """The model calls of one conversation. A `refusal` refuses each, and leaves other hosts alone."""

    def __init__(self, conversation: Conversation, refusal: str = "") -> None:
        self.conversation, self.refusal = conversation, refusal
        self.occurrences: Counter[str] = Counter()
        self.results: dict[str, str] = {}  # by tool call: what the application sent back
        self.unseen = False  # whether a call to a model went out past the broker
        self._in_flight, self._idle = 0, asyncio.Event()
        self._idle.set()
        self.next_turn()

    def next_turn(self) -> None:
        self.failure: NoReply | None = None
        self.requests: dict[str, Request] = {}  # by key, in the order in which they were made
        self._replies: dict[str, Completion] = {}
        self._waited_s, self._waiting_since = 0.0, time.monotonic()

    @property
    def replies(self) -> dict[str, Completion]:
        """Calls from several threads end in any order, and results must not depend on that."""
        return {key: self._replies[key] for key in self.requests if key in self._replies}

    @property
    def waited_s(self) -> float:
        """How long at least one call has been in flight."""
        return self._waited_s + (time.monotonic() - self._waiting_since if self._in_flight else 0)

    async def in_time(self, work: "asyncio.Future[Any]", deadline: float) -> bool:
        """Waits for it, or cancels it. Time spent waiting for a model does not count towards the deadline."""
        started = time.monotonic()
        while not work.done() and (own_s := time.monotonic() - started - self.waited_s) < deadline:
            deadline = min(deadline, own_s + _AFTER_FAILURE_S) if self.failure else deadline
            await asyncio.wait([work], timeout=0.1)
        return not work.cancel()

    async def finish(self) -> None:
        """Waits for the calls in flight, which are paid for. A failure raises, even if it was caught."""
        await self._idle.wait()
        if self.failure:
            raise self.failure

    def fail(self, error: Exception) -> str:
        """Returns what the application is told."""
        self.failure = self.failure or (
            error if isinstance(error, NoReply) else NoReply(f"a model call failed: {error!r}")
        )
        return str(self.failure)

    def add(self, key: str, reply: Completion) -> None:
        self._replies[key] = reply

    @contextmanager
    def calling(self) -> Iterator[None]:
        self._waited_s, self._waiting_since = self.waited_s, time.monotonic()
        self._in_flight += 1
        self._idle.clear()
        try:
            yield
        finally:
            self._waited_s, self._waiting_since = self.waited_s, time.monotonic()
            self._in_flight -= 1
            if not self._in_flight:
                self._idle.set()

    def tool_calls(self) -> list[Call]:
        return [
            replace(
                read_tool_call(
                    call, {one.name: one.parameters for one in self.requests[key].tools} or None, step
                ),
                result=result_value(self.results[call.id]) if call.id in self.results else None,
            )
            for step, (key, reply) in enumerate(self.replies.items())
            for call in reply.tool_calls
        ]


class Line:
    """One process's way to the broker. Its calls, and its children's, count for `case`."""

    def __init__(self, port: int) -> None:
        self.token = secrets.token_hex(16)  # other users of this machine can reach the port too
        self.address = f"{port}/{self.token}"  # for `app_hooks.watching`
        self.case: CaseCalls | None = None  # with none, everything is left alone


class AppCalls:
    """Of one application, named `target`. `model` is from --app-model. Use it on the broker's loop."""

    def __init__(
        self,
        target: str,
        *,
        live: bool,
        model: Model | None,
        settings: Settings,
        catalogue: Catalogue,
        cache: ReplyCache,
        fetch: Fetch,
    ) -> None:
        self.target, self.live, self.model = target, live, model
        self.settings, self.catalogue, self.cache, self._fetch = settings, catalogue, cache, fetch
        self.notes: dict[str, str] = {}
        self._lines: dict[str, Line] = {}
        self._server: asyncio.Task[asyncio.Server] | None = None
        self._writers: set[asyncio.StreamWriter] = set()
        self._compared = 0
        self._sent_keys: set[str] = set()
        self._key_variables = cache.recordings.key_variables().get(target, [])
        self._seen_calling = self._went_unseen = False

    @property
    def spent_unseen(self) -> bool:
        """Whether it may have paid for calls that the budget knows nothing of."""
        return self._went_unseen or (self.live and "unseen" in self.notes and not self._seen_calling)

    def dummy_keys(self) -> dict[str, str]:
        """Variables to set for it: a client that is made at import wants a key, even for a replay."""
        wanted = self._key_variables or (() if self.live and not self.model else _USUAL_KEYS)
        if not self.live:
            wanted = [*wanted, *filter(is_secret_variable, self.cache.recordings.secret_variables())]
        return {name: NO_KEY for name in wanted if not self.settings.project.environ.get(name)}

    async def open_line(self) -> Line:
        self._server = self._server or asyncio.create_task(
            asyncio.start_server(self._serve, "127.0.0.1", 0, limit=2**20, backlog=1024)
        )
        line = Line((await self._server).sockets[0].getsockname()[1])
        self._lines[line.token] = line
        return line

    def close_line(self, line: Line) -> None:
        self._lines.pop(line.token, None)

    async def close(self) -> None:
        if self._server:
            (await self._server).close()
        for writer in self._writers:
            writer.close()

    def answer(self, case: CaseCalls, messages: tuple[Message, ...], said: Mapping[str, str]) -> Answer:
        """The application's `text` and `data` for one turn, with the calls that it made for them."""
        SECRETS.learn_variables(os.environ)  # a fixture may have set one
        replies = case.replies
        key = "answer-" + digest(ascii((case.conversation, messages, said, sorted(replies))))[:25]
        whole = answer = Completion(said["text"], raw=said["data"], source="app")
        if replies and not case.unseen:  # the calls carry the usage, so the answer adds none
            answer = replace(answer, input_tokens=0, cached_tokens=0, output_tokens=0, cost_usd=0)
            whole = summed(list(replies.values()), answer)
        elif not case.unseen:
            self.notes["unseen"] = (
                f"no model call was seen in some cases of {case.conversation.model}, so their cost is "
                "unknown. It may have answered from a cache, or called through a library other than "
                "httpx, aiohttp, requests, urllib3 and urllib"
            )
        self.cache.note(key, messages, answer)
        return Answer(key, whole, tuple(replies), calls=tuple(case.tool_calls()), data=said["data"])

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """The other end of `app_hooks._ask`."""
        self._writers.add(writer)
        with closing(writer), suppress(OSError, EOFError, ValueError, KeyError, TypeError):
            while True:
                asked = json.loads(await reader.readline())
                case = self._lines[asked["token"]].case
                content = await reader.readexactly(asked["size"])
                answer, body = await self._decide(case, asked, content) if case else ({}, b"")
                writer.write(json.dumps(answer | {"size": len(body)}).encode() + b"\n" + body)
        self._writers.discard(writer)

    async def _decide(self, case: CaseCalls, asked: Json, content: bytes) -> tuple[Json, bytes]:
        if "url" in asked and asked["method"] == "POST" and protocol_at(asked["url"]):
            if "whole" not in asked:
                return {"wanted": True}, b""
            body = as_object(load(content))
            if body.keys() & {"messages", "input", "prompt", "previous_response_id"} and (
                "model" in body or re.search("/chat/completions|/deployments/", asked["url"])
            ):
                call = AppCall(asked["url"], {name.lower(): value for name, value in asked["headers"]}, body)
                with case.calling():
                    response = await self._respond(case, call)
                return {"status": response.status, "headers": response.headers}, response.body
        hosts = asked.get("hosts") or ["" if asked["unix"] else urlsplit(asked["url"]).hostname or ""]
        if self.live or case.refusal or is_local(hosts[0]) or set(hosts) & set(self.settings.allow_hosts):
            return {}, b""
        problem = (
            f"{self.target} tried to reach {hosts[0]}, which a replay refuses; if that is safe, "
            f'add allow_hosts = ["{hosts[0]}"] to [tool.harness] in pyproject.toml'
        )
        return {"refused": case.fail(NoReply(problem))}, b""

    async def _respond(self, case: CaseCalls, call: AppCall) -> Response:
        try:
            if case.failure or case.refusal:
                raise case.failure or NoReply(case.refusal)
            self._seen_calling = True
            SECRETS.learn_variables(os.environ)
            self._learn_key(call)
            request = self._request(case, call)
            reply = await self._reply(case, request, call)
            case.results |= {one.call_id: one.content for one in request.messages if one.role == "tool"}
            status, (kind, body) = 200, write_reply(call, reply)
        except Exception as error:
            refusal = {"type": "error", "error": {"type": "harness", "message": case.fail(error)}}
            status, kind, body = 400, "application/json", json.dumps(refusal).encode()
        # The broker has done the retries.
        headers = {"content-type": kind, "content-length": str(len(body)), "x-should-retry": "false"}
        return Response(status, [*headers.items()], body)

    def _request(self, case: CaseCalls, call: AppCall) -> Request:
        request = read_call(call, self.catalogue, self.settings.project.environ, case.conversation.sample)
        if is_embedding(request):  # the same text gives the same vector, however often it is asked
            return replace(request, sample=0)
        if case.occurrences.total() >= _MOST_CALLS:
            raise NoReply(f"{self.target} made {_MOST_CALLS:,} model calls in one case; give its loop an end")
        same = self.cache.recordings.key_of(request, refresh=True)
        earlier = case.occurrences[same]
        case.occurrences[same] += 1
        request = replace(request, app_call=replace(call, occurrence=earlier))
        if not self.model:
            return request
        moved = redirect(request, self.model)
        return moved if moved.app_call else replace(moved, sample=moved.sample + 1000 * earlier)

    async def _reply(self, case: CaseCalls, request: Request, call: AppCall) -> Completion:
        key, reply = self.cache.find(request, live=self.live)
        case.requests.setdefault(key, request)
        reply = reply or await self._pay_for(case.conversation, request, call)
        case.add(key, reply)
        return reply

    async def _pay_for(self, conversation: Conversation, request: Request, call: AppCall) -> Completion:
        if not self.live:
            error = self.cache.not_recorded(conversation, request)
            raise NotRecorded(f"{error} ({_VOLATILE})", error.difference) if error.difference else error
        recordings = self.cache.recordings
        self._compared += 1  # one note is enough
        if self._compared <= 8 and recordings.differs_only_in_digits(request, conversation.case):
            difference = recordings.difference(request, conversation.case)
            self.notes["volatile"] = one_line(
                f"{self.target} is paid for again, since its request differs in {difference}; {_VOLATILE}",
                900,
            )
        try:
            return (await self._fetch(conversation, request))[1]
        except NoReply as error:
            if not request.model.from_app or NO_KEY not in str((call.url, call.headers)):
                raise
            unset = " or ".join(self.dummy_keys())
            raise NoReply(f"{error} (it had no key; set {unset}, or put it in .env)") from None

    def _learn_key(self, call: AppCall) -> None:
        """Remember the names of the variables that held its key, so that a replay can stand in for them."""
        if (
            not self.live
            or (sent := set(secrets_of(urlsplit(call.url), None, call.headers))) <= self._sent_keys
        ):
            return
        self._sent_keys |= sent
        for variable, value in self.settings.project.environ.items():
            if value in sent and variable not in self._key_variables and is_secret_variable(variable):
                self._key_variables.append(variable)
                with suppress(OSError):
                    self.cache.recordings.add_key_variable(self.target, variable)
