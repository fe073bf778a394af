"""OpenAI's embeddings protocol. Only applications use it, so only its replies are read."""

from harness._core.parts import ToolCall
from harness._core.types import Completion, Json
from harness._protocols import openai_chat
from harness._protocols.wire import PartialReply


def read(partial: PartialReply, body: Json) -> None:
    openai_chat.read(partial, body)  # the model, the usage and an error stand in the same places
    partial.present = isinstance(body.get("data"), list)


def calls(partial: PartialReply) -> tuple[list[ToolCall], Json]:
    return [], {}


def usage(counts: Json) -> Completion:
    tokens = counts.get("total_tokens") or counts.get("prompt_tokens")
    return openai_chat.usage(counts | {"prompt_tokens": tokens, "completion_tokens": 0})
