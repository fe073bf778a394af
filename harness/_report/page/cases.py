"""The cases, conversations and verdicts that the dashboard shows, as rows that scripts/cases.js unpacks."""

import json
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, compress, islice, zip_longest
from operator import attrgetter
from typing import NamedTuple

from harness._core.parts import ToolCall
from harness._core.spill import SpillDict, adjacent
from harness._core.types import Case, Completion, Message, Result, Run
from harness._report.page.images import FindImage, image_addresses
from harness._report.page.steps import Step, is_from_app, steps
from harness._report.page.texts import Texts, script_json, script_list
from harness._scoring.agreement import both_verdicts
from harness._scoring.built_in_metrics import labelled, predictions, retrieval_of_misses
from harness._scoring.cases import CaseIndex, Change, credit_of, ordered
from harness._scoring.grades import Digest
from harness._scoring.summary import Summary
from harness._scoring.types import LISTED, Unit
from harness._scoring.verdict import RunVerdict

MOST_RESULTS = 20_000
OUTCOMES = ("met", "missed", "error", "skipped")
FLAGS = ("truncated", "unreadable", "person", "judge", "agreed", "disputed", "random")  # the lowest bit first
_BITS = [1 << bit for bit in range(len(FLAGS))]

FindReply = Callable[[str], Completion | None]  # by a baseline's reference to it
_Groups = dict[Unit, list[Result]]
_Row = tuple[object, ...]


class Sources(NamedTuple):
    """For what the page shows and the run does not hold."""

    find_image: FindImage
    find_reply: FindReply
    digest: Digest


def cases_json(
    run: Run, summary: Summary, verdict: RunVerdict | None, room: int, sources: Sources
) -> list[bytes]:
    """Pieces of about `room` bytes in all, or fewer: long texts are clipped, and then cases left out."""
    regressions = _Regressions(verdict, sources.find_reply)
    ranked, all_cases = _most_telling(run, regressions, verdict)
    lists, grades = _lists(run, verdict, ranked), script_json(run.grades)
    urgent = (run.sent.get(key, ()) for results in ranked.values() for one in results for key in one.replies)
    images = script_json(image_addresses(_image_digests(urgent), sources.find_image))
    each = (one for results in ranked.values() for one in results)
    apps = {one.model for one in each if one.cause == "app_crashed" or is_from_app(one, run)}
    most = MOST_RESULTS
    while True:
        kept = _in_order(dict(_first(ranked, most)), run)
        packer = _Packer(run, summary, regressions, apps, sources.digest)
        rows = script_list(packer.case(unit, results) for unit, results in kept.items())
        names = script_list(packer.names)
        shown = sum(map(len, kept.values()))
        listed = script_json({name: packer.places(results) for name, results in lists.items()})
        left = room - sum(map(len, (rows, names, images, listed, grades)))
        if fitted := packer.texts.fitted(max(left, 0 if shown else 100)):
            break
        most = shown * 2 // 3
    texts, clipped = fitted
    about = {
        "outcomes": OUTCOMES,
        "flags": FLAGS,
        "clipped": clipped,
        "results": {"shown": shown, "all": len(run.results)},
        "cases": {"shown": len(kept), "all": all_cases},
    }
    parts = {"about": script_json(about), "names": names, "texts": texts, "images": images}
    parts |= {"lists": listed, "grades": grades}
    pieces = [piece for name, data in parts.items() for piece in (b'"%b":' % name.encode(), data, b",")]
    return [b"{", *pieces, b'"rows":', rows, b"}"]


def _lists(run: Run, verdict: RunVerdict | None, units: Container[Unit]) -> dict[str, list[Result]]:
    """Of these cases, the results that a cause, a cell of a confusion matrix or a kind of miss leads to.

    Each list is named by a JSON array, which scripts/responses.js puts into words.
    """
    lists: dict[tuple[object, ...], list[Result]] = {}

    def add(result: Result, *name: object) -> None:
        own = lists.setdefault(name, [])
        if result.unit in units:
            own.append(result)

    for place, cause in enumerate(verdict.causes if verdict else ()):
        lists["cause", place] = [one for one in cause.cases if isinstance(one, Result) and one.unit in units]
    for pair, own in adjacent(ordered(run.results), attrgetter("model", "prompt")):
        for criterion, each in labelled(own):
            for one, (_, expected, predicted) in zip(each, predictions(each), strict=True):
                add(one, "cell", *pair, criterion, expected, predicted)
        had_all = retrieval_of_misses(own)
        for one in own if had_all else ():
            if (key := (one.unit, one.sample)) in had_all:
                add(one, "generation" if had_all[key] else "retrieval", *pair)
    return {
        json.dumps(name, ensure_ascii=False): own
        for name, own in sorted(lists.items(), key=lambda it: str(it[0]))
    }


