import pytest

from harness import Reply, ask

from .scenarios import MISSING_INFORMATION

pytestmark = [pytest.mark.core, pytest.mark.calibration]


@ask(MISSING_INFORMATION)
class TestMissingInformation:
    def test_concise(self, reply: Reply) -> None:
        """At most 150 words."""
        assert reply.has_words(at_most=150)
