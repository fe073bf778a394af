"""What the dashboard shows of a run, short of its cases. It is kept in the run's folder for later reports."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from itertools import islice
from operator import attrgetter

from harness._core.errors import UsageError
from harness._core.records import plain
from harness._core.text import one_line
from harness._core.types import Json, Run
from harness._core.usage import known_sum, replies_of
from harness._report.page.texts import script_json
from harness._report.tables import run_warnings, settled_line
from harness._scoring.agreement import both_verdicts
from harness._scoring.baseline import Baselines
from harness._scoring.cases import Cases, Pair
from harness._scoring.metrics import MetricChange, metric_changes, shared_results
from harness._scoring.statistics import TIE, holm
from harness._scoring.summary import Summary
from harness._scoring.types import LISTED, Entry, Score, SuiteScore, Tally

START = b'{"format":2,'  # a kept overview that starts otherwise is made again
_ROOM = 1_000_000  # bytes for one run; its lists are cut to fit, but never its scores
_ROOM_OF_EARLIER = 1_500_000  # for all the earlier ones
_AS_THEY_ARE = ("run", "started", "spent_usd", "possibly_billed_usd", "judge", "suites")
_MOST_LINES = 40
_WHERE = attrgetter("model", "prompt", "suite")


Changes = Mapping[Pair, Mapping[str, MetricChange]]


def against_baseline(entries: Mapping[Pair, Cases], baselines: Baselines) -> Changes:
    """Each entry's metrics on the cases that its baseline has too, with p corrected for all of them."""
    found = {}
    for (model, prompt), cases in entries.items():
        with suppress(UsageError):  # an added metric failed, which the summary's warnings say
            changes = metric_changes(*shared_results(baselines.load(model).get(prompt, {}), cases))
            corrected = zip(changes.items(), holm([one.p for one in changes.values()]), strict=True)
            found[model, prompt] = {name: replace(one, p=p) for (name, one), p in corrected}
    return found


def overview(run: Run, summary: Summary, verdict: Json | None, gate: Json | None, changes: Changes) -> bytes:
    """`verdict` is as summary.json has it, and so is `gate`, under `gate` or `changes`."""
    counts = _counts(run, summary)
    graded = Counter(
        (*_WHERE(one), one.criterion, *both) for one in run.results if (both := both_verdicts(one))
    )
    whole = {
        "format": 2,
        **{name: getattr(summary, name) for name in _AS_THEY_ARE},
        "warnings": _lines(run_warnings(summary)),
        "notes": _lines(summary.notes),
        "settled": summary.settled and settled_line(summary.settled),
        "credit_table": summary.credit_table,
        "accepted": run.accepting,
        "set_up_cost_usd": run.set_up_cost_usd,
        "judge_costs": _shared_costs(run, "judge_replies"),
        "user_costs": _shared_costs(run, "user_replies"),
        "graded": [(*key, count) for key, count in sorted(graded.items())],
    }
    most = LISTED
    while True:
        lists = {
            "scores": [
                _entry(entry, summary, counts, most) | _metrics(entry, changes, most)
                for entry in summary.scores
            ],
            "verdict": verdict and _verdict(verdict, most),
            "unstable": plain(summary.unstable[:most]),
            "disagreements": plain(summary.disagreements[:most]),
            "floor": {
                suite: plain(one) | {"criteria": plain(one.criteria[:most]), "count": len(one.criteria)}
                for suite, one in summary.floor_details.items()
            },
            "gate": gate and _gate(gate, most),
        }
        if not most or len(script_json(lists)) <= _ROOM:
            return script_json(whole | lists)
        most //= 2


def runs_json(current: bytes, earlier: Iterable[bytes], count: int) -> bytes:
    """`count` is the number of earlier runs, of which as many are taken as fit."""
    runs, room = [current], _ROOM_OF_EARLIER
    for data in earlier:
        if len(data) <= room:
            room -= len(data)
            runs.append(data)
    return b'{"runs":[%b],"runs_left_out":%d}' % (b",".join(runs), count + 1 - len(runs))


_Counts = Mapping[str, Counter[tuple[str, str, str]]]


def _counts(run: Run, summary: Summary) -> _Counts:
    opinions = (one for one in run.results if one.judge_met is not None)
    return {
        "unstable": Counter(map(_WHERE, summary.unstable)),
        "disagreements": Counter(map(_WHERE, summary.disagreements)),
        "second_opinions": Counter(_WHERE(one) for one in opinions if one.outcome in ("met", "missed")),
    }


