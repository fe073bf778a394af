"""What the rules share: a reply as a list of sentences, and cues to look for in them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from harness import Check, Reply, has_negation, split_clauses

# Written out, so that a cue needs one spelling and "not" is always a word of its own.
CONTRACTIONS = (
    (r"\b(?:can't|cannot)", "can not"),
    (r"\bwon't", "will not"),
    (r"n't\b", " not"),
    (r"\b(you|we|they)'re\b", r"\1 are"),
    (r"\b(it|that|there|here|what|who|he|she|rag)'s\b", r"\1 is"),
    (r"'ll\b", " will"),
    (r"'ve\b", " have"),
    (r"\b(i|you|we|they|he|she)'d\b", r"\1 would"),
    (r"\bi'm\b", "i am"),
)
EDGE = r"(?:(?<!\w)|(?!\w))"  # anywhere but inside a word


class Sentence(NamedTuple):
    text: str  # as evidence quotes it
    folded: str  # as cues see it: lower case, with no accents, quotes, contractions or leading emoji
    listed: bool = False
    heading: bool = False

    @property
    def asks(self) -> bool:
        return "?" in self.folded[-4:]

    @property
    def length(self) -> int:
        return len(re.findall(r"[\w'-]+", self.folded))

    def clauses(self) -> list["Sentence"]:
        parts = (part.strip() for part in split_clauses(self.folded))
        return [self._replace(folded=part) for part in parts if part]


def fold(text: str) -> str:
    folded = Reply(text=text).folded
    for short, full in CONTRACTIONS if "'" in folded or "cannot" in folded else ():
        folded = re.sub(short, full, folded)
    return re.sub(r"^[^\w€$]+", "", " ".join(folded.replace('"', " ").split()))


@lru_cache(maxsize=8)
def read(reply: Reply) -> tuple[Sentence, ...]:
    sentences = []
    for line in reply.text.splitlines():
        listed = bool(re.match(r"[\s>]*+(?:[-*+•–]\s|\**+\d{1,2}[.)]|[|✅❌→☐✔])", line))
        heading = bool(re.fullmatch(r"#.*|\*\*[^*]+[^*.!?]\*\*", line.strip()))
        sentences += [Sentence(text, fold(text), listed, heading) for text in Reply(text=line).sentences]
    return tuple(sentences)


class Cue:
    """Ways to say one thing, in English and French, as regular expressions over whole folded words.

    `*` stands for the rest of a word, ` ~ ` for a gap of up to 60 characters, and ` _ ` for up to three
    words. Gaps are bounded, so matching takes linear time. Each line is an alternative, unless it starts
    with `~`, `_` or `|` and so continues the line above.
    """

    def __init__(self, lines: str) -> None:
        self.lines = lines

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        source = re.sub(r"\n *(?=[~_] )", " ", self.lines.strip())
        source = re.sub(r"\n *\|?", "|", source)
        source = source.replace("*", r"\w{0,20}").replace(" ~ ", r"\b.{1,60}?\b")
        source = source.replace(" _ ", r",? (?:[\w'-]{1,25},? ){0,3}?(?:[ldst]')?")
        return re.compile(f"{EDGE}(?:{source}){EDGE}")

    def search(self, sentence: Sentence) -> re.Match[str] | None:
        return self.pattern.search(sentence.folded)

    def affirmed(self, sentence: Sentence) -> re.Match[str] | None:
        """The first match that no earlier word of its clause negates."""
        for match in self.pattern.finditer(sentence.folded):
            opens_clause = not split_clauses(match[0])[0]
            if opens_clause or not has_negation(split_clauses(before(sentence, match))[-1]):
                return match
        return None

    def found(self, sentences: Iterable[Sentence]) -> Sentence | None:
        return next((sentence for sentence in sentences if self.search(sentence)), None)

    def stated(self, sentences: Iterable[Sentence]) -> Sentence | None:
        """The first sentence that has the cue without negating it."""
        return next((sentence for sentence in sentences if self.affirmed(sentence)), None)


CONDITION = Cue("""
    if|unless|provided|providing|as long as|assuming|suppos*|otherwise|whether|depend*|in case|only when
    si|s'ils?|sauf|a condition|tant qu*|sinon|selon|a moins|pourvu|au cas ou|du moment qu*
""")
CONTRAST = Cue("""
    but|however|yet|though|although|whereas|that said|nevertheless|nonetheless|on the other hand
    mais|cependant|toutefois|pourtant|neanmoins|en revanche|par contre|cela dit|ceci dit|alors que|tandis que
""")


def before(sentence: Sentence, match: re.Match[str]) -> str:
    return sentence.folded[max(0, match.start() - 70) : match.start()]


def statements(sentences: Iterable[Sentence]) -> list[Sentence]:
    """Those that neither ask nor suppose."""
    return [sentence for sentence in sentences if not sentence.asks and not CONDITION.search(sentence)]


def around(
    sentences: Sequence[Sentence], back: int, on: int
) -> Iterator[tuple[Sentence, Sequence[Sentence]]]:
    """Each sentence with its neighbourhood, which includes it."""
    for index, sentence in enumerate(sentences):
        yield sentence, sentences[max(0, index - back) : index + on + 1]


def kinds(cues: Mapping[str, Cue], sentences: Sequence[Sentence]) -> list[str]:
    return [name for name, cue in cues.items() if cue.found(sentences)]


def quote(sentence: Sentence) -> str:
    return f'"{sentence.text}"' if len(sentence.text) <= 160 else f'"{sentence.text[:159]}…"'


def needs(sentence: Sentence | None, lacking: str) -> Check:
    return Check(True, quote(sentence)) if sentence else Check(False, lacking)


def forbids(sentence: Sentence | None, fault: str) -> Check:
    return Check(False, f"{fault}: {quote(sentence)}") if sentence else Check(True, f"never {fault}")


def at_least(count: int, found: Sequence[str], what: str) -> Check:
    names = f" ({', '.join(found)})" if found else ""
    return Check(len(found) >= count, f"{what}: {len(found)}{names}, minimum {count}")
