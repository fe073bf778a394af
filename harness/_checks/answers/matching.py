"""Finds where a reply has the words of an expected answer, or enough of them."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence

from harness._text.quantities import MONTHS
from harness._text.words import Word, are_near, are_related, meaning, split, standard

Span = tuple[int, int]  # in the text

_SLACK = 2  # other words that may stand among those of a name or a date
_MOST_PLACES = 200  # of one word; a reply that has more is stuck in a loop
_TITLES = str.split(
    "mr mrs ms miss dr sir dame lord lady king queen prince princess president general captain professor "
    "saint pope emperor senator judge justice jr sr"
)
# They say what kind of thing a name is, and are often left out: "the Pacific", "Mount Everest".
_KINDS = str.split(
    "ocean sea river lake mount mountain island desert gulf bay canal falls county province region empire "
    "dynasty kingdom republic company corporation inc ltd group international university stadium park party "
    "team club fc band family language religion origin army forces era period process system method gland "
    "muscle bone layer cell color colour people tree national"
)
# An answer without one of these is another answer: "Korea" is not "North Korea".
_CONTRASTS = str.split(
    "north south east west northern southern eastern western new united left right upper lower inner outer "
    "high low higher positive negative increase decrease before after not no without bc"
)
_SPARE = frozenset(map(meaning, _KINDS + _TITLES))
_NAME = r"[A-Z][\w.'-]*+(?: [A-Z][\w.'-]*+)"
_PLACED = rf"(?:(?:in|at|the) )*+(?P<place>{_NAME}*+)(?P<region>(?:(?:,| in| at) {_NAME}*+){{1,3}})"
# "songwriter Judy Collins", "her brother, Caleb"
_DESCRIBED = rf"(?:the )?(?:[a-z-]{{5,}} ){{1,2}}({_NAME}++)|[^,]* [a-z]++, ({_NAME}*+)"
# An address or an order number is right only as a whole.
_IDENTIFIER = r"[\w.+-]++@[\w.-]++|(?:https?://|www\.)\S++|[A-Z]{1,4}-\d{3}[\w-]*+"
_NICKNAMES = (
    "william bill billy|robert bob bobby|richard dick rick|james jim jimmy|john jack johnny|edward ted eddie"
    "|michael mike mick|thomas tom|charles chuck|henry harry hank|anthony tony|elizabeth liz beth betty"
    "|margaret maggie peggy|katherine catherine kate katie|joseph joe|andrew drew|stephen steve"
)


class Text:
    """A reply's words, indexed by stem."""

    def __init__(self, text: str, question: str = "") -> None:
        self.text = text
        self.words = _key_words(text)
        self.asked = {meaning(word.key) for word in split(question)}
        self._spare = self.asked | _SPARE
        self._uncased = text.islower()
        self._places: dict[str, list[int]] = defaultdict(list)
        for place, word in enumerate(self.words):
            self._places[meaning(word.key)].append(place)
        self._by_initial: dict[str, list[str]] = defaultdict(list)
        for key in self._places:
            self._by_initial[key[:1]].append(key)

    def find(self, answer: str) -> Iterator[Span]:
        """Each place that gives the answer, in full or in a shorter form."""
        if re.fullmatch(_IDENTIFIER, answer):
            exact = re.escape(answer.rstrip("/")).replace(r"\-", "[- ]?")
            yield from (each.span() for each in re.finditer(rf"(?i)(?<![\w.]){exact}(?![./]?\w)", self.text))
            return
        words = [word for word in _key_words(answer) if not word.in_quantity]
        if not words or re.search("[\u0e00-\u0eff\u2e80-\ud7ff]", answer):
            yield from self._literally(answer)
            return
        is_name = all(word.is_capital or word.is_number or word.key in MONTHS for word in words)
        is_list = bool(re.search(r"\band\b|;|,.*,", answer))
        tight = not is_list and (is_name or (len(words) <= 3 and any(word.is_number for word in words)))
        yield from self._all_of(words, _SLACK if tight else len(self.words))
        yield from self._respaced(words)
        yield from self._quantity(words)
        yield from self._without_kind(words)
        if placed := re.fullmatch(_PLACED, answer):
            for start, end in self._alone(_key_words(placed["place"])):
                elsewhere = re.match(r", ([A-Z])", self.text[end : end + 3])
                if not elsewhere or elsewhere[1] in placed["region"]:
                    yield start, end
        if not is_name:
            yield from self._most_of(words)
            if not re.search(r",| (?:in|on|at|to|for|and) ", answer):
                yield from self._head(words)
        elif not is_list:
            yield from self._abbreviated(words)
            if 2 <= len(words) <= 4 and not re.search(r" (?:of|the|in|to|on|for|a) |,", answer):
                yield from self._surname(words)

    def places(self, word: Word, *, near: bool = False) -> list[int]:
        if wanted := word.quantity:
            return [
                place
                for place, own in enumerate(self.words)
                if (wanted.is_same(own.quantity) if own.quantity else own.key == word.key)
                and (not wanted.unit.base or self._measures(place, word))
            ][:_MOST_PLACES]
        own = meaning(word.key)
        keys = [own] if word.is_number else self._by_initial[own[:1]]
        alike = [key for key in keys if key == own or are_related(key, own) or (near and are_near(key, own))]
        return sorted(place for key in alike for place in self._places.get(key, ()))[:_MOST_PLACES]

    def _measures(self, place: int, wanted: Word) -> bool:
        """Whether a number stands for a measure. Without its unit, it must not count something else."""
        own = self.words[place].quantity
        if own is None or own.unit.base:
            return own is not None
        # A small number turns up by chance, unless it ends a clause.
        return not own.unit.kind and (len(wanted.key) > 1 or self._ends_clause(place))

    def _literally(self, answer: str) -> Iterator[Span]:
        """For "The Who", a symbol, and scripts that do not set words apart."""
        if self.text.strip(" .!\"'").casefold() == answer.casefold():
            yield 0, len(self.text)
        # "It" or "A" at the start of a sentence is an everyday word.
        pattern = re.escape(answer)
        if answer.isascii() and answer.isalpha():
            pattern = (
                rf"(?<=[ \"']){pattern}|{pattern}(?=[.,:)]|$)"
                if answer[0].isupper()
                else rf"{pattern}(?=[.\"]|$)"
            )
        elif " " in answer:
            pattern = f"(?i:{re.escape(answer[0])}){re.escape(answer[1:])}"
        found = re.finditer(rf"(?<![A-Za-z0-9])(?:{pattern})(?![A-Za-z0-9])", self.text)
        yield from (each.span() for each in found if answer)

    def _all_of(self, words: Sequence[Word], slack: int) -> Iterator[Span]:
        """Every word, in any order, with at most `slack` others among them."""
        near = len(words) > 1 and slack == _SLACK
        places = [self.places(word, near=near and word.is_capital) for word in words]
        if not all(places) or not any(map(self.places, words)):
            return
        # A score of 1-1 needs its number twice.
        keys = [word.key for word in words]
        repeats = [keys[:at].count(word.key) if word.is_number else 0 for at, word in enumerate(words)]
        for first in sorted({place for each in places for place in each}):
            nexts = [bisect_left(each, first) + repeat for each, repeat in zip(places, repeats, strict=True)]
            following = [each[at] for each, at in zip(places, nexts, strict=True) if at < len(each)]
            if len(following) < len(words):
                return
            last = max(following)
            among = sum(not word.in_quantity for word in self.words[first:last]) if slack == _SLACK else 0
            if among < len(words) + slack and not self._is_other(words, following):
                yield self._span(first, last)

    def _is_other(self, words: Sequence[Word], places: Sequence[int]) -> bool:
        """The words are at these places, but as parts of something else: "New York" for "York"."""
        first, last = min(places), max(places)
        before, after = self._beside(first, -1), self._beside(last, 1)
        if before and before.written == "New" and self.words[first].is_capital:
            return True
        if len(words) == 1 and words[0].kind == "number":
            in_date = any(each and each.key in MONTHS and each.is_capital for each in (before, after))
            everyday = self.words[first].kind == "ordinal" and words[0].key in ("1", "2")
            return everyday or (in_date and len(words[0].key) <= 2)
        if not all(word.is_capital or word.is_number for word in words):
            return False
        among = [self.words[place] for place in range(first, last) if place not in places]
        numbers = [word.key for word in words if word.is_number]
        if numbers and any(word.is_number for word in among):
            # "May 5, 2018" is in May 2018, but "George III and Elizabeth II" has no George II.
            return len(numbers) > 1 or len(numbers[0]) < 4
        # "Michael Caine and Joe Jordan" has no Michael Jordan.
        listed = re.search(r"[,;]| and ", self.text[slice(*self._span(first, last))])
        return bool(len(words) == 2 and among and listed and self._beside(first, 1, capital=True))

    def _respaced(self, words: Sequence[Word]) -> Iterator[Span]:
        """The same letters with other spaces: "Spider-Man" and "Spiderman"."""
        whole = "".join(word.key for word in words)
        measured = any(word.quantity and word.quantity.unit.base for word in words)
        if measured or sum(word.is_number for word in words) > (len(words) > 1):
            return
        starts = [place for key in self._by_initial[whole[0]] for place in self._places[key][:_MOST_PLACES]]
        for first in starts:
            joined = ""
            for last, word in enumerate(self.words[first : first + len(words) + 2], first):
                joined += word.key
                if last - first + 1 != len(words) and joined.rstrip("s") == whole.rstrip("s"):
                    yield self._span(first, last)
                if not whole.startswith(joined) or not self._beside(last, 1):
                    break

    def _quantity(self, words: Sequence[Word]) -> Iterator[Span]:
        """The number alone, for "nine players" or "season 4", unless it counts something else."""
        numbers = [word for word in words if word.is_number]
        if len(numbers) != 1 or not 2 <= len(words) <= 3 or any(word.key in MONTHS for word in words):
            return
        if any(word.key in _CONTRASTS for word in words):
            return
        number = numbers[0]
        counts = number is words[0] or not any(word.is_capital for word in words)
        for place in self.places(number):
            if len(self.words) == 1:
                if self.words[0].kind == number.kind or number.written.isalpha():
                    yield self._span(place, place)
            elif counts and number.kind == "number" and not self._is_other([number], [place]):
                own = self.words[place].quantity
                measured = own and number.quantity and own.unit.base and number.quantity.unit.base
                asked = own and own.unit.kind == "count" and meaning(own.unit.name) in self._spare
                if measured or asked or self._measures(place, number):
                    yield self._span(place, place)

    def _without_kind(self, words: Sequence[Word]) -> Iterator[Span]:
        """Without a word that says what kind of thing it is, or that the question has."""
        kept = [word for word in words if _is_required(word) or meaning(word.key) not in self._spare]
        if len(kept) < len(words) and not all(map(_is_required, kept)):
            # "Russia" does for "the Russian army", but "India" not for "the Indian Ocean".
            yield from self._alone(kept, related=not words[-1].is_capital)

    def _alone(self, words: Sequence[Word], *, related: bool = False) -> Iterator[Span]:
        """These words in a row, where they are no part of another name."""
        if all(meaning(word.key) in self.asked for word in words):
            return
        places = [
            self.places(word) if related or word.quantity else self._places.get(meaning(word.key), [])
            for word in words
        ]
        for first in places[0][:_MOST_PLACES]:
            last = first + len(words) - 1
            others = (self._beside(first, -1, capital=True), self._beside(last, 1, capital=True))
            named = not words[0].is_capital or self.words[first].is_capital or self._uncased
            in_row = all(place in each for place, each in enumerate(places, first))
            if in_row and named and not any(word and word.key not in _TITLES for word in others):
                yield self._span(first, last)

    def _head(self, words: Sequence[Word]) -> Iterator[Span]:
        """The last of two words, "enamel" for "tooth enamel", if it ends a clause and stands alone."""
        if len(words) != 2 or any(map(_is_required, words)) or meaning(words[1].key) in self._spare:
            return
        places = self._places.get(meaning(words[1].key), [])[:_MOST_PLACES]
        if not any(self._beside(place, -1) for place in places):
            yield from (self._span(place, place) for place in places if self._ends_clause(place))

    def _ends_clause(self, place: int) -> bool:
        end = self.words[place].end
        return self.text[end : end + 1] in ("", ".", ",", "\n", '"')

    def _most_of(self, words: Sequence[Word]) -> Iterator[Span]:
        """Most words of a description, among them its numbers and names."""
        found = {word: places for word in words if (places := self.places(word))}
        needed = [word for at, word in enumerate(words) if _is_required(word) or (at and word.is_capital)]
        is_echo = all(meaning(word.key) in self.asked for word in found)
        enough = len(found) / len(words) >= (0.6 if len(words) < 6 else 0.5) and len(found) < len(words)
        if enough and not is_echo and all(word in found for word in needed):
            yield from self._all_of(list(found), _SLACK if len(found) == 2 else len(self.words))

    def _abbreviated(self, words: Sequence[Word]) -> Iterator[Span]:
        """A name for its initials, or the reverse: "DMV" and "Department of Motor Vehicles"."""
        if len(words) >= 3:
            initials = "".join(word.written[0] for word in words)
            places = self._places.get(meaning(initials.casefold()), ())
            yield from (self._span(place, place) for place in places if self.words[place].written == initials)
        elif len(words) == 1 and 3 <= len(short := words[0].written) <= 6 and short.isupper():
            initials = "".join(word.written[0] for word in self.words)
            for found in re.finditer(re.escape(short), initials):
                span = self._span(found.start(), found.end() - 1)
                if not re.search(r"[,.\n]", self.text[slice(*span)]):
                    yield span

    def _surname(self, words: Sequence[Word]) -> Iterator[Span]:
        """The last word of a name, alone or after a form of a first name, but not after another one."""
        *given, surname = words
        if _is_required(surname) or meaning(surname.key) in _SPARE:
            return
        if any(word.is_number or word.key in _CONTRASTS for word in given):
            return
        alone, rival = [], False
        for place in self.places(surname):
            first = place
            while place - first < 3 and self._beside(first, -1, capital=True):
                first -= 1
            names = [word for word in self.words[first:place] if word.key not in _TITLES]
            if known := [name for name in names if any(_is_form_of(name, own, given) for own in given)]:
                yield known[0].start, self.words[place].end
            elif names or self._beside(place, 1, capital=True):
                rival = True
            elif self.words[place].key == surname.key and (self.words[place].is_capital or self._uncased):
                alone.append(self._span(place, place))
        if not rival and meaning(surname.key) not in self.asked:
            yield from alone

    def _beside(self, place: int, step: int, *, capital: bool = False) -> Word | None:
        """The word before or after this one, if no more than a space or a hyphen parts them."""
        if not 0 <= place + step < len(self.words):
            return None
        one, two = (self.words[at] for at in sorted((place, place + step)))
        gap, word = self.text[one.end : min(two.start, one.end + 3)], self.words[place + step]
        touches = gap in ("", " ", "-") or (gap == ". " and len(one.key) <= 2)
        return word if touches and (not capital or word.is_capital or self._uncased) else None

    def _span(self, first: int, last: int) -> Span:
        return self.words[first].start, max(word.end for word in self.words[max(first, last - 3) : last + 1])