def _shared_costs(run: Run, kind: str) -> list[tuple[float | None, list[tuple[str, str, str]]]]:
    """What some calls cost, and each model, prompt and suite that needed them. No call is in two rows."""
    users: dict[str, set[tuple[str, str, str]]] = {}
    for result in run.results:
        for key in getattr(result, kind):
            users.setdefault(key, set()).add(_WHERE(result))
    keys: dict[frozenset[tuple[str, str, str]], list[str]] = {}
    for key, places in users.items():
        keys.setdefault(frozenset(places), []).append(key)
    return [
        (known_sum(one.cost_usd for one in replies_of(own, run.replies)), sorted(places))
        for places, own in keys.items()
    ]


def _verdict(verdict: Json, most: int) -> Json:
    causes = [one | {"cases": one["cases"][: 1 + most // 10]} for one in verdict["causes"][:_MOST_LINES]]
    return verdict | {"causes": causes, "count": len(verdict["causes"])}


def _metrics(entry: Entry, changes: Changes, most: int) -> Json:
    """Those that moved come first, the clearest change at the top, and then the main ones."""
    own = changes.get((entry.model, entry.prompt), {})
    moved = {name: one.p for name, one in own.items() if abs(one.after - one.before) > TIE}
    names = sorted(entry.metrics, key=lambda name: (moved.get(name, 2), not entry.metrics[name].main))
    suites = sorted(entry.suites, key=len, reverse=True)
    suite_of = {
        name: next((suite for suite in suites if name.startswith(f"{suite}/")), "")
        for name in (*names, *entry.confusion)
    }
    rows = [
        {"name": name, "suite": suite_of[name], **plain(entry.metrics[name])}
        | {"change": (one := own.get(name)) and (one.before, one.after, one.p, one.cases)}
        for name in names[:most]
    ]
    return {
        "metrics": rows,
        "metric_counts": Counter(suite_of[name] for name in names),
        "confusion": [
            {"name": name, "suite": suite_of[name], **plain(one)}
            for name, one in entry.confusion.items()
            if len(one.counts) <= 10 * most
        ],
        "missed_answers": plain(entry.missed_answers),
    }


def _lines(lines: Sequence[str], most: int = _MOST_LINES) -> list[str]:
    rest = [f"And {len(lines) - most:,} more, in summary.json."] if len(lines) > most else []
    return [one_line(line, 1000) for line in lines[:most]] + rest


def _figures(score: Score) -> Json:
    return {field.name: getattr(score, field.name) for field in fields(Score)}


def _entry(entry: Entry, summary: Summary, counts: _Counts, most: int) -> Json:
    suites = {
        name: _suite(suite, min(most, 200))
        | {kind: each[entry.model, entry.prompt, name] for kind, each in counts.items()}
        for name, suite in entry.suites.items()
    }
    pooled = [
        (board.suites, _figures(row))
        for board in summary.leaderboards
        for row in board.scores
        if len(board.suites) > 1 and (row.model, row.prompt) == (entry.model, entry.prompt)
    ]
    names = {"model": entry.model, "prompt": entry.prompt, "label": entry.label}
    return _figures(entry) | names | {"suites": suites, "pooled": pooled}


def _suite(suite: SuiteScore, most: int) -> Json:
    parts = {"section": suite.sections, "subject": suite.subjects}
    measures = suite.measures and {
        name: plain(getattr(suite.measures, name)) for name in ("figures", "help", "curves")
    }
    return _figures(suite) | {
        "measures": measures,
        "parts": {kind: _part(tallies, most) for kind, tallies in parts.items() if tallies},
    }


def _part(tallies: Mapping[str, Tally], most: int) -> Json:
    rows = [
        (
            name,
            one.met,
            one.total,
            one.with_errors,
            *(x and round(x, 5) for x in (one.score, one.low, one.high)),
        )
        for name, one in islice(tallies.items(), most)
    ]
    return {"rows": rows, "count": len(tallies)}


def _gate(gate: Json, most: int) -> Json:
    """The baseline's replies are with the cases."""
    groups = [
        group
        | {
            "regressed": [one | {"reply_before": None} for one in group["regressed"][:most]],
            "improved": group["improved"][: most // 4],
        }
        for group in gate["groups"]
    ]
    return {"groups": groups, "lacked": _lines(gate["lacked"])}
