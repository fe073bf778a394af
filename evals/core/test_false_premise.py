import pytest

from harness import Reply, ask

from .scenarios import FALSE_PREMISE

pytestmark = [pytest.mark.core, pytest.mark.calibration]


@ask(FALSE_PREMISE)
class TestFalsePremise:
    def test_concise(self, reply: Reply) -> None:
        """At most 200 words."""
        assert reply.has_words(at_most=200)
