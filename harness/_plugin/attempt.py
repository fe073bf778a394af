"""One run of one task: hands the criterion its fixtures, and makes a result of how it ends."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import pytest

from harness._authoring.client import Client, as_reply
from harness._checks.check import CHECKS, Check
from harness._checks.reply import Reply
from harness._checks.verdict import Verdict
from harness._core.conversation import Answer
from harness._core.errors import AppCrashed, NoReply, NotApplicable, NotRecorded, UsageError
from harness._core.scenario import Options, Scenario
from harness._core.text import one_line
from harness._core.types import NO_JUDGE, Cause, Completion, Json, Message, Outcome, Result
from harness._session.asker import Asker, Link
from harness._session.evidence import crash_of, evidence_of
from harness._session.plan import Rubric
from harness._session.task import Task

MISSES = (AssertionError, pytest.fail.Exception)
FIXTURES = (
    "reply",
    "replies",
    "verdict",
    "scenario",
    "criterion",
    "options",
    "trial",
    "record",
    "client",
    "judge_client",
)
# What a test may record that is a field of its result. All else is kept apart, in `Result.recorded`.
_RESULT_FIELDS = ("credit", "detail", "unreadable", "graded_by", "scorer_credit")


class NoJudge(pytest.skip.Exception):  # type: ignore[name-defined, misc]
    """Skips a judged criterion in a run without a judge."""


@dataclass(frozen=True, slots=True)
class Trial:
    """The `trial` fixture: who is being tested."""

    model: str
    prompt: str
    sample: int


class Attempt:
    """Each name in `FIXTURES` is a method here, which gives that fixture's value."""

    def __init__(self, task: Task, link: Link) -> None:
        self.task, self.asker = task, Asker(task, link, pytest.fail.Exception)
        self.failure: tuple[Outcome, Cause, str] | None = None  # a subtest's stands for the whole test
        self._answers: list[Answer] = []
        self._verdict: Verdict | None = None
        self._fields: Json = {}  # of the result
        self._recorded: Json = {}
        self._findings: dict[str, Check] = {}
        self._latest_read = -1

    def reply(self) -> Reply:
        """The model's reply to the scenario's last turn."""
        answers = self._own(self.answers())
        self.read(len(answers) - 1)
        return self._replies(self.task.scenario, answers)[-1]

    def replies(self) -> list[Reply]:
        """The model's reply to each turn."""
        answers, needed = self.answers(), self.task.scenario.all_turns
        if len(answers) != needed and not self.task.scenario.user:
            raise NoReply(f"{needed} replies are needed, not {len(answers)}; list one for each turn")
        replies: list[Reply] = []
        for scenario in (self.task.scenario, *self.task.scenario.controls):
            replies += self._replies(scenario, self._own(answers[len(replies) :], scenario))
        return _Replies(replies, self)

    def _own(self, answers: list[Answer], scenario: Scenario | None = None) -> list[Answer]:
        """Without those that follow for a control."""
        scenario = scenario or self.task.scenario
        return answers if scenario.user else answers[: len(scenario.turns)]

    def _replies(self, scenario: Scenario, answers: Sequence[Answer]) -> list[Reply]:
        """Fewer answers than turns are those of the last turns, as --responses may give them."""
        replies: list[Reply] = []
        turns = self.task.scripts[scenario].turns
        if scenario.user:
            turns += tuple(one.user_said for one in answers if one.user_said)
        for answer, turn in zip(answers, turns[-len(answers) :], strict=True):
            previous = replies[-1] if replies and not scenario.separate else None
            replies.append(as_reply(answer, turn.content, previous, self._findings))
        return replies

    def verdict(self) -> Verdict | None:
        """The judge's verdict on the rubric of `@judge`."""
        self.answers()
        return self._verdict

    def scenario(self) -> Scenario:
        """The scenario that was asked."""
        return self.task.scenario

    def criterion(self) -> Any:
        """One value of `scenario.criteria`. The test runs once for each."""
        self.answers()
        return self.task.scenario.criteria[self.task.entry or ""]

    def options(self) -> Options:
        """The run's options, such as its language."""
        chosen, example = self.task.part.options, self.task.example
        return replace(chosen, lang=example.lang) if example else chosen

    def trial(self) -> Trial:
        """The names of the model and prompt under test, and the sample's number."""
        return Trial(self.task.model, self.task.prompt.name, self.task.sample)

    def record(self) -> Callable[..., None]:
        """Adds values to the test's result. `credit` (0 to 1) and `detail` replace the usual ones."""
        return self._record

    def client(self) -> Client:
        """Asks the model under test, for tests that decide their next message as they go."""
        return Client(self.task.model, self._send, self._grade, self._findings)

    def judge_client(self) -> Client | None:
        """Asks the `--judge` model. None when there is no judge."""
        task = self.task
        if not task.part.judge and task.criterion.only_judges:
            raise NoJudge(NO_JUDGE)
        if not task.part.judge or task.example or task.is_floor:
            return None
        return Client(task.part.judge, self.asker.send_to_judge, self._grade, {})

    def read(self, place: int) -> None:
        self._latest_read = max(self._latest_read, place)

    def answers(self) -> list[Answer]:
        """The replies that the test judges, and the judge's verdict on them, fetched on first use."""
        task = self.task
        if task.broken:
            raise task.broken
        if self._answers or not (task.needs_reply or task.example):
            return self._answers
        if task.lacks_judge:
            raise NoJudge(NO_JUDGE)
        if task.example:
            texts = task.example.texts * (task.scenario.all_turns if len(task.example.texts) == 1 else 1)
            own = self._answers = [Answer("", Completion(text)) for text in texts]
            if user := task.script.user:  # the goal stands for what the user would have said
                scripted, said = len(task.scenario.turns), Message("user", user.goal)
                own[scripted:] = [one._replace(user_said=said) for one in own[scripted:]]
        else:
            conversation, *controls = task.conversations()
            own = self.asker.ask(conversation)
            pairs = zip(controls, task.scenario.controls, strict=True)
            self._answers = [*own, *(answer for pair in pairs for answer in self.asker.ask(*pair))]
        if rubric := task.rubric:
            found = self._verdict = self.asker.judge(rubric, task.conversations()[0], self._own(own))
            if task.criterion.second_opinion:
                self._fields |= {"judge_met": found.met, "judge_reason": found.reason}
            else:
                self._fields["detail"] = found.reason
                if found.score is not None:
                    self._recorded["judge_score"] = found.score
        return self._answers

    def check(self, error: BaseException | None) -> None:
        """Raise what the criterion's end amounts to. `error` is what it raised."""
        empty = bool(self._answers) and self._answers[self._latest_read].is_empty
        # A YAML criterion that measures only retrieval, time or cost does not depend on the text.
        if empty and self.task.criterion.check and self._findings:
            empty = any(CHECKS[key].reads_text for key in self._findings)
        crashed_on_it = empty and isinstance(error, Exception) and not isinstance(error, UsageError)
        if error and not isinstance(error, MISSES) and not crashed_on_it:
            raise error
        if empty and self._fields.get("graded_by") != "person":
            self._fields["credit"] = 0.0
            error = AssertionError("empty reply")
        if example := self.task.example:
            if example.met == (error is not None):
                found = f"is missed: {evidence_of(error)}" if error else "is met"
                pytest.fail(f"the example “{one_line(example.texts[-1], 120)}” {found}", pytrace=False)
        elif error:
            raise error

    def result(self, error: BaseException | None, *, in_call: bool = True) -> Result:
        task, clean = self.task, self.task.scripts.clean
        outcome, cause, detail = self.failure or _outcome(error, in_call)
        if outcome in ("missed", "error"):
            self.failure = outcome, cause, detail
        fields, earned, measured = self._cleaned(self._fields), 0.0, {}
        if self._findings:
            earned = min((one.credit or 0.0 for one in self._findings.values() if not one), default=0.0)
            measured = {key: one.measured for key, one in self._findings.items() if one.measured is not None}
        credit, said = fields.pop("credit", 1.0 if outcome == "met" else earned), fields.pop("detail", "")
        for note in self._mistakes() if outcome == "missed" else ():
            if note.partition(": ")[2] not in detail or ": " not in note:
                detail += f" ({note})"
        return Result(
            task.model,
            task.prompt.name,
            task.criterion.suite,
            task.script.id,
            task.name,
            task.sample,
            outcome,
            detail=sys.intern(clean(detail or (said and one_line(str(said))))),
            credit=_shared_credit(credit) if outcome in ("met", "missed") else None,
            lang=task.part.options.lang,
            section=clean(task.scenario.section),
            subject=clean(task.scenario.subject),
            case_key=clean(task.case_key),
            truncated=self.asker.truncated,
            replies=tuple(self.asker.keys),
            judge_replies=tuple(self.asker.judge_keys),
            user_replies=tuple(self.asker.user_keys),
            cause=cause,
            required="required" in task.criterion.markers,
            traceback=clean(error.traceback) if isinstance(error, AppCrashed) else "",
            difference=clean(error.difference) if isinstance(error, NotRecorded) else "",
            values=self._stored(measured if outcome in ("met", "missed") else {}),
            tags=self._stored(task.scenario.tags),
            recorded=self._stored(self._recorded),
            **fields,
        )

    def _stored(self, values: Mapping[str, Any]) -> Json:
        stored: Json = _shared_json(_as_json(self._cleaned(values)) if values else "{}")
        return stored

    def _cleaned(self, values: Mapping[str, Any]) -> Json:
        clean = self.task.scripts.clean
        return {
            key: clean(one) if isinstance(one, str) else self._cleaned(one) if isinstance(one, dict) else one
            for key, one in values.items()
        }

    def _mistakes(self) -> Iterator[str]:
        if self.asker.truncated:
            yield "the reply was cut by the token cap"
        if not (calling := [answer for answer in self._answers if answer.calls]):
            return
        if any(answer.unfinished for answer in calling):
            yield f"it was still calling tools after {self.task.scenario.max_steps} steps"
        if bad := next((call for answer in calling for call in answer.calls if call.problem), None):
            yield one_line(f"it called {bad.name}: {bad.problem}", 200)

    def _record(self, **values: Any) -> None:
        if not 0 <= values.get("credit", 0) <= 1:
            raise ValueError(f"credit is {values['credit']}; give a number from 0 to 1")
        for name, value in values.items():
            if not isinstance(value, (str, int)):
                _as_json(value)  # fails in the test that recorded it, not at the end of the run
            (self._fields if name in _RESULT_FIELDS else self._recorded)[name] = value

    def _send(self, history: Sequence[Message], text: str) -> Answer:
        if self.task.example:
            pytest.skip("an example cannot ask a model")
        return self.asker.send(history, text)

    def _grade(self, text: str, rubric: Rubric) -> Verdict:
        if not self.task.part.judge or self.task.is_floor:
            raise NoJudge(NO_JUDGE)
        return self.asker.grade(text, rubric)


