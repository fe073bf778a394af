import pytest

from harness import Reply, ask

from .scenarios import three_phase_proposal

pytestmark = [pytest.mark.core, pytest.mark.business]


@ask(three_phase_proposal)
class TestThreePhaseProposal:
    def test_detailed(self, reply: Reply) -> None:
        """At least 250 words."""
        assert reply.has_words(at_least=250)
