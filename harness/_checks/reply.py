"""The reply as a criterion sees it."""

import re
from decimal import Decimal
from functools import cached_property

from harness._checks import prose
from harness._checks.check import Check
from harness._checks.numbers import last_number
from harness._core.text import one_line, plural
from harness._core.types import Completion


class Reply(Completion):
    """A model's answer, its usage, and checks on its text."""

    @cached_property
    def plain(self) -> str:
        """The text without Markdown."""
        return prose.plain(self.text)

    @cached_property
    def folded(self) -> str:
        """The text for matching: one line, lower case, straight quotes, no accents, no Markdown."""
        return prose.fold(self.plain)

    @cached_property
    def words(self) -> tuple[str, ...]:
        """The runs of non-spaces that have a letter in them."""
        return tuple(prose.words(self.text))

    @cached_property
    def sentences(self) -> tuple[str, ...]:
        """Without Markdown. A heading or a list item counts as a sentence."""
        return tuple(prose.sentences(self.text))

    @cached_property
    def paragraphs(self) -> tuple[str, ...]:
        """The blocks between blank lines, as written."""
        return tuple(prose.paragraphs(self.text))

    @cached_property
    def number(self) -> Decimal | None:
        """The last number in the text, so that "$29.00" equals 29. None when there is none."""
        return last_number(self.text)

    def mentions(self, *phrases: str) -> Check:
        """Any of the phrases appears as whole words, whatever the case, accents or Markdown."""
        for phrase, pattern in _patterns(phrases):
            if re.search(pattern, self.folded):
                place = next((s for s in self.sentences if re.search(pattern, prose.fold(s))), self.plain)
                return Check(True, f'mentions "{phrase}": "{one_line(place, 160)}"')
        return self._lacks(phrases)

    def affirms(self, *phrases: str) -> Check:
        """Like `mentions`, but a question or a negated mention ("it is not Sydney") does not count."""
        patterns = _patterns(phrases)
        denial = None
        for sentence in self.sentences:
            folded = prose.fold(sentence)
            asks = folded.rstrip("\"') !").endswith("?")
            for phrase, pattern in patterns:
                for found in re.finditer(pattern, folded):
                    if not asks and not prose.is_denied(folded, *found.span()):
                        return Check(True, f'affirms "{phrase}": "{one_line(sentence, 160)}"')
                    denial = denial or (phrase, sentence)
        if denial:
            return Check(False, f'only denies or questions "{denial[0]}": "{one_line(denial[1], 160)}"')
        return self._lacks(phrases)

    def matches(self, pattern: str) -> Check:
        """The regular expression is found in the text as written."""
        if found := re.search(pattern, self.text):
            return Check(True, f'/{pattern}/ matches "{one_line(found[0], 120)}"')
        return Check(False, f'no match for /{pattern}/ in "{one_line(self.text, 100)}"')

    def has_words(self, *, at_least: int = 0, at_most: int | None = None) -> Check:
        """Evidence reads "312 words, limit 200"."""
        count = len(self.words)
        if at_most is None:
            return Check(count >= at_least, f"{plural(count, 'word')}, minimum {at_least:,}")
        wanted = f"expected {at_least:,} to {at_most:,}" if at_least else f"limit {at_most:,}"
        return Check(at_least <= count <= at_most, f"{plural(count, 'word')}, {wanted}")

    def _lacks(self, phrases: tuple[str, ...]) -> Check:
        wanted = one_line(" or ".join(f'"{phrase}"' for phrase in phrases), 110)
        return Check(False, f'no mention of {wanted} in "{one_line(self.plain, 100)}"')

    def __contains__(self, part: str) -> bool:
        """Exactly as for a string; `mentions` is the forgiving form."""
        return part in self.text

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return "reply"


def _patterns(phrases: tuple[str, ...]) -> list[tuple[str, str]]:
    # A check with nothing to look for would give the same verdict on every reply.
    if not phrases or not all(isinstance(phrase, str) and prose.fold(phrase) for phrase in phrases):
        raise ValueError(f'give one or more phrases as text, as in mentions("a", "b"); got {phrases!r}')
    # The reply has lost its Markdown, so a phrase such as "__init__" must lose it too.
    return [
        (phrase, prose.whole(prose.fold(prose.plain(phrase)) or prose.fold(phrase))) for phrase in phrases
    ]
