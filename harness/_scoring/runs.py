"""Stored runs: REPORT_DIR/runs/NAME/run.jsonl holds all of a run, so one rename replaces it whole."""

import json
import os
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, replace
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Any

from harness._core.errors import UsageError
from harness._core.files import read_text, write_text
from harness._core.records import plain, restore
from harness._core.spill import SpillDict, SpillList, gathered
from harness._core.stored_once import LONG_TEXT, pack, unpack
from harness._core.text import one_line, suggest
from harness._core.types import NO_JUDGE, Case, Completion, Json, Message, Result, Run
from harness._scoring.cases import CaseIndex
from harness._scoring.types import FORMAT as SUMMARY_FORMAT

FORMAT = 3
RUN_FILE = "run.jsonl"
_ROWS_PER_LINE = 1000  # many rows to a line are quick to write, and need little memory
_RESULT = tuple(field.name for field in fields(Result))
_REPLY = tuple(field.name for field in fields(Completion) if field.name not in ("echo", "raw"))
_CASE = tuple(field.name for field in fields(Case) if field.name != "messages")
_ABOUT = tuple(
    field.name for field in fields(Run) if field.name not in ("results", "replies", "cases", "sent")
)

# Made once: json.dumps with options builds a new encoder for each call.
encode = json.JSONEncoder(ensure_ascii=False, check_circular=False, default=plain).encode


def check_name(name: str) -> str:
    """A run's name is a folder's name, on any system."""
    reserved = re.fullmatch(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", name, re.IGNORECASE)
    if (
        reserved
        or len(name.encode(errors="replace")) > 120
        or not re.fullmatch(r"\w([\w .+@=,-]*[\w+-])?", name)
    ):
        raise UsageError(
            f"--run {one_line(name, 60)!r}: cannot name a folder; "
            "use up to 120 letters, digits, dots and dashes, such as nightly-1.2"
        )
    return name


def new_name(report_dir: Path) -> str:
    """The time in UTC, and a random end for runs that start in the same second."""
    while True:
        name = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(3).hex()}"
        if not run_folder(report_dir, name).exists():
            return name


def run_folder(report_dir: Path, name: str) -> Path:
    return report_dir / "runs" / name


def list_runs(report_dir: Path) -> list[str]:
    """Names, the last written first."""
    files = (report_dir / "runs").glob(f"*/{RUN_FILE}")
    return [name for _, name in sorted(((f.stat().st_mtime_ns, f.parent.name) for f in files), reverse=True)]


def load_run(report_dir: Path, name: str | None = None) -> Run:
    """The run of that name, or the latest."""
    names = list_runs(report_dir)
    if not names:
        raise UsageError(f"{report_dir}: holds no run; run pytest first, or name another report folder")
    if name is None:
        # Copying a folder loses the files' times, so the folder's own summary says which is the latest.
        shown = read_summary(report_dir).get("run")
        name = shown if shown in names else names[0]
    elif name not in names:
        raise UsageError(f"{report_dir}: no run named {name!r}; {suggest(name, names)}")
    return _read(run_folder(report_dir, str(name)) / RUN_FILE)


def stored_run(report_dir: Path, name: str) -> Run | None:
    path = run_folder(report_dir, name) / RUN_FILE
    return _read(path) if path.exists() else None


def holds_run(folder: Path) -> bool:
    return (folder / RUN_FILE).is_file() or bool(list_runs(folder))


def read_run(path: Path) -> Run:
    """The run at a report folder, a run's folder, or a file in either."""
    if not path.exists():
        raise UsageError(f"{path}: no such file or folder; name a report folder")
    folder = path if path.is_dir() else path.parent
    if path.is_file() and path.name not in (
        RUN_FILE,
        "results.jsonl",
        "summary.json",
        "summary.md",
        "report.html",
    ):
        raise UsageError(f"{path}: not a file that a run wrote; name a report folder")
    return _read(folder / RUN_FILE) if (folder / RUN_FILE).is_file() else load_run(folder)


def read_summary(folder: Path) -> Json:
    """A folder's summary.json, or nothing if this version cannot use it."""
    try:
        summary = json.loads(read_text(folder / "summary.json", limit_mb=256))
    except (UsageError, ValueError):
        return {}
    return (
        summary if isinstance(summary, dict) and summary.get("format") in range(1, SUMMARY_FORMAT + 1) else {}
    )


def save_run(run: Run, report_dir: Path) -> Path:
    folder = run_folder(report_dir, check_name(run.name))
    write_text(folder / RUN_FILE, (encode(line) + "\n" for line in _stored_lines(run)))
    return folder


