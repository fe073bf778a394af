"""Some servers drop part of a long prompt and answer 200. That is an error, and no miss of the model's."""

from harness._core.errors import NoReply
from harness._core.tokens import fewest_input
from harness._core.types import Completion, Request


class TruncationDetector:
    """The prompts of one model that were cut, and no longer one read whole since."""

    def __init__(self) -> None:
        self._truncated: list[tuple[int, str]] = []

    def check_request(self, request: Request) -> None:
        """One cut may be one bad host behind a router. After two, a prompt as long is not sent."""
        if len(self._truncated) > 1 and fewest_input(request.messages) >= self._truncated[1][0]:
            raise NoReply(self._truncated[1][1])

    def check_reply(self, request: Request, completion: Completion) -> None:
        fewest, read = fewest_input(request.messages), completion.input_tokens
        if fewest < 1000 or not read or read >= 0.9 * fewest:
            self._truncated = [cut for cut in self._truncated if cut[0] > fewest]
            return
        cause = (
            f"{request.model.name}: the server cut the prompt to {read:,} tokens, from at least {fewest:,}; "
            "raise its context size (OLLAMA_CONTEXT_LENGTH for Ollama) or set `window` in the catalogue"
        )
        self._truncated = sorted([*self._truncated, (fewest, cause)])
        raise NoReply(cause)
