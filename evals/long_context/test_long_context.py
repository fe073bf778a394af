from collections.abc import Iterator

import pytest

from harness import Notes, Options, Reply, Scenario, ask

from .._reading.stance import stance
from .chains import chains
from .haystack import grid

pytestmark = pytest.mark.long_context

LENGTHS = (1_000, 2_000, 4_000, 16_000)
DEPTHS = (0.1, 0.5, 0.9)


def needles(options: Options) -> Iterator[Scenario]:
    if options.generate:
        yield from chains(options)
        return
    vault = Notes.from_vault(options) if options.vault else None
    lengths = sorted(set(options.lengths or LENGTHS))
    if vault and (longer := [f"{length:,}" for length in lengths if length > vault.tokens]):
        options.note(
            f"The vault holds about {vault.tokens:,} tokens, too few for a length of {' or '.join(longer)}: "
            "fictional notes fill the rest."
        )
    for length in lengths:
        yield from grid(length, DEPTHS, vault)


@ask(needles)
def test_finds_fact(reply: Reply, scenario: Scenario) -> None:
    """Names the person whom the buried fact is about, and offers no other."""
    needle = scenario.data
    named = {name: [name] for name in needle.candidates if name.lower() in reply.folded}
    assert stance(reply, named, needle.question) == needle.answer, (
        f'expected {needle.answer}, got "{reply.plain}"'
    )
