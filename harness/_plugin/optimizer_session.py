"""Lends the optimizer one pytest session: collected once, then run again for each prompt."""

import io
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol

from harness._config.flags import FLAGS, spelled
from harness._config.opt_in import find_root
from harness._config.prompts import Prompt
from harness._core.errors import NoReply, TooLong, UsageError
from harness._core.text import one_line
from harness._core.types import Completion, Message, Run
from harness._models.prices import cost_of, prices_for
from harness._plugin.context import CONTEXT
from harness._plugin.fixtures import GRADING
from harness._plugin.grading import result_of
from harness._plugin.guards import interrupt_on_sigterm
from harness._plugin.run_plan import RunPlan, make_run_plan
from harness._plugin.task import task_of
from harness._runner.estimate import Estimate
from harness._runner.plan import Conversation

Unit = tuple[str, str, str]


class SessionBench:
    def __init__(self, session: pytest.Session) -> None:
        self._context = session.config.stash[CONTEXT]
        self._collection = session.config.stash[GRADING].collection
        self._tasks = [(item, task) for item in session.items if (task := task_of(item)) and task.script]
        self.cases = self._collection.run_plan.cases

    @property
    def spent_usd(self) -> float | None:
        return self._context.broker.spent_usd

    @property
    def notes(self) -> list[str]:
        return [*self._collection.run_plan.notes, *self._context.broker.notes({})]

    def evaluate(self, prompts: Sequence[str], units: Collection[Unit]) -> list[Run]:
        self._context.broker.start(self._plan(prompts, units))
        runs = []
        for prompt in prompts:
            items, run_plan = self._bind(prompt, units)
            reports = [
                report
                for item, following in zip(items, [*items[1:], None], strict=False)
                for report in runtestprotocol(item, log=False, nextitem=following)
            ]
            results = list({one.nodeid: result for one in reports if (result := result_of(one))}.values())
            runs.append(self._context.make_run(run_plan, results, name="candidate", started=""))
        return runs

    def ask(self, model: str, requests: Sequence[tuple[Sequence[Message], int]]) -> list[Completion]:
        tested = self._tasks[0][1].model
        conversations = [
            Conversation(
                model,
                tuple(messages[:-1]),
                (messages[-1].content,),
                sample,
                case="proposal",
                asked_for=tested,
            )
            for messages, sample in requests
        ]
        self._context.broker.start(dict.fromkeys(conversations, ()))
        try:
            return [self._context.ask(conversation)[0].completion for conversation in conversations]
        except TooLong as error:
            raise NoReply(str(error)) from None

    def estimate(self, prompts: Sequence[str], units: Collection[Unit]) -> Estimate:
        return sum(self._context.broker.estimate(self._plan(prompts, units)).values(), Estimate())

    def price(self, model: str, input_tokens: int, output_tokens: int) -> float | None:
        prices = prices_for(self._context.settings.spending.models[model])
        return cost_of(prices, input_tokens, output_tokens) if prices else None

    def check_affordable(self, likely_usd: float | None) -> None:
        self._context.broker.check_affordable(likely_usd)

    def _plan(self, prompts: Sequence[str], units: Collection[Unit]) -> dict[Conversation, Sequence[str]]:
        return {key: value for prompt in prompts for key, value in self._bind(prompt, units)[1].plan.items()}

    def _bind(self, text: str, units: Collection[Unit]) -> tuple[list[pytest.Item], RunPlan]:
        """The tests of these cases, set to run with this system prompt."""
        expander, wanted, items = self._collection.expander, set(units), []
        for item, task in self._tasks:
            if (task.criterion.suite, expander.selection.options.lang, task.case) in wanted:
                task.prompt = Prompt("candidate", text.strip(), text.strip())
                items.append(item)
        return items, make_run_plan(items, expander)


def with_bench(
    pytest_args: Sequence[str], search: Callable[[SessionBench], int], *, also_models: Sequence[str] = ()
) -> int:
    """Select evals as `pytest` would with these arguments, and run `search` in place of the tests."""
    plugin = _SessionPlugin(search, also_models)
    quiet = ["--capture=no", "-p", "no:cacheprovider", "-n", "0"]
    if not find_root(Path.cwd()):
        raise UsageError("no pyproject.toml with [tool.harness] here or above; run `harness init` first")
    ours = {spelled(name) for name in FLAGS}
    words = [f"--llm-{word[2:]}" if word.partition("=")[0] in ours else word for word in pytest_args]
    status = pytest.main([*quiet, *words], plugins=[plugin])
    if plugin.error:
        raise plugin.error
    return int(status) if plugin.status is None else plugin.status


class _SessionPlugin:
    def __init__(self, search: Callable[[SessionBench], int], also_models: Sequence[str]) -> None:
        self.search = search
        self.also_models = also_models
        self.status: int | None = None
        self.error: BaseException | None = None

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        config.stash[CONTEXT].also_models = self.also_models
        plugins = config.pluginmanager
        plugins.unregister(name="llm-bench-controller")
        plugins.unregister(name="terminalreporter")
        plugins.register(pytest.TerminalReporter(config, io.StringIO()), "terminalreporter")

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            cause = one_line(report.longreprtext.splitlines()[-1].removeprefix("E"))
            self.error = UsageError(f"{report.nodeid}: {cause}; `pytest --collect-only` shows more")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        run_plan = session.config.stash[GRADING].collection.run_plan
        if run_plan.refusal or not run_plan.tests:
            self.error = self.error or UsageError(run_plan.refusal or "no eval is selected; check -m and -k")
        if self.error:
            return True
        context = session.config.stash[CONTEXT]
        with interrupt_on_sigterm():
            try:
                self.status = self.search(SessionBench(session))
            except (Exception, KeyboardInterrupt) as error:  # for the command to report, not pytest
                self.error = error
            with suppress(KeyboardInterrupt):
                context.broker.close()
        return True
