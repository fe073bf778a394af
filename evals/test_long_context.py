"""Can the model find a fact in long notes when no word of the question leads to it? After NoLiMa."""

from collections.abc import Iterator

import pytest

from harness import Options, Reply, Scenario, ask

from .haystack import grid

pytestmark = pytest.mark.long_context

LENGTHS = (1_000, 2_000, 4_000, 16_000)
DEPTHS = (0.1, 0.5, 0.9)


def needles(options: Options) -> Iterator[Scenario]:
    for length in sorted(set(options.lengths or LENGTHS)):
        yield from grid(length, DEPTHS)


@ask(needles)
def test_finds_fact(reply: Reply, scenario: Scenario) -> None:
    """Names the person whom the buried fact is about, and no other."""
    assert reply.mentions(scenario.data.answer)
    assert not reply.mentions(*scenario.data.others)
