"""Turns the bytes of one response into a reply or a fault. No network here."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from harness._core.errors import Fault
from harness._core.parts import ToolCall
from harness._core.text import encodable, one_line
from harness._core.types import Completion, Json, Request
from harness._protocols.faults import AGAIN, fault, from_error, refused_call
from harness._protocols.prices import priced_reply
from harness._protocols.protocols import protocol_of
from harness._protocols.wire import PartialReply, as_count, dump, id_for, load, made_id
from harness._text.reasoning import split_reasoning

MAX_BODY_MB = 16
MAX_STREAM_MB = 64  # a stream wraps each token in some 300 bytes; also the limit for an application's calls

_FINISH = {
    # Calls are told by their presence, since some servers say "stop" with them and "tool_calls" without.
    **dict.fromkeys(("stop", "end_turn", "stop_sequence", "eos", "eos_token"), "stop"),
    **dict.fromkeys(("tool_calls", "tool_call", "tool_use", "function_call", "complete", "finish"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "model_length", "model_context_window_exceeded"), "length"),
    **dict.fromkeys(("content_filter", "safety", "recitation", "prohibited_content"), "content_filter"),
    **dict.fromkeys(("blocklist", "spii", "image_safety", "model_armor", "error_toxic"), "content_filter"),
    **dict.fromkeys(("content_filtered", "guardrail_intervened"), "content_filter"),
    **dict.fromkeys(("error", "abort", "timeout", "insufficient_system_resource"), "error"),
    "refusal": "refusal",
}


def completion_of(
    request: Request, body: Any, *, status: int = 200, batch: bool = False, secrets: tuple[str, ...] = ()
) -> Completion:
    """The reply in a whole JSON body, such as one line of a batch's results. Every failure is a Fault."""
    reader = Reader(request, status, {}, secrets, batch=batch)
    reader.feed(json.dumps(body).encode())
    return reader.result()


