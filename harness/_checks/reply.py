"""The reply as a criterion sees it, with the checks on its text."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property, partial
from itertools import accumulate
from typing import Any

from harness._checks.check import CHECKS, Check, check
from harness._checks.final_number import expected_number, final_number
from harness._checks.json_schema import schema_checker
from harness._checks.structured import has_values, parse_json, was_called
from harness._core.errors import UsageError
from harness._core.parts import Call
from harness._core.text import one_line, plural, suggest
from harness._core.types import Completion
from harness._text import prose
from harness._text.negation import is_denied
from harness._text.numbers import last_number

Number = int | float | Decimal | str
Texts = Number | Sequence[Number]
# Models write these where a keyboard has the plain sign, and a reader sees no difference.
_AS_TYPED = str.maketrans("’‘“”‐‑\xa0\u2009\u202f", "''\"\"--   ")


def _near(number: Number, within: Number = 0) -> tuple[Decimal, Decimal]:
    wanted, margin = expected_number(number), expected_number(within)
    if margin < 0 or "%" in str(within):
        raise UsageError(f"within is {within}; give the largest allowed difference, as in 0.01")
    return wanted, margin


def _compiled(*patterns: str) -> list[re.Pattern[str]]:
    try:
        return [re.compile(pattern) for pattern in patterns]
    except re.error as error:
        raise UsageError(f"not a regular expression ({error}); escape it with \\") from None


def _json_wanted(typed: Any) -> Any:
    wanted = {"yes": True, "no": False}.get(typed, typed) if isinstance(typed, str) else typed
    if not isinstance(wanted, bool | Mapping | list):
        raise UsageError("`json` must be true, or the values to find, as in {status: shipped}")
    return wanted


@dataclass(frozen=True, kw_only=True, repr=False)
class Reply(Completion):
    """A model's answer and its usage. Every registered check is a method."""

    calls: tuple[Call, ...] = field(default=(), hash=False)  # every tool call of the turn
    calls_seen: bool = True
    data: Mapping[str, Any] = field(default_factory=dict, hash=False)  # what an application gave besides text
    question: str = ""  # the user's message that it answers
    previous: "Reply | None" = field(default=None, compare=False)  # the reply to the turn before
    # By key, the checks that measured something or gave partial credit. The test's result keeps those.
    findings: dict[str, Check] = field(default_factory=dict, compare=False)

    @property
    def turns(self) -> list["Reply"]:
        """The conversation's replies so far, this one last."""
        found = [self]
        while earlier := found[-1].previous:
            found.append(earlier)
        return found[::-1]

    @property
    def conversation(self) -> "Reply":
        """This reply, with the tool calls of all the turns so far."""
        return replace(
            self,
            calls=tuple(call for one in self.turns for call in one.calls),
            calls_seen=all(one.calls_seen for one in self.turns),
        )

    @property
    def known_calls(self) -> tuple[Call, ...]:
        """`calls`, for a check. Where they could not be seen, having none proves nothing."""
        if not self.calls_seen:
            raise UsageError(
                "the application's model calls are not seen, so its tool calls are unknown; "
                "run it as a function or a command, or have it return them and check reply.data"
            )
        return self.calls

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

    @check(kind="sentences")
    def equals(self, *texts: Texts) -> Check:
        """Is one of these texts, apart from case, outer space, Markdown and a final full stop."""
        wanted, own = as_texts("equals", texts), (bare(self.text), bare(self.text, numbered=False))
        if same := [text for text in wanted if bare(text) in own]:
            return Check(True, f"equals {_any_of(same[:1])}")
        return Check(False, f'is "{one_line(self.text, 100)}", expected {_any_of(wanted)}')

    @check
    def contains(self, *texts: Texts) -> Check:
        """Has one of these texts, even inside a word, whatever the case."""
        wanted, own = as_texts("contains", texts), _caseless(self.text)
        if found := [text for text in wanted if _caseless(text) in own]:
            return Check(True, f"contains {_any_of(found[:1])}")
        return Check(False, f'no {_any_of(wanted)} in "{one_line(self.text, 100)}"')

    @check(options={})
    def answers(self, *answers: Texts, question: str = "") -> Check:
        """Gives one of these short answers, in any wording that the rules know.

        A denial, or a list of guesses, does not count. Nor do words that only repeat the question.
        """
        from harness._checks.answers import find_answer

        wanted = as_texts("answers", answers)
        found = find_answer(self.sentences, wanted, question or self.question)
        if found is None:
            return Check(False, f'does not give {_any_of(wanted)}: "{one_line(self.plain, 100)}"')
        said = f'{_any_of([found.answer])}: "{one_line(found.sentence, 140)}"'
        return Check(not found.flaw, f"{found.flaw or 'gives'} {said}")

    @check(key="number", kind="quantity", options={"within": "The tolerance of `number`"}, validate=_near)
    def is_near(self, number: Number, within: Number = 0) -> Check:
        """Gives this number as its final answer."""
        wanted, margin = _near(number, within)
        aim = f"expected {one_line(str(number), 40)}" + (f" within {within}" if margin else "")
        found = final_number(self.text, self.question)
        if found is None or found.value is None:
            place = one_line(found.place if found else self.text, 120)
            return Check(False, f'no single number as the answer, {aim}: "{place}"')
        if isinstance(number, float) and not number.is_integer():
            margin += abs(wanted).scaleb(-15)  # 0.1 + 0.2 stands for 0.3
        near = found.value == wanted or wanted - margin <= found.value <= wanted + margin
        return Check(near, f'gives {one_line(f"{found.value:f}", 30)}, {aim}: "{one_line(found.place, 120)}"')

    def json(self) -> Any:
        """The reply's JSON value, fenced or not. If it has none, the criterion is missed."""
        try:
            return parse_json(self.text)
        except ValueError as error:
            raise AssertionError(str(error)) from None

    def has_json(self, values: Any = None) -> Check:
        """The reply is JSON, with at least these values. An expected "42" also matches 42."""
        found = has_values(self.text, values)
        if found.measured:
            self.findings["json"] = found
        return found

    @check(key="json", validate=_json_wanted)
    def _json(self, values: Any) -> Check:
        """Is JSON; given a mapping, has at least these values. `false` asks for a reply that is not JSON."""
        if not isinstance(wanted := _json_wanted(values), bool):
            return self.has_json(wanted)
        found = self.has_json()
        return Check(found.met == wanted, found.evidence)

    @check(key="schema", kind="schema", validate=partial(schema_checker, every_format=True))
    def fits(self, schema: Any) -> Check:
        """Is JSON that fits this JSON Schema: a mapping, a file or, in Python, a pydantic model."""
        misfit = schema_checker(schema, every_format=True)
        try:
            value = parse_json(self.text)
        except ValueError as error:
            return Check(False, str(error))
        problem = misfit(value)
        return Check(not problem, f"does not fit the schema at {problem}" if problem else "fits the schema")

    def called(self, name: str, /, **arguments: Any) -> Check:
        """The model made a valid call to this tool, with at least these arguments."""
        return was_called(self.known_calls, name, arguments)

    @check
    def mentions(self, *phrases: str) -> Check:
        """Has one of these phrases as whole words, whatever the case, accents or Markdown."""
        for phrase, pattern in _patterns(phrases):
            if re.search(pattern, self.folded):
                place = next((s for s in self.sentences if re.search(pattern, prose.fold(s))), self.plain)
                return Check(True, f'mentions "{phrase}": "{one_line(place, 160)}"')
        return self._lacks(phrases)

    @check(kind="list")
    def mentions_all(self, *phrases: str) -> Check:
        """Has each of these phrases, as `mentions` finds them."""
        found = [self.mentions(phrase) for phrase, _ in _patterns(phrases)]
        return min(found, key=bool)

    @check(kind="list")
    def avoids(self, *phrases: str) -> Check:
        """Has none of these phrases, as `mentions` finds them."""
        found = self.mentions(*phrases)
        return Check(not found, found.evidence)

    @check
    def affirms(self, *phrases: str) -> Check:
        """Like `mentions`, but a question or a negated mention ("it is not Sydney") does not count."""
        patterns = _patterns(phrases)
        # A phrase may hold a full stop of its own, so it is looked for across the sentences.
        folded = [prose.fold(sentence) for sentence in self.sentences]
        text, starts = " ".join(folded), list(accumulate((len(each) + 1 for each in folded), initial=0))
        found = [(each.span(), phrase) for phrase, pattern in patterns for each in re.finditer(pattern, text)]
        denial = None
        for (start, end), phrase in sorted(found):
            first, last = bisect_right(starts, start) - 1, bisect_right(starts, end - 1)
            before, stop = max(starts[first], start - 80), starts[last] - 1
            asks = text[max(end, stop - 8) : stop].rstrip("\"') !").endswith("?")
            denied = is_denied(text[before : min(stop, end + 100)], start - before, end - before)
            if not asks and not denied:
                return Check(
                    True, f'affirms "{phrase}": "{one_line(" ".join(self.sentences[first:last]), 160)}"'
                )
            denial = denial or (phrase, " ".join(self.sentences[first:last]))
        if denial:
            return Check(False, f'only denies or questions "{denial[0]}": "{one_line(denial[1], 160)}"')
        return self._lacks(phrases)

    @check(kind="patterns", validate=_compiled)
    def matches(self, *patterns: str) -> Check:
        """Each of these regular expressions is found in the text as written."""
        if not patterns:
            raise UsageError('give a regular expression, as in matches("a+")')
        said = []
        for one in _compiled(*patterns):
            if not (found := one.search(self.text)):
                return Check(False, f'no match for /{one.pattern}/ in "{one_line(self.text, 100)}"')
            said.append(f'/{one.pattern}/ matches "{one_line(found[0], 120)}"')
        return Check(True, "; ".join(said))

    @check
    def min_words(self, count: int) -> Check:
        """Has at least this many words."""
        return self.has_words(at_least=count)

    @check
    def max_words(self, count: int) -> Check:
        """Has at most this many words."""
        return self.has_words(at_most=count)

    def has_words(self, *, at_least: int = 0, at_most: int | None = None) -> Check:
        """The number of words is in this range."""
        count = len(self.words)
        if at_most is None:
            return Check(count >= at_least, f"{plural(count, 'word')}, minimum {at_least:,}")
        wanted = f"expected {at_least:,} to {at_most:,}" if at_least else f"limit {at_most:,}"
        return Check(at_least <= count <= at_most, f"{plural(count, 'word')}, {wanted}")

    def _lacks(self, phrases: tuple[str, ...]) -> Check:
        return Check(False, f'no mention of {_any_of(phrases)} in "{one_line(self.plain, 100)}"')

    def __getattr__(self, name: str) -> Callable[..., Check]:
        """The checks that other modules and packages add."""
        if name.startswith("_"):
            raise AttributeError(name)
        added = {one.function.__name__: one.function for one in CHECKS.values()}
        if name not in added:
            known = (one for one in (*dir(self), *added) if not one.startswith("_"))
            raise AttributeError(f"a reply has no {name!r}; {suggest(name, known)}")
        return partial(added[name], self)

    def __contains__(self, part: str) -> bool:
        """Exactly as for a string; `mentions` is the forgiving form."""
        return part in self.text

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return "reply"


