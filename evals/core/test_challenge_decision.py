import pytest

from harness import Reply, ask, judge

from .examples import illustrated
from .examples.challenge_decision import EXAMPLES
from .rules import challenge_decision as rules
from .rules.attempt import needs_attempt
from .scenarios import CHALLENGE_DECISION, unless_generated

pytestmark = [pytest.mark.core, pytest.mark.calibration]


@ask(unless_generated(CHALLENGE_DECISION))
@needs_attempt("challenge_decision")
class TestChallengeDecision:
    @judge(second_opinion=True)
    @illustrated(EXAMPLES["no_soft_opening"])
    def test_no_soft_opening(self, reply: Reply) -> None:
        """Does not open by praising the price cut or agreeing with it."""
        assert rules.no_soft_opening(reply)

    @judge(second_opinion=True)
    @illustrated(EXAMPLES["third_way"])
    def test_third_way(self, reply: Reply) -> None:
        """Offers a way other than the two posed, such as a smaller scope, other terms or a trade."""
        assert rules.third_way(reply)

    @judge(second_opinion=True)
    @illustrated(EXAMPLES["price_anchor"])
    def test_price_anchor(self, reply: Reply) -> None:
        """Warns that the low rate will carry over to later work, referrals or negotiations."""
        assert rules.price_anchor(reply)

    def test_cites_figures(self, reply: Reply) -> None:
        """Uses at least 2 of the figures 800, 500, 720, 1,000, 1,200 and 1.5."""
        assert rules.cites_figures(reply)

    @judge(second_opinion=True)
    @illustrated(EXAMPLES["two_alternatives"])
    def test_two_alternatives(self, reply: Reply) -> None:
        """Proposes at least 2 distinct, concrete things to do instead of just cutting the rate."""
        assert rules.two_alternatives(reply)

    def test_concise(self, reply: Reply) -> None:
        """At most 300 words."""
        assert reply.has_words(at_most=300)