def _stored_lines(run: Run) -> Iterator[Json]:
    about = {name: getattr(run, name) for name in _ABOUT}
    columns = {"results": _RESULT, "replies": ("key", *_REPLY, "raw"), "cases": (*_CASE, "messages")}
    counts = {"results": len(run.results), "replies": len(run.replies), "cases": len(run.cases)}
    yield {"format": FORMAT, **about, "columns": columns, "counts": counts}
    stored, new = set[str](), dict[str, str]()

    def store(id_: str, part: str) -> None:
        if id_ not in stored:
            stored.add(id_)
            new[id_] = part

    def packed(messages: Sequence[Message]) -> Any:
        """Each request of a conversation repeats the earlier ones, and many cases may share a long text."""
        if len(messages) <= 2 and all(len(one.content) <= LONG_TEXT for one in messages):
            return _short(messages)
        return pack([plain(one) for one in _short(messages)], store)

    reply_row, case_row = attrgetter(*_REPLY), attrgetter(*_CASE)
    tables: dict[str, Iterator[Any]] = {
        "results": map(attrgetter(*_RESULT), run.results),
        "replies": ((key, *reply_row(reply), _data(reply)) for key, reply in run.replies.items()),
        "cases": ((*case_row(case), packed(case.messages)) for case in run.cases),
        "sent": ((key, packed(messages)) for key, messages in run.sent.items()),
    }
    for name, rows in tables.items():
        while batch := list(islice(rows, _ROWS_PER_LINE)):
            yield from ({"part": [id_, json.loads(new.pop(id_))]} for id_ in [*new])
            yield {name: batch}


def _data(reply: Completion) -> str:
    """An application's data is kept. The body of one of its calls stands in the recordings."""
    return reply.raw if reply.source == "app" else ""


def _short(messages: Iterable[Message]) -> list[tuple[Any, ...]]:
    return [one if any(one[2:]) else one[:2] for one in messages]


def _read(path: Path) -> Run:
    try:
        with path.open(encoding="utf-8-sig") as file:
            header = json.loads(file.readline())
            if header["format"] > FORMAT:
                raise UsageError(
                    f"{path}: run format {header['format']} is too new to read; upgrade pytest-llm-bench"
                )
            return _run(header, map(json.loads, file))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}; check the path") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise UsageError(f"{path}: damaged run; delete its folder and run pytest again") from None


def read_result(row: Json) -> Result:
    """Formats 1 and 2 kept tags, recorded values and the harness's own in one `extra`, and had no cause."""
    if "extra" in row:
        extra = dict(row["extra"])
        own = ("traceback", "unreadable", "graded_by", "scorer_credit", "judge_met", "judge_reason")
        row = row | {name: extra.pop(name) for name in own if name in extra} | {"recorded": extra}
        if "grade_random" in extra:
            row["grade"] = [extra.pop("grade"), extra.pop("grade_random")]
        if row["outcome"] == "error":
            row["cause"] = "app_crashed" if "traceback" in row else "no_reply"
        elif row["outcome"] == "skipped":
            row["cause"] = "no_judge" if row["detail"] == NO_JUDGE else "test_skipped"
    return restore(Result, row)


def read_reply(key: str, row: Json) -> Completion:
    """In formats 1 and 2, the start of a reply's key told its source."""
    source = {"answer": "app", "given": "file"}.get(key.partition("-")[0], "model")
    return restore(Completion, {"source": source} | row)


def _run(header: Json, lines: Iterable[Json]) -> Run:
    results, cases, columns = SpillList[Result](), CaseIndex(), header["columns"]
    replies, sent = SpillDict[str, Completion](), SpillDict[str, tuple[Message, ...]]()
    parts = SpillDict[str, Any]()
    for line in lines:
        parts.update([line["part"]] if "part" in line else ())
        for key, messages in line.get("sent", ()):
            sent[key] = tuple(restore(Message, one) for one in unpack(messages, parts.__getitem__))
        results.extend(
            read_result(dict(zip(columns["results"], row, strict=True))) for row in line.get("results", ())
        )
        for row in line.get("cases", ()):
            case = dict(zip(columns["cases"], row, strict=True))
            cases.add(restore(Case, case | {"messages": unpack(case["messages"], parts.__getitem__)}))
        for row in line.get("replies", ()):
            replies[row[0]] = read_reply(row[0], dict(zip(columns["replies"], row, strict=True)))
    if header["counts"] != {"results": len(results), "replies": len(replies), "cases": len(cases)}:
        raise ValueError
    about = restore(Run, header | {"results": [], "replies": {}})
    return replace(about, results=gathered(results), replies=replies, cases=cases, sent=sent)
