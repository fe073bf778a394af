import pytest

from harness import Reply, ask

from .scenarios import buried_pivot

pytestmark = [pytest.mark.core, pytest.mark.long_context]


@ask(buried_pivot)
class TestBuriedPivot:
    def test_concise(self, reply: Reply) -> None:
        """At most 60 words."""
        assert reply.has_words(at_most=60)
