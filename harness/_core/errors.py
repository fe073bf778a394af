"""What can go wrong, by who has to act on it."""

import copy
from collections.abc import Sequence
from typing import Literal

from harness._core.types import Cause, Completion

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

    cause: Cause = "no_reply"
    replies: Sequence[str] = ()  # the keys of those that came before it in the conversation

    def after(self, replies: Sequence[str]) -> "NoReply":
        error = copy.copy(self)  # one cause may stop many conversations
        error.replies = replies
        return error


class NotRecorded(NoReply):
    cause = "not_recorded"

    def __init__(self, message: str, difference: str = "") -> None:
        super().__init__(message)
        self.difference = difference  # from the nearest recorded request, if there is one


class OverBudget(NoReply):
    cause = "budget"


class AppCrashed(NoReply):
    cause = "app_crashed"

    def __init__(self, message: str, traceback: str) -> None:
        super().__init__(message, traceback)
        self.traceback = traceback

    def __str__(self) -> str:
        return str(self.args[0])


class NotApplicable(Exception):
    """The case does not fit the model's window, or needs tools or vision that it lacks, so it is skipped."""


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
