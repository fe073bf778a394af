"""Which of the programs that an application starts could call a model without our seeing it."""

import re
from pathlib import PurePath

_WATCHED = r"python[\d.]*w?|pypy[\d.]*|node(js)?"  # they load our hooks
_WITHOUT_HOOKS = r"-[A-Za-z]*[EI][A-Za-z]*"  # Python's flags that ignore PYTHONPATH
# These call no model. Libraries run many of them as they are imported.
_OFFLINE = (
    "awk basename cat cc cd convert cp cut date df diff dirname dot echo exit false ffmpeg ffprobe file find "
    "g++ gcc getconf git grep gzip head hostname id jq ld ldconfig ls lsb_release lscpu mkdir mv nproc "
    "nvidia-smi objdump pandoc pdfinfo pdftoppm pdftotext printf ps pwd rg rm sed sleep sort sqlite3 sw_vers "
    "sysctl tail tar tesseract touch tr true uname uniq unzip ver wc which whoami"
)


def unwatched_program(words: list[str]) -> str:
    """The name of one that this command runs, if any."""
    name = PurePath(words[0]).name.removesuffix(".exe") if words else ""
    if name in ("sh", "bash") and words[1:2] == ["-c"]:
        script = re.sub(r"'[^']*'|\"[^\"$`]*\"|\d?>&\d", "", " ".join(words[2:]))
        commands = (one.split() for one in re.split(r"[;&|\n(`]", script))
        return next(filter(None, map(unwatched_program, commands)), "")
    if re.fullmatch(_WATCHED, name):
        return f"{name} {words[1]}" if words[1:] and re.fullmatch(_WITHOUT_HOOKS, words[1]) else ""
    return "" if name in _OFFLINE.split() else name
