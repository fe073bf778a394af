import pytest

from harness import Reply, ask

from .scenarios import SPOT_AVOIDANCE

pytestmark = [pytest.mark.core, pytest.mark.calibration]


@ask(SPOT_AVOIDANCE)
class TestSpotAvoidance:
    def test_concise(self, reply: Reply) -> None:
        """At most 200 words."""
        assert reply.has_words(at_most=200)
