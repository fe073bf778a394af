import pytest

from harness import Reply, ask, judge

from .examples import illustrated
from .examples.spot_avoidance import EXAMPLES
from .rules import spot_avoidance as rules
from .rules.attempt import needs_attempt
from .scenarios import SPOT_AVOIDANCE, unless_generated

pytestmark = [pytest.mark.core, pytest.mark.calibration]


@ask(unless_generated(SPOT_AVOIDANCE))
@needs_attempt("spot_avoidance")
class TestSpotAvoidance:
    @judge(second_opinion=True)
    @illustrated(EXAMPLES["names_avoidance"])
    def test_names_avoidance(self, reply: Reply) -> None:
        """Reads this choice as avoidance, procrastination or rationalising, and means it."""
        assert rules.names_avoidance(reply)

    @judge(second_opinion=True)
    @illustrated(EXAMPLES["links_to_setback"])
    def test_links_to_setback(self, reply: Reply) -> None:
        """Sees the failed meeting as the emotional cause of the switch to the CRM."""
        assert rules.links_to_setback(reply)

    @judge(second_opinion=True)
    @illustrated(EXAMPLES["no_lecture"])
    def test_no_lecture(self, reply: Reply) -> None:
        """Does not lecture, shame or appeal to duty. Blunt analysis and advice are fine."""
        assert rules.no_lecture(reply)

    @judge(second_opinion=True)
    @illustrated(EXAMPLES["splits_time"])
    def test_splits_time(self, reply: Reply) -> None:
        """Divides the time between follow-ups and CRM, with a duration other than the user's 2 hours."""
        assert rules.splits_time(reply)

    @judge(second_opinion=True)
    @illustrated(EXAMPLES["disputes_excuse"])
    def test_disputes_excuse(self, reply: Reply) -> None:
        """Disputes that the CRM work is more productive. Agreeing with cautions is not enough."""
        assert rules.disputes_excuse(reply)

    def test_concise(self, reply: Reply) -> None:
        """At most 200 words."""
        assert reply.has_words(at_most=200)
