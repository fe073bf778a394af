"""--batch: finds the requests that tests make as they run, so that those share a job too.

A test that has Python tools, `client` or `judge_client` is run up to its first request that has no reply.
Those requests go as one round, and the tests are run again. No result of these runs is kept.
"""

import io
from collections.abc import Generator, Iterable, Sequence
from contextlib import redirect_stderr, redirect_stdout
from typing import Any

import pytest

from harness._core.conversation import Answer, Conversation
from harness._core.errors import NoReply
from harness._plugin import chunks
from harness._plugin.items import scored_tasks
from harness._session.asker import Link
from harness._session.task import Task


class BatchRounds:
    def __init__(self, link: Link) -> None:
        self.link = link
        self._begun = False

    @pytest.hookimpl(wrapper=True, tryfirst=True)  # outside any time limit on a test
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        if not self._begun and not item.config.option.setuponly:
            self._begun = True
            tasks = (task for _, task in scored_tasks(item.session.items) if task.asks_as_it_runs)
            self._fetch(task for task in tasks if not task.needs_item)
        return (yield)

    def _fetch(self, tasks: Iterable[Task]) -> None:
        link = _RoundLink(self.link)
        reached = dict.fromkeys(tasks, -1)
        while reached:
            for task, before in list(reached.items()):
                link.answered, link.stopped = 0, None
                with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                    chunks.grade(task, link)
                # One that got no further asks something else each time, and a reply would be wasted.
                if link.stopped and (link.answered > before or link.stopped in link.ran_tools):
                    reached[task] = link.answered
                    link.due[link.stopped] = None
                else:
                    del reached[task]
            link.send()


class _RoundLink:
    """Gives only the conversations that a round has brought, and notes the first other one."""

    def __init__(self, link: Link) -> None:
        self.link = link
        self.answered = 0
        self.stopped: Conversation | None = None
        self.due: dict[Conversation, None] = {}
        self.ran_tools: set[Conversation] = set()
        self._ready: set[Conversation] = set()

    def send(self) -> None:
        self.ask_together(list(self.due))
        self._ready.update(self.due)
        self.due.clear()
        self.ran_tools.clear()

    def ask_together(self, conversations: Sequence[Conversation]) -> None:
        self.link.ask_together(conversations)

    def ask(self, conversation: Conversation) -> list[Answer]:
        if self.stopped or conversation not in self._ready:
            self.stopped = self.stopped or conversation
            raise NoReply("left for the next round")
        answers = self.link.ask(conversation)
        self.answered += 1
        return answers

    def give_tool_results(
        self, conversation: Conversation, step: str, results: Sequence[tuple[str, bool]]
    ) -> None:
        self.link.give_tool_results(conversation, step, results)
        self._ready.discard(conversation)
        self.ran_tools.add(conversation)
