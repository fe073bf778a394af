"""What can go wrong, by who has to act on it."""

from typing import Literal

from harness._core.types import Completion

FaultKind = Literal[
    "transient",  # worth another try: 5xx, reset, timeout, empty or malformed body
    "rate_limit",  # worth another try, with fewer requests in flight
    "unreachable",  # no connection could be made
    "account",  # bad key or no credit: nothing more can be asked of this provider
    "model",  # unknown model or refused setting: nothing more can be asked of this model
    "request",  # this request alone is refused: too long, moderated, reply past the size limit
]


class UsageError(Exception):
    """Bad input. The message is one line that names the place, the cause and the remedy."""


class SourceUnavailable(UsageError):
    """A data set that cannot be loaded through no mistake of the user's. Other suites still run."""


class NoReply(Exception):
    """There is no usable reply, so the criterion is an error and stays out of the score."""


class TooLong(Exception):
    """The case does not fit the model's known context window, so it is skipped."""


class Fault(Exception):
    """One failed call to a provider. `usage` is what the failed call reported, since it may be billed."""

    def __init__(
        self,
        kind: FaultKind,
        message: str,
        *,
        retry_after: float | None = None,
        usage: Completion | None = None,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after
        self.usage = usage
        self.cut_short = False  # the provider was at work when the call ended
