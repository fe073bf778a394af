"""One line of evidence from a failed test."""

import re
import sysconfig
import traceback
from pathlib import Path

from harness._checks.check import CLOSE, OPEN
from harness._core.text import one_line

_LIBRARIES = (
    "<",
    sysconfig.get_path("stdlib"),
    sysconfig.get_path("purelib"),
    str(Path(__file__).parents[1] / "_"),
)


def evidence_of(error: BaseException) -> str:
    """Condense pytest's account of a failed `assert`: its message, its checks, or else its values."""
    message, found, account = f"\n{error}".partition("\nassert ")
    if message.strip():
        return one_line(message.replace(OPEN, "").replace(CLOSE, ""))
    if not found:
        return f"assertion failed at {_place(error)}"
    claim, *rest = account.split("\n")
    if checks := re.findall(f"{OPEN}(.*?){CLOSE}", claim):
        # `and` stops at the check that failed; with `or`, all of them did.
        return one_line("; ".join(checks) if f"{CLOSE} or " in claim else checks[-1])
    origins = [line.split(None, 2)[2] for line in rest if line.startswith((" +  where ", " +  and "))]
    if claim in ("False", "None") and origins:
        return one_line(f"expected {origins[0].partition(' = ')[2]}")
    return one_line(f"expected {claim}" + (f", where {' and '.join(origins)}" if origins else ""))


def crash_of(error: BaseException, what: str = "the criterion") -> str:
    return one_line(f"{what} crashed at {_place(error)}: {type(error).__name__}: {error}")


def _place(error: BaseException) -> str:
    """The last line of the user's own code, where the error came from a library."""
    frames = list(traceback.walk_tb(error.__traceback__))
    if not frames:
        return "an unknown line"
    own = [one for one in frames if not one[0].f_code.co_filename.startswith(_LIBRARIES)]
    frame, line = (own or frames)[-1]
    return f"{Path(frame.f_code.co_filename).name}:{line}"
