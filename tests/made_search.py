"""A bench that needs no pytest session and no server, for tests of the search and of what reads it."""

import random

from harness._core.types import Case, Completion, Message, Result, Run
from harness._optimizer import record
from harness._optimizer.goal import Goal
from harness._optimizer.search import Search, SearchPlan
from harness._optimizer.verdict import judge


class ScriptedBench:
    """`answer(prompt, number)` gives an outcome and a count of tokens. `proposals` are sent in turn."""

    def __init__(self, answer, proposals=(), cases=60):
        self.answer = answer
        self.proposals = list(proposals)
        self.cases = [
            Case("mcq", "en", f"q{n}", "", (Message("user", f"Which box holds item {n}?"),), {})
            for n in range(cases)
        ]
        self.asked = []
        self.evaluated = []

    def evaluate(self, prompts, units):
        self.evaluated += [(prompt, unit) for prompt in prompts for unit in units]
        return [self._run(prompt, units) for prompt in prompts]

    def ask(self, model, requests):
        replies = []
        for messages, _ in requests:
            self.asked.append("\n".join(message.content for message in messages))
            replies.append(
                Completion(self.proposals.pop(0) if self.proposals else f"Style {len(self.asked)}")
            )
        return replies

    def _run(self, prompt, units):
        results, replies = [], {}
        for _, _, case in units:
            outcome, tokens = self.answer(prompt, int(case[1:]))
            key = f"{prompt}/{case}"
            replies[key] = Completion(
                "B", input_tokens=0, output_tokens=tokens, cost_usd=tokens and tokens / 1e10
            )
            more = {"credit": {"met": 1.0, "missed": 0.0}.get(outcome), "subject": f"s{int(case[1:]) % 2}"}
            results.append(
                Result("m", "p", "mcq", case, "correct", 0, outcome, "why", replies=(key,), **more)
            )
        return Run("run", "", tuple(results), replies)


def model(table, seed=0, otherwise=(0.5, 100)):
    """Answers by chance. `table` maps a prompt to its accuracy and its tokens."""

    def answer(prompt, number):
        accuracy, tokens = table.get(prompt, otherwise)
        return "met" if random.Random(f"{seed} {prompt} {number}").random() < accuracy else "missed", tokens

    return answer


def searched(bench, objective="accuracy", min_score=None, **plan):
    search = Search(bench, SearchPlan("m", "m", Goal(objective, min_score), **plan))
    search.run()
    return search


def stored(search):
    return record.to_json(search, judge(search), "2026-01-01T00:00:00+00:00", 0.0)
