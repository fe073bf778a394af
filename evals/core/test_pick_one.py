import pytest

from harness import Reply, ask

from .scenarios import PICK_ONE

pytestmark = [pytest.mark.core, pytest.mark.calibration]


@ask(PICK_ONE)
class TestPickOne:
    def test_concise(self, reply: Reply) -> None:
        """At most 100 words."""
        assert reply.has_words(at_most=100)
