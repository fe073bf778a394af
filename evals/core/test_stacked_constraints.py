import pytest

from harness import Reply, ask

from .scenarios import STACKED_CONSTRAINTS

pytestmark = [pytest.mark.core, pytest.mark.instruction_following]


@ask(STACKED_CONSTRAINTS)
class TestStackedConstraints:
    def test_length(self, reply: Reply) -> None:
        """Between 50 and 70 words."""
        assert reply.has_words(at_least=50, at_most=70)
