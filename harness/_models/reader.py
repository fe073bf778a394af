"""Turns the bytes of one response into a reply or a fault. No network here."""

import re
from collections.abc import Mapping
from dataclasses import replace

from harness._checks.reasoning import split_reasoning
from harness._core.errors import Fault
from harness._core.text import encodable, one_line
from harness._core.types import Completion, Model
from harness._models import anthropic_messages, openai_chat
from harness._models.faults import AGAIN, fault, from_error
from harness._models.secrets import hide_in_reply
from harness._models.wire import PartialReply, Wire, load

MAX_BODY_MB = 16
MAX_STREAM_MB = 64  # a stream wraps each token in some 300 bytes

PROTOCOLS: dict[str, Wire] = {"openai-chat": openai_chat, "anthropic-messages": anthropic_messages}

_FINISH = {
    **dict.fromkeys(("stop", "end_turn", "stop_sequence", "eos", "eos_token"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "model_length", "model_context_window_exceeded"), "length"),
    **dict.fromkeys(("content_filter", "safety", "recitation", "prohibited_content"), "content_filter"),
    **dict.fromkeys(("tool_calls", "tool_use", "function_call"), "tool_calls"),
    **dict.fromkeys(("error", "abort", "insufficient_system_resource", "pause_turn"), "error"),
    "refusal": "refusal",
}


class Reader:
    """Feed it the body as it arrives, then ask for the result."""

    def __init__(
        self, model: Model, status: int, headers: Mapping[str, str], secrets: tuple[str, ...] = ()
    ) -> None:
        self._model, self._status, self._headers, self._secrets = model, status, headers, secrets
        self._protocol = PROTOCOLS[model.provider.protocol]
        self._ok = 200 <= status < 300
        self._streamed = self._ok and "event-stream" in headers.get("content-type", "").casefold()
        self._partial = PartialReply()
        self._buffer = bytearray()
        self._event: list[bytes] = []
        self._size = 0
        self._garbled = False

    @property
    def has_text(self) -> bool:
        return bool(self._partial.text or self._partial.reasoning)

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
        limit = MAX_STREAM_MB if self._streamed else MAX_BODY_MB
        if self._size > limit * 2**20:
            cause = f"sent a reply larger than the limit of {limit} MB"
            raise self.billed(fault("request", self._model.provider, cause, "lower the model's max_tokens"))
        self._buffer += chunk
        if self._streamed and b"\n" in chunk:
            *lines, self._buffer = self._buffer.split(b"\n")
            for line in lines:
                self._read_line(bytes(line))

    def result(self) -> Completion:
        partial, provider = self._partial, self._model.provider
        if self._streamed:
            self._read_line(bytes(self._buffer))
        else:
            self._read_body(bytes(self._buffer))
        finish = self._finish()
        # OpenRouter can follow a reply that reached the cap with an error that says just that.
        if partial.error is not None and finish != "length":
            raise self.billed(
                from_error(self._model, self._status, self._headers, partial.error, self._secrets)
            )
        if finish == "error":
            raise self.billed(fault("transient", provider, "broke off the reply", AGAIN))
        if self._streamed and (self._garbled or self._event or not self.whole):
            failure = fault("transient", provider, "sent a stream that is cut or garbled", AGAIN)
            failure.cut_short = True
            raise self.billed(failure)
        text, tagged = split_reasoning(self._clean(partial.text))
        if not text.strip() and finish in (None, "stop"):
            raise self.billed(fault("transient", provider, "sent an empty reply", AGAIN))
        return replace(
            self._protocol.usage(partial.usage),
            text=text if text.strip() else "",
            reasoning=self._clean(partial.reasoning) or tagged,
            finish_reason=finish,
            served_model=one_line(self._clean([partial.model]), 200) or None,
        )

    def billed(self, failure: Fault) -> Fault:
        """The fault, with whatever usage was reported before it."""
        usage = self._protocol.usage(self._partial.usage)
        failure.usage = None if usage == Completion("") else usage
        return failure

    def _finish(self) -> str | None:
        word = re.split("[: ]", self._partial.finish.casefold())[0]  # Gemini: "content_filter: OTHER"
        finish = _FINISH.get(word)
        return "refusal" if self._partial.refused and finish in (None, "stop") else finish

    def _clean(self, parts: list[str]) -> str:
        # Two events may each carry half of a surrogate pair; UTF-16 joins those.
        text = "".join(parts)
        if not text.isascii():
            text = encodable(text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass"))
        return hide_in_reply(text, self._secrets)

    def _read_body(self, data: bytes) -> None:
        body = load(data)
        if isinstance(body, dict):
            self._protocol.read(self._partial, body)
        if not self._ok:
            said = body if isinstance(body, dict | list) else data.decode(errors="replace")
            raise self.billed(from_error(self._model, self._status, self._headers, said, self._secrets))
        if isinstance(body, dict):
            return
        if data.lstrip().startswith((b"data:", b"event:", b":")):  # a stream under another content type
            self._streamed = True
            for line in data.split(b"\n"):
                self._read_line(line)
        elif data.strip():
            remedy = f"check that the URL is that of the API, or {AGAIN}"
            raise fault("transient", self._model.provider, "sent something other than a chat reply", remedy)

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
            self._protocol.read(self._partial, {"error": event} if name == b"error" else event)
            self._event.clear()
        elif len(self._event) > 200:
            self._garbled = True
            self._event.clear()