def _key_words(text: str) -> list[Word]:
    return [word for word in split(text) if word.kind != "filler"]


def _is_required(word: Word) -> bool:
    return word.is_number or word.key in _CONTRASTS or word.key in MONTHS or len(word.key) == 1


def _is_form_of(name: Word, own: Word, given: Sequence[Word]) -> bool:
    """An initial, a short form or a nickname of one of a person's first names."""
    one, two = name.key, own.key
    if min(len(one), len(two)) == 1:
        return one[0] == two[0] and own is given[0]
    if name.written.isupper() and one == "".join(word.key[0] for word in given):
        return True
    if own.written.isupper() and len(two) <= 3:
        return one[0] == two[0]
    return one[:3] == two[:3] or any({one, two} <= set(names.split()) for names in _NICKNAMES.split("|"))


def forms(answer: str) -> list[str]:
    """The answer, and the parts of it that would do alone."""
    whole = standard(answer).strip()
    if re.match(r"1[.)] .*\s2[.)] ", whole, re.DOTALL):  # a reply's steps are read without their numbers
        whole = re.sub(r"(?<!\S)\d\d?[.)] ", "", whole)
    bare = re.sub(r" ?\([^()]*+\)", "", whole).strip() or whole
    found = [bare]
    for inside in re.findall(r"\(([^()]++)\)", whole):
        # Brackets may as well hold a place or a category: "Madrid (Spain)", "Red (song)".
        if alias := re.match(r"(?:or|aka|a\.k\.a\.|also(?: known as| called)?|formerly|now) (.+)", inside):
            found.append(alias[1])
        elif (inside.isupper() or bare.isupper()) and inside[0] == bare[0]:
            found.append(inside)
    either = re.split(r",? or ", bare)
    if len(either) == 2 and len(bare.split()) <= 7 and not re.search(r"\d", bare):
        found += either
    if described := re.fullmatch(_DESCRIBED, bare):
        found.append(described[1] or described[2])
    return list(dict.fromkeys(found))
