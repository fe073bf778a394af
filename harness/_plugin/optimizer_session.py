"""Gives the optimizer one pytest session: collected once, then run again for each prompt."""

import io
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path

import pytest

from harness._config.opt_in import find_root
from harness._config.prompts import Prompt
from harness._config.settings import project_flags
from harness._core.conversation import Conversation
from harness._core.errors import NoReply, NotApplicable, UsageError
from harness._core.flag import spelled
from harness._core.text import one_line
from harness._core.types import Completion, Message, Result, Run
from harness._plugin.chunks import grade
from harness._plugin.collect import COLLECTION
from harness._plugin.context import CONTEXT
from harness._plugin.grading import results_of
from harness._plugin.guards import interrupt_on_sigterm
from harness._plugin.items import plan_of, scored_tasks
from harness._protocols.prices import cost_of, prices_for
from harness._session.estimate import Estimate
from harness._session.plan import Plan
from harness._session.task import Task

Unit = tuple[str, str, str]


class SessionBench:
    def __init__(self, session: pytest.Session) -> None:
        self._context = session.config.stash[CONTEXT]
        self._collection = session.config.stash[COLLECTION]
        self._tasks = list(scored_tasks(session.items))
        if len({(task.model, task.prompt.name) for _, task in self._tasks}) > 1:
            raise UsageError(
                "a search is for one model and one prompt; choose one of the eval's `prompts` with -k"
            )
        self._results: list[Result] = []
        session.config.pluginmanager.register(self)
        self.cases = list(self._collection.run_plan.cases)

    @property
    def spent_usd(self) -> float | None:
        return self._context.session.spent_usd

    @property
    def notes(self) -> list[str]:
        return [*self._collection.run_plan.notes, *self._context.session.notes({})]

    def evaluate(self, prompts: Sequence[str], units: Collection[Unit]) -> list[Run]:
        self._start(self._plan(prompts, units))
        runs = []
        for prompt in prompts:
            tasks, self._results = self._bind(prompt, units), []
            items = [item for item, task in tasks if task.needs_item]
            for item, following in zip(items, [*items[1:], None], strict=False):
                item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
            results = list({(one.unit, one.criterion, one.sample): one for one in self._results}.values())
            results += [grade(task, self._context)[1] for _, task in tasks if not task.needs_item]
            run_plan = plan_of(tasks, self._collection.expander)
            runs.append(
                self._context.make_run(run_plan, results, name="candidate", started="", only_used=True)
            )
        return runs

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._results += results_of(report)

    def ask(self, model: str, requests: Sequence[tuple[Sequence[Message], int]]) -> list[Completion]:
        tested = self._tasks[0][1].model
        conversations = [
            Conversation(
                model,
                tuple(messages[:-1]),
                (messages[-1],),
                sample,
                case="proposal",
                asked_for=tested,
            )
            for messages, sample in requests
        ]
        self._start([(one, ()) for one in conversations])
        try:
            return [self._context.ask(conversation)[0].completion for conversation in conversations]
        except NotApplicable as error:
            raise NoReply(str(error)) from None

    def estimate(self, prompts: Sequence[str], units: Collection[Unit]) -> Estimate:
        return sum(self._context.session.estimate(self._plan(prompts, units)).values(), Estimate())

    def price(self, model: str, input_tokens: int, output_tokens: int) -> float | None:
        prices = prices_for(found.model) if (found := self._context.roster.models.get(model)) else None
        return cost_of(prices, input_tokens, output_tokens) if prices else None

    def check_affordable(self, likely_usd: float | None) -> None:
        self._context.session.check_affordable(likely_usd)

    def _start(self, plan: Plan) -> None:
        self._context.session.prepare(plan)
        self._context.session.fetch_ahead(plan)

    def _plan(self, prompts: Sequence[str], units: Collection[Unit]) -> Plan:
        plans = (plan_of(self._bind(prompt, units), self._collection.expander) for prompt in prompts)
        return [one for plan in plans for one in plan.asked]

    def _bind(self, text: str, units: Collection[Unit]) -> list[tuple[pytest.Item, Task]]:
        """The tasks of these cases, set to run with this system prompt."""
        wanted, prompt = set(units), Prompt("candidate", text.strip(), text.strip())
        tasks = [(item, task) for item, task in self._tasks if task.unit in wanted]
        for _, task in tasks:
            task.prompt = prompt
        return tasks


def with_bench(
    pytest_args: Sequence[str], search: Callable[[SessionBench], int], *, also_models: Sequence[str] = ()
) -> int:
    """Select evals as `pytest` would with these arguments, and run `search` in place of the tests."""
    plugin = _SessionPlugin(search, also_models)
    quiet = ["--capture=no", "-p", "no:cacheprovider", "-n", "0"]
    if not find_root(Path.cwd()):
        raise UsageError("no pyproject.toml with [tool.harness] here or above; run `harness init` first")
    ours = {spelled(name) for name in project_flags()}
    words = [f"--llm-{word[2:]}" if word.partition("=")[0] in ours else word for word in pytest_args]
    status = pytest.main([*quiet, *words], plugins=[plugin])
    if plugin.error:
        raise plugin.error
    return int(status) if plugin.status is None else plugin.status


class _Silent(pytest.TerminalReporter):  # type: ignore[misc]
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """A search runs each test many times, and the terminal would keep every report."""


class _SessionPlugin:
    def __init__(self, search: Callable[[SessionBench], int], also_models: Sequence[str]) -> None:
        self.search = search
        self.also_models = also_models
        self.status: int | None = None
        self.error: BaseException | None = None

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        config.stash[COLLECTION].with_floor = False
        plugins = config.pluginmanager
        plugins.unregister(name="llm-bench-controller")
        plugins.unregister(name="terminalreporter")
        plugins.register(_Silent(config, io.StringIO()), "terminalreporter")

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            cause = one_line(report.longreprtext.splitlines()[-1].removeprefix("E"))
            self.error = UsageError(f"{report.nodeid}: {cause}; `pytest --collect-only` shows more")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        run_plan = session.config.stash[COLLECTION].run_plan
        if run_plan.refusal or not run_plan.tests:
            self.error = self.error or UsageError(run_plan.refusal or "no eval is selected; check -m and -k")
        if self.error:
            return True
        context = session.config.stash[CONTEXT]
        with interrupt_on_sigterm():
            try:
                for name in self.also_models:
                    context.models.add_supporting_model(name, context.settings, live=True)
                self.status = self.search(SessionBench(session))
            except (Exception, KeyboardInterrupt) as error:  # for the command to report, not pytest
                self.error = error
            with suppress(KeyboardInterrupt):
                context.session.close()
        return True
