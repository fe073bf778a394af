"""Which protocol a request is sent in, and its body."""

from harness._core.types import Json, ProtocolName, Request
from harness._protocols import anthropic_messages, openai_chat, openai_embeddings, openai_responses
from harness._protocols.families import needs_responses_for_tools
from harness._protocols.wire import ReplyFormat, RequestFormat

REQUESTS: dict[ProtocolName, RequestFormat] = {
    "openai-chat": openai_chat,
    "openai-responses": openai_responses,
    "anthropic-messages": anthropic_messages,
}
REPLIES: dict[ProtocolName, ReplyFormat] = {
    "openai-chat": openai_chat,
    "openai-responses": openai_responses,
    "anthropic-messages": anthropic_messages,
    "openai-embeddings": openai_embeddings,
}


def protocol_of(request: Request) -> ProtocolName:
    protocol = request.model.provider.protocol
    ours_with_tools = protocol == "openai-chat" and request.tools and not request.app_call
    return "openai-responses" if ours_with_tools and needs_responses_for_tools(request.model) else protocol


def body_of(request: Request, *, stream: bool = False) -> Json:
    """An application's call keeps its own body, which says whether it is streamed."""
    if request.app_call:
        return dict(request.app_call.body)
    return REQUESTS[protocol_of(request)].build(request, stream=stream)