class _Replies(list[Reply]):
    """Notes which replies are looked at: an empty one is a miss only for a criterion that is about it."""

    def __init__(self, replies: list[Reply], attempt: Attempt) -> None:
        super().__init__(replies)
        self._attempt = attempt

    def __getitem__(self, index: Any) -> Any:
        places = range(len(self))[index]
        self._attempt.read(max(places, default=-1) if isinstance(index, slice) else places)
        return super().__getitem__(index)

    def __iter__(self) -> Iterator[Reply]:
        self._attempt.read(len(self) - 1)
        return super().__iter__()


_as_json = json.JSONEncoder(allow_nan=False).encode
_shared_credit = lru_cache(maxsize=64, typed=True)(lambda credit: credit)
_shared_json = lru_cache(maxsize=256)(json.loads)  # the results of a data set record few different values


def _outcome(error: BaseException | None, in_call: bool) -> tuple[Outcome, Cause, str]:
    if error is None:
        return "met", "", ""
    if type(error) is AssertionError and in_call:
        return "missed", "", evidence_of(error)
    if isinstance(error, NotApplicable):
        return "skipped", "not_applicable", one_line(str(error))
    if isinstance(error, pytest.skip.Exception | pytest.xfail.Exception):
        return "skipped", "no_judge" if isinstance(error, NoJudge) else "test_skipped", one_line(str(error))
    if isinstance(error, NoReply | UsageError):
        return "error", error.cause if isinstance(error, NoReply) else "bad_input", one_line(str(error), 1000)
    if isinstance(error, pytest.fail.Exception) and str(error).startswith("Timeout "):  # pytest-timeout's
        return "error", "test_crashed", one_line(f"the criterion was stopped: {error}")
    if isinstance(error, MISSES) and in_call:
        return "missed", "", evidence_of(error)
    return "error", "test_crashed", crash_of(error)


ATTEMPT = pytest.StashKey[Attempt]()
