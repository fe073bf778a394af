"""Some servers drop part of a long prompt and answer 200. That is an error, and no miss of the model's."""

from harness._core.errors import NoReply
from harness._core.tokens import fewest_input
from harness._core.types import Completion, Request


def _fewest_read(request: Request) -> int:
    """None are certain where the request lets the provider shorten it, as by compaction."""
    body = request.app_call.body if request.app_call else request.model.extra_body
    if body.get("context_management") or body.get("transforms") or body.get("truncation") in ("auto", True):
        return 0
    if request.app_call and any('"type":"compaction"' in one.content for one in request.messages):
        return 0
    return fewest_input(request.messages)


class TruncationDetector:
    """The prompts of one model that were cut, and no longer one read whole since."""

    def __init__(self) -> None:
        self._truncated: list[tuple[int, str]] = []

    def check_request(self, request: Request) -> None:
        """One cut may be one bad host behind a router. After two, a prompt as long is not sent."""
        if len(self._truncated) > 1 and _fewest_read(request) >= self._truncated[1][0]:
            raise NoReply(self._truncated[1][1])

    def check_reply(self, request: Request, completion: Completion) -> None:
        fewest, read = _fewest_read(request), completion.input_tokens
        if fewest < 1000 or not read or read >= 0.9 * fewest:
            self._truncated = [cut for cut in self._truncated if cut[0] > fewest]
            return
        cause = (
            f"{request.model.name}: the server cut the prompt to {read:,} tokens, from at least {fewest:,}; "
            "raise its context size (OLLAMA_CONTEXT_LENGTH for Ollama) or set `window` in the catalogue"
        )
        self._truncated = sorted([*self._truncated, (fewest, cause)])
        raise NoReply(cause)
