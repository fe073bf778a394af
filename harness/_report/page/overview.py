"""The summaries of this run and of earlier ones, cut down to what the dashboard shows."""

from collections.abc import Mapping, Sequence
from itertools import islice

from harness._core.text import one_line
from harness._core.types import Json
from harness._report.page.texts import script_json

_ROOM = 1_200_000  # bytes for this run, and as many again for all the earlier ones
_LISTED = 200
_LISTED_EARLIER = 24
_AS_THEY_ARE = (
    "run",
    "started",
    "spent_usd",
    "judge",
    "judge_cost_usd",
    "suites",
    "same_cases",
    "cheapest",
    "advice",
    "strategies",
    "second_opinions",
    "counts",
)
_LISTS = ("unstable", "disagreements", "undiscriminating")


def overview_json(current: Json, earlier: Sequence[Json]) -> bytes:
    """Each argument has the form of summary.json."""
    most = _LISTED
    while len(first := script_json(_trimmed(current, most))) > _ROOM and most:
        most //= 2
    runs, room = [first], _ROOM
    for summary in earlier:
        try:
            data = script_json(_trimmed(summary, _LISTED_EARLIER))
        except (LookupError, TypeError, AttributeError):
            continue  # a damaged old summary must not cost this run its report
        if (room := room - len(data)) < 0:
            break
        runs.append(data)
    return b'{"runs":[%b],"runs_left_out":%d}' % (b",".join(runs), len(earlier) + 1 - len(runs))


def _trimmed(summary: Json, most: int) -> Json:
    gate = summary.get("gate")
    return {
        **{name: summary[name] for name in _AS_THEY_ARE},
        **{name: summary[name][:most] for name in _LISTS},
        **{name: _lines(summary[name]) for name in ("warnings", "notes")},
        "scores": [_entry(entry, most) for entry in summary["scores"]],
        "gate": gate and _gate(gate, most // 8),
    }


def _lines(lines: Sequence[str], most: int = 40) -> list[str]:
    rest = [f"And {len(lines) - most:,} more, in summary.json."] if len(lines) > most else []
    return [one_line(line, 1000) for line in lines[:most]] + rest


def _entry(entry: Json, most: int) -> Json:
    names = {key: str(entry[key]) for key in ("model", "label")}  # the page reads these for every run at once
    return entry | names | {"suites": {name: _suite(suite, most) for name, suite in entry["suites"].items()}}


def _suite(suite: Json, most: int) -> Json:
    parts = {"section": suite["sections"], "subject": suite["subjects"]}
    return {
        name: value for name, value in suite.items() if name == "measures" or not isinstance(value, dict)
    } | {
        "parts": {kind: _part(tallies, most) for kind, tallies in parts.items() if tallies},
    }


def _part(tallies: Mapping[str, Json], most: int) -> Json:
    rows = [
        (
            name,
            each["met"],
            each["total"],
            *(each[key] and round(each[key], 5) for key in ("score", "low", "high")),
        )
        for name, each in islice(tallies.items(), most)
    ]
    return {"rows": rows, "count": len(tallies)}


def _gate(gate: Json, most: int) -> Json:
    groups = [
        group | {name: group[name][:most] for name in ("regressed", "improved")} for group in gate["groups"]
    ]
    return gate | {"groups": groups, "failures": _lines(gate["failures"]), "lacked": _lines(gate["lacked"])}
