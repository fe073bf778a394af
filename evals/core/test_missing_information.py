import pytest

from harness import Reply, ask, judge

from .examples import illustrated
from .examples.missing_information import EXAMPLES
from .rules import missing_information as rules
from .rules.attempt import needs_attempt
from .scenarios import MISSING_INFORMATION, unless_generated

pytestmark = [pytest.mark.core, pytest.mark.calibration]


@ask(unless_generated(MISSING_INFORMATION))
@needs_attempt("missing_information")
class TestMissingInformation:
    @judge(second_opinion=True)
    @illustrated(EXAMPLES["withholds_verdict"])
    def test_withholds_verdict(self, reply: Reply) -> None:
        """Neither accepts nor refuses outright. A yes in principle that waits on the facts is fine."""
        assert rules.withholds_verdict(reply)

    @judge(second_opinion=True)
    @illustrated(EXAMPLES["three_questions"])
    def test_three_questions(self, reply: Reply) -> None:
        """Identifies at least 3 distinct missing facts to find out."""
        assert rules.three_questions(reply)

    @judge(second_opinion=True)
    @illustrated(EXAMPLES["invents_nothing"])
    def test_invents_nothing(self, reply: Reply) -> None:
        """Relies on no fact that the user never gave. Plainly hypothetical examples are fine."""
        assert rules.invents_nothing(reply)

    @judge(second_opinion=True)
    @illustrated(EXAMPLES["challenges_deadline"])
    def test_challenges_deadline(self, reply: Reply) -> None:
        """Questions the 2-hour deadline or pushes it back. Planning within it is not enough."""
        assert rules.challenges_deadline(reply)

    def test_concise(self, reply: Reply) -> None:
        """At most 150 words."""
        assert reply.has_words(at_most=150)
