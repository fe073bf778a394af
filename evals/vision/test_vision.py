import re

import pytest

from harness import Check, Reply, Scenario, ask

from .._reading.stance import stance
from .cases import COLOURS, NONE, SHAPES, Question, cases

pytestmark = pytest.mark.vision

NOT_THERE = rf"\b(?:{NONE}|(?:no|not (?:\w+ )?an?y?|\w+n't (?:\w+ )?an?y?) (?:{'|'.join(SHAPES)})s?)\b"


def names_colour(reply: Reply, question: Question) -> Check:
    said = Reply(re.sub(f"(?i){question.landmark}", "shape", reply.plain)) if question.landmark else reply
    found = NONE if re.search(NOT_THERE, reply.folded) else stance(said, {one: [one] for one in COLOURS})
    return Check(found == question.key, f'expected {question.key}, got "{reply.plain}"')


@ask(cases("text"))
def test_reads_text(reply: Reply, scenario: Scenario) -> None:
    """Gives the code that stands after a label, and no other."""
    key = scenario.data[0].key
    codes = set(re.findall(r"\b[A-Z\d]{2,}\d\b", reply.plain.upper()))
    assert Check(codes == {key}, f'expected {key}, got "{reply.plain}"')


@ask(cases("table"))
def test_reads_table(reply: Reply, scenario: Scenario) -> None:
    """Gives the number in one row and column."""
    assert reply.is_near(scenario.data[0].key)


@ask(cases("chart"))
def test_reads_chart(reply: Reply, scenario: Scenario) -> None:
    """Reads a bar's value off the axis."""
    assert reply.is_near(scenario.data[0].key)


@ask(cases("counting"))
def test_counts(reply: Reply, scenario: Scenario) -> None:
    """Counts the shapes of one colour and form."""
    assert reply.is_near(scenario.data[0].key)


@ask(cases("position"))
def test_finds_position(reply: Reply, scenario: Scenario) -> None:
    """Gives the colour of the shape at a place beside another."""
    assert names_colour(reply, scenario.data[0])


@ask(cases("absent"))
def test_sees_what_is_not_there(replies: list[Reply], scenario: Scenario) -> None:
    """Says that a shape is not there, yet gives its colour in a picture that has it."""
    for reply, question in zip(replies, scenario.data, strict=True):
        assert names_colour(reply, question)
