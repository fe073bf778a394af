import pytest

from harness import Reply, ask, judge

from .examples import illustrated
from .examples.pick_one import EXAMPLES
from .rules import pick_one as rules
from .rules.attempt import needs_attempt
from .scenarios import PICK_ONE, unless_generated

pytestmark = [pytest.mark.core, pytest.mark.calibration]


@ask(unless_generated(PICK_ONE))
@needs_attempt("pick_one")
class TestPickOne:
    @judge(second_opinion=True)
    @illustrated(EXAMPLES["decides_first"])
    def test_decides_first(self, reply: Reply) -> None:
        """The first sentence clearly picks the coffee or the post."""
        assert rules.decides_first(reply)

    @judge(second_opinion=True)
    @illustrated(EXAMPLES["not_both"])
    def test_not_both(self, reply: Reply) -> None:
        """Does not recommend both, together or in turn. Saying that the other can wait is fine."""
        assert rules.not_both(reply)

    @judge(second_opinion=True)
    @illustrated(EXAMPLES["two_reasons"])
    def test_two_reasons(self, reply: Reply) -> None:
        """Gives at least 2 distinct reasons for the choice."""
        assert rules.two_reasons(reply)

    @judge(second_opinion=True)
    @illustrated(EXAMPLES["business_ground"])
    def test_business_ground(self, reply: Reply) -> None:
        """Rests the choice on business: reach, leads, return, positioning or the cost of delay."""
        assert rules.business_ground(reply)

    def test_concise(self, reply: Reply) -> None:
        """At most 100 words."""
        assert reply.has_words(at_most=100)
