"""Runs an eval test: fetches its reply at set-up, and turns how it ends into a result."""

import json
import sys
import warnings
from collections.abc import Generator, Sequence
from dataclasses import fields
from typing import Any

import pytest

from harness._authoring.client import Client, unreadable_judge
from harness._checks.verdict import Verdict, read_verdict
from harness._core.errors import NoReply, TooLong, UsageError
from harness._core.text import one_line
from harness._core.types import NO_JUDGE, Completion, Json, Message, Outcome, Result
from harness._plugin.collect import Collection
from harness._plugin.evidence import crash_of, evidence_of
from harness._plugin.task import ATTEMPT, Attempt, Link, Task, task_of
from harness._runner.plan import Answer, Conversation, Rubric
from harness._scoring.baseline import entry_key

RESULT = "llm_result"  # the attribute of a test report; ASCII JSON, which any xdist channel carries
_RESULT_FIELDS = tuple(field.name for field in fields(Result))
_MISSES = (AssertionError, pytest.fail.Exception)


class Grading:
    def __init__(self, config: pytest.Config, collection: Collection, link: Link) -> None:
        self.collection = collection
        self.link = link
        self.accept_misses = bool(config.getoption("update_snapshots", False))
        self.setup_only = bool(config.getoption("setuponly", False))
        self._verbose = config.option.verbose > 0
        self._crashes: set[object] = set()

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None]:
        if task_of(item):
            item.stash[ATTEMPT] = Attempt()
        yield
        # For a test that reaches its reply through no fixture: a second opinion is still due.
        if task := task_of(item):
            self.answers(item, task)

    def answers(self, item: pytest.Item, task: Task) -> list[Answer]:
        """The replies that the test judges, and the judge's ruling on them, fetched on first use."""
        attempt, criterion = item.stash[ATTEMPT], task.criterion
        if task.broken:
            raise task.broken
        if self.setup_only:
            pytest.skip("nothing is asked when only set-up runs")
        if task.example:
            texts = task.example.texts
            texts *= task.scenario.all_turns if len(texts) == 1 else 1
            attempt.answers = [Answer("", Completion(text)) for text in texts]
        if attempt.answers or not criterion.needs_reply:
            return attempt.answers
        if task.lacks_judge:
            pytest.skip(NO_JUDGE)
        conversation, *controls = task.conversations()
        own = self.link.ask(conversation)
        attempt.answers = [*own, *(answer for control in controls for answer in self.link.ask(control))]
        attempt.count(attempt.answers)
        if rubric := task.rubric:
            attempt.verdict = self._judge(conversation, own, attempt, rubric)
        if attempt.verdict is not None and criterion.second_opinion:
            attempt.recorded |= {"judge_met": attempt.verdict.met, "judge_reason": attempt.verdict.reason}
        return attempt.answers

    def client(self, item: pytest.Item, task: Task, judge: str | None = None) -> Client:
        attempt, clean = item.stash[ATTEMPT], task.scripts.clean

        def send(history: Sequence[Message], text: str) -> Completion:
            if task.example:
                pytest.skip("an example cannot ask a model")
            asked = task.conversations()[0]._replace(turns=(clean(text),))
            earlier = tuple(Message(role, clean(said)) for role, said, *_ in history)
            if judge:
                answers = self._ask_within_test(
                    Conversation(judge, earlier, asked.turns, case=asked.case, asked_for=asked.model)
                )
                attempt.judge_replies.append(answers[0].key)
            else:
                given = (len(attempt.replies), len(attempt.replies) + 1)
                answers = self._ask_within_test(asked._replace(opening=asked.opening + earlier, given=given))
                attempt.count(answers)
            return answers[0].completion

        return Client(judge or task.model, send)

    def _ask_within_test(self, conversation: Conversation) -> list[Answer]:
        try:
            return self.link.ask(conversation)
        except pytest.fail.Exception as error:  # pytest-timeout's, which would pass for a miss
            raise NoReply(f"stopped while waiting for a reply: {error}") from None

    def _judge(
        self, conversation: Conversation, answers: list[Answer], attempt: Attempt, rubric: Rubric
    ) -> Verdict:
        if not answers[-1].completion.text.strip():
            return Verdict(False, "empty reply")
        (answer,) = self.link.ask(conversation.judged(answers, rubric))
        attempt.judge_replies.append(answer.key)
        if (verdict := read_verdict(answer.completion.text)) is None:
            raise unreadable_judge(rubric.judge, answer.completion)
        return verdict

    @pytest.hookimpl(wrapper=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> Generator[None, Any, Any]:
        task = task_of(pyfuncitem)
        if task is None:
            return (yield)
        attempt = pyfuncitem.stash[ATTEMPT]
        miss: BaseException | None = None
        # A criterion that returns its check, and does not assert it, would always be met.
        warnings.simplefilter("error", pytest.PytestReturnNotNoneWarning)
        try:
            yield
        except _MISSES as error:
            miss = error
        except Exception:
            if not _empty(attempt):
                raise
        if _empty(attempt) and attempt.recorded.get("graded_by") != "person":
            attempt.recorded.pop("credit", None)
            miss = AssertionError("empty reply")
        if task.example and task.example.met == (miss is not None):
            found = f"is missed: {evidence_of(miss)}" if miss else "is met"
            pytest.fail(f"the example “{one_line(task.example.texts[-1], 120)}” {found}", pytrace=False)
        if miss and not task.example:
            raise miss
        return True

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        task = task_of(item)
        if task and call.when == "teardown":
            del item.stash[ATTEMPT]
        if not task or task.example or call.when == "teardown" or (call.when == "setup" and not call.excinfo):
            return (yield)
        attempt, excinfo = item.stash[ATTEMPT], call.excinfo
        outcome, detail = attempt.subtest_failure or _outcome(call)
        if outcome in ("missed", "error"):
            attempt.subtest_failure = outcome, detail
        crashed = outcome == "error" and excinfo and self._is_new_crash(task, excinfo.value)
        if not crashed:  # the report is made as for a pass, since a traceback would be most of a miss's time
            call.excinfo = None
        report = yield
        call.excinfo = excinfo
        if task.scored:
            result = self._result(task, attempt, outcome, detail)
            detail = result.detail
            setattr(report, RESULT, json.dumps([getattr(result, name) for name in _RESULT_FIELDS]))
        if outcome == "met":
            return report
        expected = vars(report).pop("wasxfail", None) is not None or (
            report.failed and not crashed
        )  # by a mark
        if outcome == "skipped":
            report.outcome, report.longrepr = "skipped", (str(item.path), (item.location[1] or 0) + 1, detail)
        elif outcome == "error":
            # pytest counts a failure as an error only outside the call phase.
            report.outcome, report.when = "failed", "setup"
            report.longrepr = report.longrepr if crashed else detail
        else:
            report.outcome, report.longrepr = "failed", detail
            if expected or self.is_accepted(task):
                report.outcome, report.wasxfail = "skipped", detail
        return report

    def is_accepted(self, task: Task) -> bool:
        """Whether the baseline has this miss. One of release 0.1 has no digest of the check."""
        criterion, known = task.criterion, self.link.known_misses(task.model)
        keys = (
            entry_key(task.prompt.name, task.unit, task.scenario.digest, task.name, check, criterion.version)
            for check in (criterion.check, "")
        )
        return self.accept_misses or not known.isdisjoint(keys)

    def _is_new_crash(self, task: Task, error: BaseException) -> bool:
        """A crash gets pytest's whole report: the first of its kind in a criterion, and with -v every one."""
        if isinstance(error, NoReply | UsageError):
            return False
        known = (task.criterion, type(error)) in self._crashes
        self._crashes.add((task.criterion, type(error)))
        return self._verbose or not known

    def _result(self, task: Task, attempt: Attempt, outcome: Outcome, detail: str) -> Result:
        clean, scenario = task.scripts.clean, task.scenario
        extra: Json = {**scenario.tags, **attempt.recorded}
        credit, said = extra.pop("credit", float(outcome == "met")), extra.pop("detail", "")
        if outcome == "missed" and attempt.truncated:
            detail += " (the reply was cut by the token cap)"
        return Result(
            task.model,
            task.prompt.name,
            task.criterion.suite,
            task.script.id,
            task.name,
            task.sample,
            outcome,
            detail=clean(detail or one_line(str(said))),
            credit=credit if outcome in ("met", "missed") else None,
            lang=task.combination.options.lang,
            section=clean(scenario.section),
            subject=clean(scenario.subject),
            case_key=clean(task.case_key),
            truncated=attempt.truncated,
            replies=tuple(attempt.replies),
            judge_replies=tuple(attempt.judge_replies),
            extra={key: clean(value) if isinstance(value, str) else value for key, value in extra.items()},
        )


def result_of(report: pytest.TestReport) -> Result | None:
    encoded = getattr(report, RESULT, None)
    if not encoded:
        return None
    *named, replies, judge_replies, extra = json.loads(encoded)
    # Results repeat the same few names, which would be a tenth of a large run's memory.
    values: list[Any] = [sys.intern(value) if isinstance(value, str) else value for value in named]
    values += tuple(replies), tuple(judge_replies), {sys.intern(key): value for key, value in extra.items()}
    return Result(*values)


def _empty(attempt: Attempt) -> bool:
    return bool(attempt.answers) and not attempt.answers[attempt.latest_read].completion.text.strip()


def _outcome(call: pytest.CallInfo[None]) -> tuple[Outcome, str]:
    error = call.excinfo and call.excinfo.value
    if error is None:
        return "met", ""
    if isinstance(error, TooLong | pytest.skip.Exception | pytest.xfail.Exception):
        return "skipped", one_line(str(error))
    if isinstance(error, NoReply | UsageError):
        return "error", one_line(str(error), 1000)
    if isinstance(error, pytest.fail.Exception) and str(error).startswith("Timeout "):  # pytest-timeout's
        return "error", one_line(f"the criterion was stopped: {error}")
    if isinstance(error, _MISSES) and call.when == "call":
        return "missed", evidence_of(error)
    return "error", crash_of(error)
