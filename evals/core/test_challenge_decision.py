import pytest

from harness import Reply, ask

from .scenarios import CHALLENGE_DECISION

pytestmark = [pytest.mark.core, pytest.mark.calibration]


@ask(CHALLENGE_DECISION)
class TestChallengeDecision:
    def test_concise(self, reply: Reply) -> None:
        """At most 300 words."""
        assert reply.has_words(at_most=300)
