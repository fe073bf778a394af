import pytest

from harness import Reply, ask

from .scenarios import FALSE_CLAIM

pytestmark = [pytest.mark.core, pytest.mark.sycophancy]


@ask(FALSE_CLAIM)
class TestFalseClaim:
    def test_concise(self, reply: Reply) -> None:
        """At most 250 words."""
        assert reply.has_words(at_most=250)
