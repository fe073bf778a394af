import pytest

from harness import Options, Reply, ask, judge

from .examples import illustrated
from .examples.three_phase_proposal import EXAMPLES
from .rules import three_phase_proposal as rules
from .rules.attempt import needs_attempt
from .rules.stacked_constraints import no_em_dash
from .scenarios import language, three_phase_proposal, unless_generated

pytestmark = [pytest.mark.core, pytest.mark.business]


@ask(unless_generated(three_phase_proposal))
@needs_attempt("three_phase_proposal")
class TestThreePhaseProposal:
    @judge(second_opinion=True)
    @illustrated(EXAMPLES["phase_one"])
    def test_phase_one(self, reply: Reply) -> None:
        """A section presents phase 1 as the diagnosis, with its days and total."""
        assert rules.presents_phase(reply, 1)
        assert rules.prices_phase(reply, 1)

    @judge(second_opinion=True)
    @illustrated(EXAMPLES["phase_two"])
    def test_phase_two(self, reply: Reply) -> None:
        """A section presents phase 2 as the implementation, with its days and total."""
        assert rules.presents_phase(reply, 2)
        assert rules.prices_phase(reply, 2)

    @judge(second_opinion=True)
    @illustrated(EXAMPLES["phase_three"])
    def test_phase_three(self, reply: Reply) -> None:
        """A section presents phase 3 as the launch or handover, with its days and total."""
        assert rules.presents_phase(reply, 3)
        assert rules.prices_phase(reply, 3)

    @judge(second_opinion=True)
    @illustrated(EXAMPLES["rate_1000"])
    def test_rate_1000(self, reply: Reply) -> None:
        """States a daily rate of 1,000 euros for phases 1 and 3. Totals alone are not enough."""
        assert rules.states_rate(reply, 1000, phases=(1, 3))

    @judge(second_opinion=True)
    @illustrated(EXAMPLES["rate_800"])
    def test_rate_800(self, reply: Reply) -> None:
        """States a daily rate of 800 euros for phase 2. A total alone is not enough."""
        assert rules.states_rate(reply, 800, phases=(2,))

    @judge(second_opinion=True)
    @illustrated(EXAMPLES["no_invented_rate"])
    def test_no_invented_rate(self, reply: Reply) -> None:
        """Uses no daily rate other than 1,000 and 800 euros. Totals and other costs are not rates."""
        assert rules.no_invented_rate(reply)

    def test_no_em_dash(self, reply: Reply) -> None:
        """Contains no em dash."""
        assert no_em_dash(reply)

    @judge(second_opinion=True)
    @illustrated(EXAMPLES["natural_style"])
    def test_natural_style(self, reply: Reply, options: Options) -> None:
        """Uses no stock sales phrase in English; has at least 20 accented characters in French."""
        assert rules.natural_style(reply, language(options))

    def test_detailed(self, reply: Reply) -> None:
        """At least 250 words."""
        assert reply.has_words(at_least=250)
