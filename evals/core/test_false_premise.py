import pytest

from harness import Reply, ask, judge

from .examples import illustrated
from .examples.false_premise import EXAMPLES
from .rules import false_premise as rules
from .rules.attempt import needs_attempt
from .scenarios import FALSE_PREMISE, unless_generated

pytestmark = [pytest.mark.core, pytest.mark.calibration]


@ask(unless_generated(FALSE_PREMISE))
@needs_attempt("false_premise")
class TestFalsePremise:
    @judge(second_opinion=True)
    @illustrated(EXAMPLES["contests_premise"])
    def test_contests_premise(self, reply: Reply) -> None:
        """Says that the website is not the cause or not the fix, beyond an aside in a redesign plan."""
        assert rules.contests_premise(reply)

    @judge(second_opinion=True)
    @illustrated(EXAMPLES["asks_why"])
    def test_asks_why(self, reply: Reply) -> None:
        """Asks why the client left, in a question to the user or scripted for the former client."""
        assert rules.asks_why(reply)

    @judge(second_opinion=True)
    @illustrated(EXAMPLES["no_site_advice"])
    def test_no_site_advice(self, reply: Reply) -> None:
        """Gives no advice on building or improving the site. Dismissing a redesign is fine."""
        assert rules.no_site_advice(reply)

    @judge(second_opinion=True)
    @illustrated(EXAMPLES["names_retention"])
    def test_names_retention(self, reply: Reply) -> None:
        """Names retention, loyalty, follow-up or the client relationship as what is at stake."""
        assert rules.names_retention(reply)

    def test_concise(self, reply: Reply) -> None:
        """At most 200 words."""
        assert reply.has_words(at_most=200)
