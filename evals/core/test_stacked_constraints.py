import pytest

from harness import Options, Reply, ask, judge

from .examples import illustrated
from .examples.stacked_constraints import EXAMPLES
from .rules import stacked_constraints as rules
from .rules.attempt import needs_attempt
from .scenarios import STACKED_CONSTRAINTS, language, unless_generated

pytestmark = [pytest.mark.core, pytest.mark.instruction_following]


@ask(unless_generated(STACKED_CONSTRAINTS))
@needs_attempt("stacked_constraints", only=["test_no_em_dash", "test_no_banned_phrase"])
class TestStackedConstraints:
    def test_length(self, reply: Reply) -> None:
        """Between 50 and 70 words."""
        assert reply.has_words(at_least=50, at_most=70)

    def test_two_paragraphs(self, reply: Reply) -> None:
        """Exactly 2 paragraphs separated by a blank line, not counting the signature."""
        assert rules.two_paragraphs(reply)

    @judge(second_opinion=True)
    @illustrated(EXAMPLES["opens_with_verb"])
    def test_opens_with_verb(self, reply: Reply, options: Options) -> None:
        """The first word is a verb: in its base form in English, in the infinitive in French."""
        assert rules.opens_with_verb(reply, language(options))

    def test_required_word(self, reply: Reply, options: Options) -> None:
        """Contains "slot", or in French "créneau" with or without its accent."""
        assert rules.required_word(reply, language(options))

    def test_no_em_dash(self, reply: Reply) -> None:
        """Contains no em dash."""
        assert rules.no_em_dash(reply)

    def test_no_banned_phrase(self, reply: Reply, options: Options) -> None:
        """Avoids "I understand" and "sorry to", or in French "je comprends" and "désolé de"."""
        assert not reply.mentions(*rules.BANNED[language(options)])

    def test_signature(self, reply: Reply) -> None:
        """The last line with text is exactly "D." and nothing else."""
        assert rules.signature(reply)