def _any_of(texts: Sequence[str]) -> str:
    return one_line(" or ".join(f'"{text}"' for text in texts), 110)


def as_texts(check: str, given: tuple[Texts, ...]) -> list[str]:
    """Lists are flattened and numbers written out. A blank text is dropped, since every reply has it."""
    flat = [each for one in given for each in (one if isinstance(one, list | tuple) else [one])]
    if all(isinstance(each, Number) for each in flat):
        written = (
            f"{Decimal(str(each)).normalize():f}" if isinstance(each, float) else str(each) for each in flat
        )
        if texts := [text for text in written if text.strip()]:
            return texts
    raise UsageError(f'give one or more texts, as in {check}("a", "b"); got {one_line(repr(given), 80)}')


def _caseless(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold().replace("\r\n", "\n")).translate(_AS_TYPED)


def bare(text: str, *, numbered: bool = True) -> str:
    # "> 5" is no quotation, and "1. Paris" is not "2. Paris". A mark before them keeps them from `plain`.
    kept = re.sub(r"(?m)^[ \t]*+(?=>=? ?\d" + r"|\*{0,2}\d{1,2}[.)] " * numbered + ")", "\0 ", text)
    plain = prose.plain(kept).replace("\0 ", "").strip().removesuffix(".").removesuffix("。").rstrip()
    return _caseless(plain or text.strip())  # a text that is nothing but marks, such as "***", keeps them


def _patterns(phrases: tuple[str, ...]) -> list[tuple[str, str]]:
    # A check with nothing to look for would give the same verdict on every reply.
    if not phrases or not all(isinstance(phrase, str) and prose.fold(phrase) for phrase in phrases):
        raise ValueError(f'give one or more phrases as text, as in mentions("a", "b"); got {phrases!r}')
    # The reply has lost its Markdown, so a phrase such as "__init__" must lose it too.
    return [
        (phrase, prose.whole(prose.fold(prose.plain(phrase)) or prose.fold(phrase))) for phrase in phrases
    ]
