"""In the broker: what happens to each request that an application makes, and which case it counts for."""

import asyncio
import json
import os
import re
import secrets
from collections import deque
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from harness._broker.embeddings import is_batch_of_embeddings
from harness._broker.recording_key import digest
from harness._broker.reply_cache import ReplyCache
from harness._config.settings import Settings
from harness._core.conversation import Answer, Conversation
from harness._core.errors import NoReply, NotRecorded
from harness._core.parts import AppCall
from harness._core.secrets import NO_KEY, SECRETS, secrets_of
from harness._core.text import encodable, one_line
from harness._core.types import Completion, Json, Message, Model, Request
from harness._core.usage import known_sum
from harness._protocols.catalogue import Catalogue
from harness._protocols.exchanges import (
    ModelAddresses,
    app_call,
    is_free,
    protocol_for,
    request_of,
    response_to,
    versioned_base,
)
from harness._protocols.faults import server_message
from harness._protocols.model_calls import is_embedding, redirect
from harness._protocols.presets import is_provider_host
from harness._protocols.protocols import is_opaque, protocol_at
from harness._protocols.wire import load
from harness._targets.app_children import unwatched_program
from harness._targets.app_hooks import Response, is_local, loopback_socket
from harness._targets.app_keys import AppKeys
from harness._targets.app_proxy import proxy_environ, proxy_token, real_url, serve_http
from harness._targets.case_calls import CaseCalls
from harness._targets.model import summed
from harness._targets.target import SET_UP, Fetch

_MOST_CALLS = 1000  # of one case; where a model has no price, nothing else ends an endless loop
_VOLATILE = (
    "if that changes on every run, add a pattern for it to `scrub` in [tool.harness]; if the application "
    "keeps state between cases, record and replay with --concurrency 1"
)


