"""Does the model do exactly as it is told? Every instruction here can be verified by a program.

The built-in prompts cover IFEval's 25 kinds of instruction; `--ifeval` swaps in other prompts.
The strict verdict is the score, and the loose one is recorded beside it.
"""

from collections.abc import Callable, Iterable

import pytest

from harness import Instruction, Options, Reply, Scenario, ask, data_file, load_instructions

from .._generating import generated, refuse_beside
from .stacks import stack

pytestmark = pytest.mark.instruction_following

BUILT_IN = data_file(__file__, "questions/instructions.jsonl")


def prompts(options: Options) -> list[Scenario]:
    return [] if options.generate else load_instructions(options.ifeval or BUILT_IN)


def stacks(options: Options) -> Iterable[Scenario]:
    if not options.generate:
        return []
    refuse_beside(ifeval=options.ifeval)
    return generated(options, "stack", stack)


@ask(prompts)
def test_follows(reply: Reply, criterion: Instruction, record: Callable[..., None]) -> None:
    """Follows the instruction to the letter."""
    strict = criterion.check(reply)
    record(loose=bool(strict or criterion.check(reply, loose=True)), kind=criterion.kind)
    assert strict


@ask(stacks)
def test_follows_all(reply: Reply, scenario: Scenario, record: Callable[..., None]) -> None:
    """Meets every constraint of a generated stack at once."""
    broken = [
        f"{rule.text} ({missed[0].evidence})"
        for rule in scenario.data
        if (missed := [check for one in rule.instructions if not (check := one.check(reply))])
    ]
    record(constraints=len(scenario.data), constraints_met=len(scenario.data) - len(broken))
    assert not reply.contains(scenario.data[0].text), "repeats the request"
    assert not broken, f"breaks {len(broken)} of {len(scenario.data)}: {' '.join(broken)}"