class Reader:
    """Feed it the body as it arrives, then ask for the result."""

    def __init__(
        self,
        request: Request,
        status: int,
        headers: Mapping[str, str],
        secrets: tuple[str, ...] = (),
        *,
        batch: bool = False,
    ) -> None:
        self._request, self._status, self._headers, self._secrets = request, status, headers, secrets
        self._provider, self._batch = request.model.provider, batch
        self._protocol = protocol_of(request)
        self._ok = 200 <= status < 300
        self._streamed = self._ok and "event-stream" in headers.get("content-type", "").casefold()
        self._partial = PartialReply(headers=headers)
        self._buffer = bytearray()
        self._event: list[bytes] = []
        self._size = 0
        self._garbled = False
        # A stream in a format of the protocol's own, which is read once it is all here.
        self._in_pieces = self._ok and bool(re.search("ndjson|eventstream", headers.get("content-type", "")))

    @property
    def has_output(self) -> bool:
        partial = self._partial
        return bool(partial.text or partial.reasoning or (partial.blocks and partial.blocks[-1].pieces))

    @property
    def ended(self) -> bool:
        """The stream has said that it is over."""
        return self._partial.ended

    @property
    def whole(self) -> bool:
        """The answer or error of a stream is all here, though its usage may not be."""
        return self._partial.ended or bool(self._partial.finish) or self._partial.error is not None

    def feed(self, chunk: bytes) -> None:
        self._size += len(chunk)
        large = self._streamed or self._request.app_call
        limit = MAX_STREAM_MB if large else MAX_BODY_MB
        if self._size > limit * 2**20:
            cause = f"sent a reply larger than the limit of {limit} MB"
            raise self.billed(fault("request", self._provider, cause, "lower the model's max_tokens"))
        self._buffer += chunk
        if self._streamed and b"\n" in chunk:
            *lines, self._buffer = self._buffer.split(b"\n")
            for line in lines:
                self._read_line(bytes(line))

    def result(self) -> Completion:
        partial = self._partial
        if self._streamed:
            self._read_line(bytes(self._buffer))
            error = partial.error
        else:
            error = self._read_body(bytes(self._buffer))
        finish = self._finish()
        calls, echo = self._protocol.calls(partial)
        if mistake := self._mistaken_call(error):
            calls, echo, finish = [mistake], {}, "stop"
        else:
            self._check_whole(error, finish)
        said = self._clean(partial.text)  # an application gets it whole, with any tags around reasoning
        text, tagged = (said, "") if self._request.app_call else split_reasoning(said)
        # What an empty reply means is for an application to decide.
        usable = partial.present if self._request.app_call else text.strip() or calls
        if not usable and finish in (None, "stop"):
            raise self.billed(fault("transient", self._provider, "sent an empty reply", AGAIN))
        return replace(
            self._usage(),
            text=text if text.strip() else "",
            reasoning=self._clean(partial.reasoning) or tagged,
            finish_reason="tool_calls" if calls and finish in (None, "stop") else finish,
            served_model=one_line(self._clean([partial.model]), 200) or None,
            tool_calls=self._tidy(calls, cut=finish == "length"),
            echo=self._clean([dump(echo)]) if calls and echo else "",
        )

    def billed(self, failure: Fault) -> Fault:
        """The fault, with whatever usage was reported before it."""
        usage = self._usage()
        if usage.input_tokens or usage.output_tokens or usage.cost_origin == "billed" or usage.cost_usd:
            failure.usage = replace(usage, served_model=self._clean([self._partial.model]) or None)
        return failure

    def _usage(self) -> Completion:
        try:
            return priced_reply(self._protocol, self._partial, self._request.model, batch=self._batch)
        except KeyError:  # another package's protocol, given a reply with no counts
            return Completion("", batch=self._batch)

    def _finish(self) -> str | None:
        word = re.split("[: ]", self._partial.finish.casefold())[0]  # Gemini: "content_filter: OTHER"
        finish = _FINISH.get(word)
        if finish == "stop" and self._protocol.hides_cut_replies:
            written = as_count(self._partial.usage.get("output_tokens")) or 0
            if written == self._request.model.max_tokens:
                return "length"
        return "refusal" if self._partial.refused and finish in (None, "stop") else finish

    def _mistaken_call(self, error: Any) -> ToolCall | None:
        if self._request.app_call or not self._request.tools:
            return None
        if "malformed_function_call" in self._partial.finish.casefold():  # Gemini
            return ToolCall("", "", "(refused by the provider as a malformed call)")
        return None if error is None else refused_call(error)

    def _check_whole(self, error: Any, finish: str | None) -> None:
        provider, said = self._provider, self._partial.finish
        # OpenRouter can follow a reply that reached the cap with an error that says just that.
        if error is not None and not (self._ok and finish == "length"):
            raise self.billed(from_error(self._request, self._status, self._headers, error, self._secrets))
        if finish == "error":
            raise self.billed(fault("transient", provider, "broke off the reply", AGAIN))
        if (self._streamed or self._in_pieces) and (self._garbled or self._event or not self.whole):
            failure = fault("transient", provider, "sent a stream that is cut or garbled", AGAIN)
            failure.cut_short = True
            raise self.billed(failure)
        if self._request.app_call:  # it deals with these two itself
            return
        if said == "schema_enforcement_failed":
            raise self.billed(fault("transient", provider, "failed to hold the reply to its schema", AGAIN))
        if said == "pause_turn":  # another try would pay for the same work, and pause again
            cause = "paused a long turn of its own tools, which is not resumed"
            raise self.billed(fault("request", provider, cause, "limit those tools in 'extra_body'"))

    def _tidy(self, calls: list[ToolCall], *, cut: bool) -> tuple[ToolCall, ...]:
        """Each call gets an id that is new in the conversation, and `{}` for arguments that were left out."""
        taken = [call.id for message in self._request.messages for call in message.calls] if calls else []
        tidied = []
        for call in calls:
            id_, name, arguments = (self._clean([text]) for text in (call.id, call.name, call.arguments))
            while not self._request.app_call and (not id_.strip() or id_ in taken):
                id_ = made_id(f"{len(taken)} {id_}")
            taken.append(id_ := id_ or id_for(call, len(taken)))
            tidied.append(ToolCall(id_, name, arguments if cut or arguments.strip() else "{}"))
        return tuple(tidied)

    def _clean(self, parts: list[str]) -> str:
        # Two events may each carry half of a surrogate pair; UTF-16 joins those.
        text = "".join(parts)
        if not text.isascii():
            text = encodable(text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass"))
        return text

    def _read_event(self, event: Json) -> None:
        try:
            self._protocol.read(self._partial, event)
        except (LookupError, TypeError):  # another package's protocol, given a shape that it did not expect
            self._partial.error = self._partial.error or (event if event.get("error") else None)

    def _read_body(self, data: bytes) -> Any:
        """Returns the error in it, if any: its JSON, or else its text."""
        if self._ok and data.lstrip().startswith((b"data:", b"event:", b":")):  # under another content type
            self._streamed = True
            for line in data.split(b"\n"):
                self._read_line(line)
            return self._partial.error
        events = list(self._protocol.events(data))
        readable = [event for event in events if isinstance(event, dict)]
        for event in readable:
            self._read_event(event)
        if not self._ok:
            return body if isinstance(body := load(data), dict | list) else data.decode(errors="replace")
        if events and not readable:
            remedy = f"check that the URL is that of the API, or {AGAIN}"
            raise fault("transient", self._provider, "sent something other than a chat reply", remedy)
        self._in_pieces |= len(events) > 1
        self._garbled = len(readable) < len(events)
        return self._partial.error

    def _read_line(self, line: bytes) -> None:
        line = line.removeprefix(b"\xef\xbb\xbf").strip()
        if self._partial.ended:
            return
        if not line and self._event:
            self._garbled = True  # text may be lost with that event
            self._event.clear()
        name, _, data = line.partition(b":")
        if name not in (b"data", b"error") or not (data := data.strip()):
            return
        if data == b"[DONE]":
            self._partial.ended = True
            return
        # An event may span several lines, and some servers put no blank line between events.
        self._event.append(data)
        if isinstance(event := load(b"\n".join(self._event)), dict):
            self._read_event({"error": event} if name == b"error" else event)
            self._event.clear()
        elif len(self._event) > 200:
            self._garbled = True
            self._event.clear()
