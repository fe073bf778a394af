"""OpenAI's embeddings, and its completions of plain text. Only applications use them."""

from harness._core.types import Json
from harness._protocols.openai_chat import OpenAiChat, OpenAiUsage
from harness._protocols.protocols import register_protocol
from harness._protocols.wire import Body, PartialReply, Units, objects, units


@register_protocol
class OpenAiEmbeddings(OpenAiUsage):
    name, path = "openai-embeddings", "/embeddings"
    input_fields = ("input",)
    generates = False

    def read(self, partial: PartialReply, body: Json) -> None:
        OpenAiChat().read(partial, body)  # the model, the usage and an error stand in the same places
        partial.present = isinstance(body.get("data"), list)

    def usage(self, partial: PartialReply) -> Units:
        counts = partial.usage
        return units(input_tokens=counts.get("total_tokens") or counts.get("prompt_tokens"), output_tokens=0)


@register_protocol
class OpenAiCompletions(OpenAiUsage):
    name, path = "openai-completions", "/completions"
    input_fields = ("prompt",)

    def as_chat(self, body: Body) -> Body:
        return {"input": body.get("prompt"), "n": body.get("best_of") or body.get("n")}

    def read(self, partial: PartialReply, body: Json) -> None:
        OpenAiChat().read(partial, body)
        for choice in objects(body.get("choices")):
            partial.add(text=None if choice.get("index") else choice.get("text"))