class Line:
    """One process's way to the broker. Its calls, and its children's, count for `case`."""

    def __init__(self, port: int, calls: "AppCalls") -> None:
        self.calls = calls  # a test's process changes this, as it may run several applications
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
        self._environ: dict[Any, Any] = {}
        self._compared: set[Conversation] = set()
        self._keys = AppKeys(target, settings, cache.recordings)
        self._recorded_at = cache.recordings.addresses()
        listed = (model.provider.base_url for model in catalogue.models.values())
        self._addresses = ModelAddresses([*self._recorded_at, *filter(None, listed)])
        self._left_alone: deque[tuple[AppCall, CaseCalls]] = deque(maxlen=1000)  # the latest, without bodies
        self._seen_calling = self._went_unseen = False

    @property
    def spent_unseen(self) -> bool:
        """Whether it may have paid for calls that the budget knows nothing of."""
        return self._went_unseen or (self.live and "unseen" in self.notes and not self._seen_calling)

    def dummy_keys(self) -> dict[str, str]:
        """Variables to set for it: a client that is made at import wants a key, even for a replay."""
        return self._keys.for_live_run(redirected=bool(self.model)) if self.live else self._keys.for_replay()

    async def open_line(self) -> Line:
        self._server = self._server or asyncio.create_task(
            asyncio.start_server(self._serve, sock=loopback_socket(), limit=2**20, backlog=1024)
        )
        line = Line((await self._server).sockets[0].getsockname()[1], self)
        self._lines[line.token] = line
        return line

    def close_line(self, line: Line) -> None:
        self._lines.pop(line.token, None)

    async def close(self) -> None:
        if self._server:
            (await self._server).close()
        for writer in self._writers:
            writer.close()

    def answer(self, case: CaseCalls, messages: tuple[Message, ...], said: Mapping[str, Any]) -> Answer:
        """The application's `text`, `data` and `seconds` for one turn, with the calls that it made."""
        self._learn_secrets()
        replies, said = case.replies, dict(said)
        own_s = max(said.pop("seconds") - case.waited_s, 0)  # each call adds its recorded time
        text, data = encodable(said["text"]), encodable(said["data"])
        key = "answer-" + digest(ascii((case.conversation, messages, said, sorted(replies))))[:25]
        whole = answer = Completion(text, raw=data, latency_s=own_s, source="app")
        if case.unseen or case.runs_unwatched:
            pass  # the run has a note on why the cost is unknown
        elif any(not (one.app_call and is_free(one.app_call)) for one in case.requests.values()):
            answer = replace(answer, input_tokens=0, cached_tokens=0, output_tokens=0, cost_usd=0)
            whole = summed(list(replies.values()), answer)  # the calls carry the usage
        else:
            self.notes["unseen"] = (
                f"no model call was seen in some cases of {case.conversation.model}, so their cost is "
                "unknown. It may have answered from a cache, or called a model in a way that is not recorded"
            )
        whole = replace(whole, latency_s=known_sum(one.latency_s for one in (answer, *replies.values())))
        self.cache.note(key, messages, answer)
        return Answer(
            key, whole, tuple(replies), calls=tuple(case.tool_calls()), data=data, calls_seen=not case.unseen
        )

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """The other end of `app_hooks._ask`, and a `command` application's provider."""
        self._writers.add(writer)
        with closing(writer), suppress(OSError, EOFError, ValueError, KeyError, TypeError):
            while (start := await reader.readline()).startswith(b"{"):
                asked = json.loads(start)
                line = self._lines.get(asked["token"])
                content = await reader.readexactly(asked["size"])
                answer, body = (
                    await line.calls._decide(line, line.case, asked, content)
                    if line and line.case
                    else ({}, b"")
                )
                writer.write(json.dumps(answer | {"size": len(body)}).encode() + b"\n" + body)
            await serve_http(start, reader, writer, self._pass_on)
        self._writers.discard(writer)

    async def _decide(self, line: Line, case: CaseCalls, asked: Json, content: bytes) -> tuple[Json, bytes]:
        if "hosts" in asked:
            return self._check_host(case, asked["hosts"], asked.get("url", "")), b""
        if "child" in asked:
            return self._check_child(line, case, asked["child"], asked["bases"]), b""
        return await self._check_request(line, case, asked, content)

    async def _check_request(
        self, line: Line, case: CaseCalls, asked: Json, content: bytes
    ) -> tuple[Json, bytes]:
        """It comes without its body first, and again `whole` if the body is `wanted`."""
        method, url = asked["method"], asked["url"]
        if url.startswith(f"http://127.0.0.1:{line.address}/"):  # it is on its way to `_pass_on`
            return {}, b""
        headers: dict[str, str] = {}
        for name, value in ((name.lower(), value) for name, value in asked["headers"]):
            headers[name] = f"{headers[name]}, {value}" if name in headers else value
        is_known = self._addresses.has(url, headers.get("user-agent", "")) or self._keys.are_in(url, headers)
        if headers.get("upgrade", "").lower() == "websocket":
            if is_known and self.live:
                self._note_unseen(
                    case, f"opens a WebSocket to {urlsplit(url).hostname}, which cannot be recorded"
                )
        elif is_known or (method == "POST" and protocol_at(url)):
            if "whole" not in asked:
                return {"wanted": True}, b""
            call = app_call(method, url, headers, content)
            if is_known or protocol_for(call):
                response = await self._respond(case, call)
                return {"status": response.status, "headers": response.headers}, response.body
        self._left_alone.append((AppCall(url, headers, {}, method=method), case))
        return {} if asked["unix"] else self._check_host(case, [urlsplit(url).hostname or ""]), b""

    async def _pass_on(self, method: str, target: str, headers: dict[str, str], content: bytes) -> Response:
        token, _, path = target.removeprefix("/").partition("/")
        line = self._lines[token if target.startswith("/") else proxy_token(headers)]
        case = line.case
        if not case:
            return _refusal("the test that started this process is over")
        if not target.startswith("/"):  # as a proxy, which only a replay sets, and only for refused hosts
            host = urlsplit(target if "://" in target else f"//{target}").hostname or ""
            return _refusal(line.calls._check_host(case, [host]).get("refused", ""))
        url = real_url(path, self.settings.project.environ)
        del headers["host"]
        return await self._respond(case, app_call(method, url, headers, content))

    def _check_child(self, line: Line, case: CaseCalls, words: list[str], bases: Json) -> Json:
        """A program without our hooks is led to the broker, but nothing shows that it follows."""
        answer: Json = {"allowed": self.settings.allow_hosts} if case.guarded and not self.live else {}
        if case.refusal or not (program := unwatched_program(words)):
            return answer
        for url in re.findall(r"https?://[\w.:@-]+(?:/[^\s'\"]*)?", " ".join(words)):
            if self._is_for_models(url) and (
                refusal := self._check_host(case, [urlsplit(url).hostname or ""], url)
            ):
                return refusal
        if case.conversation.model != SET_UP:  # fixtures start databases and the like
            case.runs_unwatched = True
            self._note_unknown_cost(
                f"runs {program}, which may call a model in a way that cannot be recorded"
            )
        environ, ours = self.settings.project.environ, proxy_environ(line.address)
        return answer | {"bases": {name: ours[name] for name in ours if bases.get(name) == environ.get(name)}}

    def _is_for_models(self, url: str) -> bool:
        """Judged without the request's body, by which an application's own `/api/chat` is told apart."""
        return bool(url) and (self._addresses.has(url) or urlsplit(url).path.endswith("/chat/completions"))

    def _check_host(self, case: CaseCalls, names: list[str], url: str = "") -> Json:
        """For what is not recorded. `names` has the host, and then the names that it was looked up by."""
        host, of_models = names[0], any(map(is_provider_host, names)) or self._is_for_models(url)
        if case.refusal:
            return {"refused": case.fail(NoReply(case.refusal))} if of_models else {}
        if (
            self.live
            or (is_local(host) and not of_models)
            or not (case.guarded or of_models)
            or set(names) & set(self.settings.allow_hosts)
        ):
            if of_models:
                self._note_unseen(
                    case, f"reaches {max(names, key=is_provider_host)} in a way that cannot be recorded"
                )
            return {}
        problem = (
            f"{self.target} tried to reach {host}{' in a way that cannot be recorded' * of_models}, which a "
            f'replay refuses; if that is safe, add allow_hosts = ["{host}"] under [tool.harness]'
        )
        return {"refused": case.fail(NoReply(problem))}

    def _note_unseen(self, case: CaseCalls, what: str) -> None:
        case.unseen = True
        self._note_unknown_cost(what)

    def _note_unknown_cost(self, what: str) -> None:
        self._went_unseen = True
        self.notes[what] = f"the cost is unknown and not capped, as {self.target} {what}"

    async def _respond(self, case: CaseCalls, call: AppCall) -> Response:
        try:
            if case.failure or case.refusal:
                raise case.failure or NoReply(case.refusal)
            self._seen_calling |= not is_free(call)
            self._learn_secrets()
            secrets_of(urlsplit(call.url), None, call.headers)  # so that its recording is found without them
            if self.live:
                self._keys.learn(call)
            request = self._request(case, call)
            with case.calling():
                reply = await self._reply(case, request, call)
            await self._learn_address(case, call)
            case.results |= {one.call_id: one.content for one in request.messages if one.role == "tool"}
            if reply.status >= 400 and protocol_for(call):
                self.notes[f"refused {request.model.name} {reply.status}"] = (
                    f"{request.model.name} refused a call of {self.target} (HTTP {reply.status}: "
                    f"{server_message(load(reply.raw) or reply.raw, ())}). The refusal is recorded and "
                    "handed to the application; --refresh asks again"
                )
            return _response(*response_to(call, reply))
        except Exception as error:
            return _refusal(case.fail(error))

    def _learn_secrets(self) -> None:
        """A fixture may have set one. Reading `os.environ` itself is slow, and races with the test."""
        if (environ := vars(os.environ)["_data"].copy()) != self._environ:
            self._environ = environ
            SECRETS.learn_variables(
                {os.fsdecode(name): os.fsdecode(value) for name, value in environ.items()}
            )

    async def _learn_address(self, case: CaseCalls, call: AppCall) -> None:
        """Requests may have gone to it before it was known to serve models."""
        if protocol := protocol_for(call):
            base = protocol.base_url(call.url)
        elif self._keys.are_in(call.url, call.headers):
            base = versioned_base(call.url)
        else:
            return
        base = base.partition("/projects/")[0]  # Vertex names the account there
        if self.live and base not in self._recorded_at:
            self._recorded_at.add(base)
            with suppress(OSError):
                self.cache.recordings.add_address(base)
        if self._addresses.add(base) and self.live:
            for early, its_case in [
                one for one in self._left_alone if ModelAddresses([base]).has(one[0].url)
            ]:
                with case.calling():
                    if not await self._record_late(early, its_case, case.conversation):
                        what = f"called {base} before it was known to serve models; run it once more"
                        self._note_unseen(its_case, what)

    async def _record_late(self, call: AppCall, case: CaseCalls, running: Conversation) -> bool:
        """Only a GET is safe to send again. Its own case may be over, so the budget sees a `running` one."""
        if call.method == "GET":
            with suppress(NoReply):
                request = self._request(case, app_call("GET", call.url, call.headers, b""))
                key, reply = await self._fetch(running, request)
                case.requests.setdefault(key, request)
                case.add(key, reply)
                return True
        return False

    def _request(self, case: CaseCalls, call: AppCall) -> Request:
        asked = case.conversation
        owner = f"{asked.model} {asked.prompt} {asked.case}"
        request = request_of(call, self.catalogue, self.settings.project.environ, asked.sample, owner)
        assert request.app_call
        if is_embedding(request):  # the same text gives the same vector, however often it is asked
            return replace(request, sample=0)
        if case.occurrences.total() >= _MOST_CALLS:
            raise NoReply(f"{self.target} made {_MOST_CALLS:,} model calls in one case; give its loop an end")
        same = self.cache.recordings.key_of(request, refresh=True)
        earlier = case.occurrences[same]
        case.occurrences[same] += 1
        request = replace(request, app_call=replace(request.app_call, occurrence=earlier))
        if not self.model or is_opaque(request):
            return request
        moved = redirect(request, self.model)
        return moved if moved.app_call else replace(moved, sample=moved.sample + 1000 * earlier)

    async def _reply(self, case: CaseCalls, request: Request, call: AppCall) -> Completion:
        key, reply = self.cache.find(request, live=self.live)
        case.requests.setdefault(key, request)
        if not reply or is_batch_of_embeddings(request):  # which the broker puts together from its texts
            reply = await self._pay_for(case.conversation, request, call)
        case.add(key, reply)
        return reply

    async def _pay_for(self, conversation: Conversation, request: Request, call: AppCall) -> Completion:
        recordings, is_paid = self.cache.recordings, self.live and not is_batch_of_embeddings(request)
        # A few cases are enough, and a case's later calls may be like those that it has just recorded.
        compares = is_paid and not self.settings.refresh and conversation not in self._compared
        if compares := compares and len(self._compared) < 8:
            self._compared.add(conversation)
        if compares and recordings.differs_only_in_digits(request, conversation.case):
            difference = recordings.difference(request, conversation.case)
            self.notes["volatile"] = one_line(
                f"{self.target} is paid for again, since its request differs in {difference}; {_VOLATILE}",
                900,
            )
        if is_paid and is_opaque(request) and not is_free(call):
            self.notes.setdefault(
                "unread",
                f"the cost is unknown and not capped, as {self.target} makes calls that are recorded but "
                f"cannot be priced, such as {request.app_call and request.app_call.variant['route']}",
            )
        try:
            return (await self._fetch(conversation, request))[1]
        except NotRecorded as error:
            raise NotRecorded(
                f"{error} ({_VOLATILE})" if error.difference else str(error), error.difference
            ) from None
        except NoReply as error:
            if not request.model.from_app or NO_KEY not in str((call.url, call.headers)):
                raise
            unset = " or ".join(self.dummy_keys())
            raise NoReply(f"{error} (it had no key; set {unset}, or put it in .env)") from None


def _response(status: int, headers: dict[str, str], body: bytes) -> Response:
    ours = {"content-length": str(len(body)), "x-should-retry": "false"}  # the broker has done the retries
    return Response(status, [*(headers | ours).items()], body)


def _refusal(message: str) -> Response:
    body = {"type": "error", "message": message, "error": {"type": "harness", "message": message}}
    return _response(400, {"content-type": "application/json"}, json.dumps(body).encode())
