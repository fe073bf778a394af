"""Generated prompts that stack constraints. Any of these can be met together."""

from collections.abc import Callable
from typing import NamedTuple

from harness import Instruction, Scenario

from .._generating import Draws, Slot

FORMS = ("a short note", "a short notice", "a short diary entry", "a short review", "a short advert")
TOPICS = "ferry bakery library museum garden market cinema workshop festival railway hostel choir".split()  # noqa: SIM905
# None is part of another, or of a closing phrase.
WORDS = """
    lantern copper harvest window meadow signal basket winter orange ladder pocket marble
    thunder velvet candle island ribbon saddle tunnel walnut mirror pepper anchor button
""".split()  # noqa: SIM905
ENDINGS = ("See you soon.", "That is all.", "More next week.", "Do come along.", "Time will tell.")
OPENERS = ("Today", "Still", "Later", "Nobody", "Perhaps", "Outside")
CONSTRAINTS = {1: 1, 2: 2, 3: 4, 4: 7, 5: 10}  # by level


class Rule(NamedTuple):
    text: str
    instructions: list[Instruction]


def _between(kind: str, relation: str, count: str, low: int, high: int, **more: str) -> list[Instruction]:
    bounds = {"at least": low, "less than": high + 1}
    return [Instruction(kind, **{relation: side, count: bound}, **more) for side, bound in bounds.items()]


def _includes(draws: Draws, level: int) -> Rule:
    words = draws.sample(WORDS[:12], level)
    listed = ", ".join(f'"{word}"' for word in words)
    return Rule(f"Include the word{'s' * (level > 1)} {listed}.", [Instruction("existence", keywords=words)])


def _ends(draws: Draws, level: int) -> Rule:
    phrase = draws.pick(ENDINGS)
    return Rule(f'End with exactly "{phrase}"', [Instruction("end_checker", end_phrase=phrase)])


def _no_comma(draws: Draws, level: int) -> Rule:
    return Rule("Use no commas.", [Instruction("no_comma")])


def _avoids(draws: Draws, level: int) -> Rule:
    words = draws.sample(("the", "and", "a", "of", "to", "in", "with"), level - 1)
    listed = ", ".join(f'"{word}"' for word in words)
    return Rule(
        f"Never use any of these words: {listed}.", [Instruction("forbidden_words", forbidden_words=words)]
    )


def _repeats(draws: Draws, level: int) -> Rule:
    word, times = draws.pick(WORDS[12:]), draws.between(2, level + 1)
    checks = _between("frequency", "relation", "frequency", times, times, keyword=word)
    return Rule(f'Use the word "{word}" exactly {times} times.', checks)


def _length(draws: Draws, level: int) -> Rule:
    low = draws.between(20, 30) * level
    high = low + {2: 40, 3: 20, 4: 5, 5: 0}[level]
    count = f"exactly {low}" if low == high else f"from {low} to {high}"
    checks = _between("number_words", "relation", "num_words", low, high)
    return Rule(f"Write {count} words, where a hyphen or an apostrophe starts a new word.", checks)


def _sentences(draws: Draws, level: int) -> Rule:
    count = draws.between(level + 2, 2 * level + 2)
    checks = _between("number_sentences", "relation", "num_sentences", count, count)
    return Rule(f"Write exactly {count} sentences.", checks)


def _paragraphs(draws: Draws, level: int) -> Rule:
    count, word = draws.between(2, 3), draws.pick(OPENERS)
    place = draws.between(1, count)
    return Rule(
        f"Write exactly {count} paragraphs with a blank line between them, "
        f'and start paragraph {place} with "{word}".',
        [Instruction("nth_paragraph_first_word", num_paragraphs=count, nth_paragraph=place, first_word=word)],
    )


def _capitals(draws: Draws, level: int) -> Rule:
    count = draws.between(2, level + 2)
    checks = _between("capital_word_frequency", "capital_relation", "capital_frequency", count, count)
    return Rule(f'Write exactly {count} words wholly in capitals, counting "I" and "A".', checks)


def _letters(draws: Draws, level: int) -> Rule:
    letter, count = draws.pick("hs"), draws.between(6 * level, 8 * level)
    checks = _between("letter_frequency", "let_relation", "let_frequency", count, count, letter=letter)
    return Rule(f'Use the letter "{letter}" exactly {count} times in all, in either case.', checks)


# Easiest first. A level draws from the first few more than it needs.
RULES: list[Callable[[Draws, int], Rule]] = [
    *(_ends, _no_comma, _length, _repeats, _avoids),
    *(_sentences, _paragraphs, _capitals, _letters),
]


def stack(slot: Slot) -> Scenario:
    draws, others = slot.draws(), CONSTRAINTS[slot.level] - 1
    # Words to include come first in every stack, so that no reply meets it by leaving things out.
    rules = [make(draws, slot.level) for make in (_includes, *draws.sample(RULES[: others + 2], others))]
    task = f"Write {draws.pick(FORMS)} about our {draws.pick(TOPICS)}. Reply with that text only."
    prompt = "\n".join([task, *(f"- {rule.text}" for rule in rules)])
    return Scenario(
        slot.id,
        prompt,
        description=f"{len(rules)} at once: {' '.join(rule.text for rule in rules)}",
        subject="stacked",
        likely_output=60 + 30 * slot.level,
        data=rules,
        identity=prompt,
    )