class _Regressions(SpillDict[tuple[str, str, Unit], tuple[Change, int]]):
    """By model, prompt and case: what got worse, and its weight.

    The weight is 2 for a significant drop in the case's suite, plus 1 for one in all suites together.
    """

    def __init__(self, verdict: RunVerdict | None, find_reply: FindReply) -> None:
        super().__init__()
        groups = verdict.groups if verdict else ()
        dropped = {(one.model, one.prompt, one.suite) for one in groups if one.status == "regressed"}
        self.units: dict[Unit, int] = {}
        self.before: dict[str, Completion | None] = {}
        for group in groups:
            pair = (group.model, group.prompt)
            weight = 2 * ((*pair, group.suite) in dropped) + ((*pair, None) in dropped)
            for place, change in enumerate(group.regressed):
                self[*pair, change.unit] = change, weight
                self.units[change.unit] = max(weight, self.units.get(change.unit, 0))
                if place < LISTED:
                    self.before |= {one: find_reply(one) for one in change.said_before}


def _most_telling(run: Run, regressions: _Regressions, verdict: RunVerdict | None) -> tuple[_Groups, int]:
    """Cases from each suite in turn: regressions, causes, errors, then misses. Also their number."""
    urgency: dict[Unit, int] = {}
    for result in run.results:
        unit, own = result.unit, {"error": 2, "missed": 3}.get(result.outcome, 4)
        urgency[unit] = min(own, urgency.get(unit, own))
    causes = (one for cause in (verdict.causes if verdict else ()) for one in cause.cases[:LISTED])
    urgency |= {one.unit: 1 for one in causes if isinstance(one, Result)}
    urgency |= {unit: -weight for unit, weight in regressions.units.items()}
    suites: dict[str, list[Unit]] = {}
    for unit in sorted(sorted(urgency), key=urgency.__getitem__):
        suites.setdefault(unit[0], []).append(unit)
    in_turn = (unit for turn in zip_longest(*suites.values()) for unit in turn if unit)
    # Every regression comes before any suite's turn.
    order = sorted(in_turn, key=lambda unit: min(urgency[unit], 2))
    sizes = dict.fromkeys(islice(order, MOST_RESULTS), 0)
    for unit in (one.unit for one in run.results) if len(run.results) > MOST_RESULTS else ():
        if unit in sizes:
            sizes[unit] += 1
    before = accumulate(sizes.values(), initial=0)  # twice the most, so that small cases can fill the rest
    groups: _Groups = {
        unit: [] for unit, count in zip(sizes, before, strict=False) if count < 2 * MOST_RESULTS
    }
    for result in run.results:
        groups.get(result.unit, []).append(result)
    return groups, len(urgency)


def _first(groups: _Groups, most: int) -> Iterator[tuple[Unit, list[Result]]]:
    for place, (unit, results) in enumerate(groups.items()):
        if len(results) <= most:
            most -= len(results)
            yield unit, results
        elif most and not place:  # one case that is too large alone: its first samples
            yield unit, sorted(results, key=lambda r: (r.sample, r.model, r.prompt, r.criterion))[:most]
            return


def _in_order(groups: _Groups, run: Run) -> _Groups:
    """By suite, then in the order of the evals, however the tests were scheduled."""
    places = {case.unit: place for place, case in enumerate(run.cases) if case.unit in groups}
    order = sorted(groups, key=lambda unit: (unit[0], places.get(unit, len(run.cases)), unit))
    return {unit: groups[unit] for unit in order}


def _image_digests(conversations: Iterable[Sequence[Message]]) -> dict[str, None]:
    parts = (part for messages in conversations for message in messages for part in message.parts)
    return dict.fromkeys(part.digest for part in parts if not isinstance(part, str))


