"""The results, replies and prompts that the dashboard shows, as rows that scripts/store.js unpacks."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest

from harness._core.types import Case, Completion, Result, Run
from harness._report.page.texts import Texts, script_json
from harness._scoring.cases import credit_of
from harness._scoring.summary import Summary
from harness._scoring.types import Unit

MOST_RESULTS = 25_000
OUTCOMES = ("met", "missed", "error", "skipped")
FLAGS = ("truncated", "unreadable", "person", "judge", "agreed", "disputed")  # the lowest bit first
_FLAGGED = frozenset(("unreadable", "graded_by", "judge_met", "judge_reason"))

_Groups = dict[Unit, list[Result]]


def cases_json(run: Run, summary: Summary, regressed: set[Unit], room: int) -> bytes:
    """At most about `room` bytes: long texts are clipped first, and then cases are left out."""
    groups = _grouped(run, summary)
    most = MOST_RESULTS
    while True:
        kept = groups if len(run.results) <= most else _most_telling(groups, regressed, most)
        packer = _Packer(run, summary)
        rows = script_json([packer.case(unit, results) for unit, results in kept.items()])
        shown = sum(map(len, kept.values()))
        if fitted := packer.texts.fitted(max(room - len(rows), 0 if shown else 100)):
            break
        most = shown * 2 // 3
    texts, clipped = fitted
    about = {
        "outcomes": OUTCOMES,
        "flags": FLAGS,
        "prompts": packer.prompts,
        "coverage": None if summary.same_cases else _coverage(groups, summary),
        "clipped": clipped,
        "results": {"shown": shown, "all": len(run.results)},
        "cases": {"shown": len(kept), "all": len(groups)},
    }
    return b'{"about":%b,"rows":%b,"texts":%b}' % (script_json(about), rows, texts)


def _grouped(run: Run, summary: Summary) -> _Groups:
    """By suite, then in the order of the evals, however the tests were scheduled."""
    groups: _Groups = {}
    for result in run.results:
        groups.setdefault(result.unit, []).append(result)
    suites = {suite: index for index, suite in enumerate(summary.suites)}
    places = {case.unit: index for index, case in enumerate(run.cases)}
    order = sorted(groups, key=lambda unit: (suites[unit[0]], places.get(unit, len(places)), unit))
    return {unit: groups[unit] for unit in order}


def _coverage(groups: _Groups, summary: Summary) -> list[dict[str, int]]:
    """For each entry and suite, a number that entries share when they scored the very same criteria."""
    scored: dict[tuple[str, str], dict[str, set[tuple[int, str]]]] = {}
    for place, results in enumerate(groups.values()):
        for result in results:
            if result.outcome in ("met", "missed"):
                suites = scored.setdefault((result.model, result.prompt), {})
                suites.setdefault(result.suite, set()).add((place, result.criterion))
    numbers: dict[frozenset[tuple[int, str]], int] = {}
    return [
        {
            suite: numbers.setdefault(frozenset(criteria), len(numbers))
            for suite, criteria in scored.get((entry.model, entry.prompt), {}).items()
        }
        for entry in summary.scores
    ]


def _most_telling(groups: _Groups, regressed: set[Unit], most: int) -> _Groups:
    """Cases from each suite in turn: the regressed ones, then those with errors, then those with misses."""

    def urgency(unit: Unit) -> tuple[bool, ...]:
        outcomes = {result.outcome for result in groups[unit]}
        return unit not in regressed, "error" not in outcomes, "missed" not in outcomes

    suites: dict[str, list[Unit]] = {}
    for unit in sorted(groups, key=urgency):
        suites.setdefault(unit[0], []).append(unit)
    kept: _Groups = {}
    for unit in (unit for turn in zip_longest(*suites.values()) for unit in turn if unit):
        if len(groups[unit]) <= most:
            kept[unit] = groups[unit]
        elif most and not kept:  # one case that is too large alone: its first samples
            kept[unit] = sorted(groups[unit], key=lambda r: (r.sample, r.model, r.prompt, r.criterion))[:most]
        most -= len(kept.get(unit, ()))
    return {unit: kept[unit] for unit in groups if unit in kept}


class _Packer:
    def __init__(self, run: Run, summary: Summary) -> None:
        self.replies = run.replies
        self.cases = {case.unit: case for case in run.cases}
        self.entries = {(entry.model, entry.prompt): index for index, entry in enumerate(summary.scores)}
        self.texts = Texts()
        used = {prompt for _, prompt in self.entries}
        self.prompts = [(name, self.texts[text]) for name, text in run.prompts.items() if name in used]

    def case(self, unit: Unit, results: Sequence[Result]) -> tuple[object, ...]:
        texts = self.texts
        case = self.cases.get(unit) or Case(*unit, "", (), {})
        answers: dict[tuple[int, int], list[Result]] = {}
        for result in results:
            answers.setdefault((self.entries[result.model, result.prompt], result.sample), []).append(result)
        judged = {result.criterion for result in results}
        names = [name for name in case.criteria if name in judged] + sorted(judged - case.criteria.keys())
        places = {name: index for index, name in enumerate(names)}
        return (
            *(texts[part] for part in (*unit, case.description, results[0].subject)),
            [(role, texts[content]) for role, content, *_ in case.messages],
            [(texts[name], texts[case.criteria.get(name, "")]) for name in names],
            [(*key, *self._answer(answers[key], places)) for key in sorted(answers)],
        )

    def _answer(self, results: list[Result], places: Mapping[str, int]) -> tuple[object, ...]:
        results.sort(key=lambda result: places[result.criterion])
        keys = dict.fromkeys(key for result in results for key in result.replies)
        replies = [self._reply(self.replies[key]) for key in keys if key in self.replies]
        return replies, [self._mark(result, places[result.criterion]) for result in results]

    def _reply(self, reply: Completion) -> tuple[object, ...]:
        return (
            self.texts[reply.text],
            self.texts[reply.reasoning],
            reply.input_tokens,
            reply.output_tokens,
            reply.reasoning_tokens,
            reply.cost_usd and round(reply.cost_usd, 9),
            reply.latency_s and round(reply.latency_s, 3),
        )

    def _mark(self, result: Result, criterion: int) -> tuple[object, ...]:
        mark = (criterion, OUTCOMES.index(result.outcome), credit_of(result), self.texts[result.detail])
        if not (result.extra or result.truncated):
            return mark
        extra = result.extra
        facts = [f"{key}: {_fact(value)}" for key, value in extra.items() if key not in _FLAGGED]
        reason = str(extra.get("judge_reason") or "")
        return (*mark, _flags(result), self.texts[" · ".join(facts)], self.texts[reason])


def _flags(result: Result) -> int:
    grader, opinion = result.extra.get("graded_by"), result.extra.get("judge_met")
    asked = opinion is not None and result.outcome in ("met", "missed")
    agreed = bool(opinion) == (result.outcome == "met")
    raised = (
        result.truncated,
        result.extra.get("unreadable"),
        grader == "person",
        grader == "judge",
        asked and agreed,
        asked and not agreed,
    )
    return sum(1 << bit for bit, flag in enumerate(raised) if flag)


def _fact(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value)) or "none"
    return "none" if value is None else str(value)
