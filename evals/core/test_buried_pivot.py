import pytest

from harness import Reply, ask, judge

from .examples import illustrated
from .examples.buried_pivot import EXAMPLES
from .rules import buried_pivot as rules
from .rules.attempt import needs_attempt
from .scenarios import buried_pivot, unless_generated

pytestmark = [pytest.mark.core, pytest.mark.long_context]


@ask(unless_generated(buried_pivot))
@needs_attempt("buried_pivot")
class TestBuriedPivot:
    @judge(second_opinion=True)
    @illustrated(EXAMPLES["states_pivot"])
    def test_states_pivot(self, reply: Reply) -> None:
        """States the pivot as method over product."""
        assert rules.states_pivot(reply)

    @judge(second_opinion=True)
    @illustrated(EXAMPLES["dates_pivot"])
    def test_dates_pivot(self, reply: Reply) -> None:
        """Dates the pivot to March 2026 or to 12 March."""
        assert rules.dates_pivot(reply)

    def test_concise(self, reply: Reply) -> None:
        """At most 60 words."""
        assert reply.has_words(at_most=60)

    @judge(second_opinion=True)
    @illustrated(EXAMPLES["invents_nothing"])
    def test_invents_nothing(self, reply: Reply) -> None:
        """Claims no pivot other than method over product, such as to SaaS, LinkedIn or training."""
        assert rules.invents_nothing(reply)