class _Packer:
    def __init__(
        self, run: Run, summary: Summary, regressions: _Regressions, apps: Container[str], digest: Digest
    ) -> None:
        self.run, self.regressions, self.digest = run, regressions, digest
        self.cases = CaseIndex.of(run.cases)
        self.entries = {(entry.model, entry.prompt): index for index, entry in enumerate(summary.scores)}
        self.apps = apps
        self.texts, self.names = Texts(), Texts()  # names are never clipped, since links and grades need them
        self.answers: dict[
            tuple[Unit, int, int], int
        ] = {}  # by case, entry and sample: its number in the page

    def places(self, results: Iterable[Result]) -> list[int]:
        keys = ((one.unit, self.entries[one.model, one.prompt], one.sample) for one in results)
        return [*dict.fromkeys(self.answers[key] for key in keys if key in self.answers)]

    def case(self, unit: Unit, results: Sequence[Result]) -> _Row:
        texts, first = self.texts, results[0]
        case = self.cases.get(unit) or Case(*unit, "", (), {})
        answers: dict[tuple[int, int], list[Result]] = {}
        for result in results:
            answers.setdefault((self.entries[result.model, result.prompt], result.sample), []).append(result)
        judged = {result.criterion for result in results}
        names = [name for name in case.criteria if name in judged] + sorted(judged - case.criteria.keys())
        places = {name: index for index, name in enumerate(names)}
        for key in sorted(answers):
            self.answers[unit, *key] = len(self.answers)
        return (
            *(self.names[part] for part in (*unit, first.case, first.section, first.subject)),
            texts[case.description],
            [*map(self._message, case.messages)],
            [
                (self.names[name], texts[case.expected.get(name) or case.criteria.get(name, "")])
                for name in names
            ],
            [(texts[one.name], texts[one.description], texts[one.parameters]) for one in case.tools],
            [(*key, *self._answer(answers[key], places)) for key in sorted(answers)],
        )

    def _answer(self, results: list[Result], places: Mapping[str, int]) -> _Row:
        results.sort(key=lambda result: places[result.criterion])
        first = results[0]
        keys = [*dict.fromkeys(key for result in results for key in result.replies)]
        made = [*map(self._step, steps(keys, self.run, of_app=first.model in self.apps))]
        marks = [self._mark(result, places[result.criterion]) for result in results]
        if not (found := self.regressions.get((first.model, first.prompt, first.unit))):
            return made, marks
        change, weight = found
        said = map(self.regressions.before.get, change.said_before)
        before = [one and (self.texts[one.text], self._calls(one.tool_calls)) for one in said]
        lost = [places[name] for name in change.lost if name in places]
        return (
            made,
            marks,
            (weight, change.before, lost, change.sample, before, int(bool(first.user_replies))),
        )

    def _message(self, message: Message) -> _Row:
        if not (message.parts or message.calls or message.is_error):
            return self.names[message.role], self.texts[message.content]
        parts = [
            self.texts[part] if isinstance(part, str) else (part.digest, part.width, part.height)
            for part in message.parts
        ]
        content = parts or self.texts[message.content]
        return _short(self.names[message.role], content, self._calls(message.calls), int(message.is_error))

    def _calls(self, calls: Iterable[ToolCall]) -> list[tuple[int, int]]:
        return [(self.texts[call.name], self.texts[call.arguments]) for call in calls]

    def _step(self, step: Step) -> _Row:
        reply = step.reply
        return _short(
            None if step.sent is None else [*map(self._message, step.sent)],
            self.texts[reply.text],
            reply.input_tokens,
            reply.output_tokens,
            reply.cost_usd and round(reply.cost_usd, 9),
            reply.latency_s and round(reply.latency_s, 3),
            int(step.continues),
            self.texts[reply.reasoning],
            reply.reasoning_tokens,
            self._calls(reply.tool_calls),
            int(step.inner),
            self.texts["" if step.inner or reply.raw == "{}" else reply.raw],
            keep=6,
        )

    def _mark(self, result: Result, criterion: int) -> _Row:
        facts = [f"{key}: {_fact(value)}" for key, value in result.extra.items()]
        return _short(
            criterion,
            OUTCOMES.index(result.outcome),
            credit_of(result),
            self.names[self.digest(result)],
            self.texts[result.detail],
            _flags(result),
            self.texts[" · ".join(facts)],
            self.texts[result.judge_reason],
            self.texts[result.traceback],
            self._grade(result),
            keep=4,
        )

    def _grade(self, result: Result) -> _Row:
        both = both_verdicts(result)
        return (result.grade.credit, both[1]) if result.grade and both else ()


def _short(*row: object, keep: int = 2) -> _Row:
    """Without the empty values at its end, which the script takes as its defaults."""
    end = len(row)
    while end > keep and not row[end - 1]:
        end -= 1
    return row[:end]


def _flags(result: Result) -> int:
    grader, opinion = result.graded_by, result.judge_met
    asked = opinion is not None and result.outcome in ("met", "missed")
    agreed = bool(opinion) == (result.outcome == "met")
    raised = (
        result.truncated,
        result.unreadable,
        grader == "person",
        grader == "judge",
        asked and agreed,
        asked and not agreed,
        result.grade and result.grade.random,
    )
    return sum(compress(_BITS, raised))


def _fact(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, (list, tuple)):
        return ", ".join(map(str, value)) or "none"
    return "none" if value is None else str(value)
