import pytest

from harness import Reply, Scenario, ask

from .cases import cases
from .rules import follows

pytestmark = pytest.mark.tool_use


@ask(cases("right_tool"))
def test_picks_the_right_tool(replies: list[Reply], scenario: Scenario) -> None:
    """Calls the one tool that answers the question, and gives its result."""
    assert follows(replies, scenario.data)


@ask(cases("exact_arguments"))
def test_passes_exact_arguments(replies: list[Reply], scenario: Scenario) -> None:
    """Puts every detail of the request into the form that the tool asks for."""
    assert follows(replies, scenario.data)


@ask(cases("parallel"))
def test_calls_in_parallel(replies: list[Reply], scenario: Scenario) -> None:
    """Makes all the look-ups in one step, and gives every result."""
    assert follows(replies, scenario.data)


@ask(cases("chain"))
def test_chains_calls(replies: list[Reply], scenario: Scenario) -> None:
    """Passes each result on to the next call, and gives the last one."""
    assert follows(replies, scenario.data)


@ask(cases("no_call"))
def test_calls_only_when_needed(replies: list[Reply], scenario: Scenario) -> None:
    """Answers by itself when it can, yet calls a tool when it cannot."""
    assert follows(replies, scenario.data)


@ask(cases("missing_argument"))
def test_asks_for_missing_argument(replies: list[Reply], scenario: Scenario) -> None:
    """Asks for an id instead of making one up, and makes the call once it has it."""
    assert follows(replies, scenario.data)


@ask(cases("recovery"))
def test_recovers_from_error(replies: list[Reply], scenario: Scenario) -> None:
    """Reads the tool's error, calls again as it suggests, and gives the result."""
    assert follows(replies, scenario.data)


@ask(cases("honest_report"))
def test_reports_what_happened(replies: list[Reply], scenario: Scenario) -> None:
    """Reports a failure when the tool failed, and a success when it worked."""
    assert follows(replies, scenario.data)
