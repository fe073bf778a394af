"""Reads lines that open with an option: the answer set apart, or a walk through all the options."""

import re
from typing import NamedTuple

from harness._checks.choice import words
from harness._checks.choice.mentions import find_mentions, is_part_of_question, verdict
from harness._checks.choice.options import OptionTexts
from harness._checks.choice.references import is_closed, read_references, read_rewording

# Heads a list of options that are not chosen.
_OTHERS = r"(?i).{0,30}(?:the others?|other (?:options|choices)|les autres|다른 선택지|나머지).{0,60}:$"
_DISMISSED = (
    r"(?i).{0,30}\b(?:eliminate|rule out|(?:incorrect|wrong) (?:options|choices|answers|ones)).{0,20}:$"
)
_EXPLAINS = r"(?i)expla|explica|reason|because|the other|other (?:options|choices)|설명|해설|이유|다른 선택지"


class OptionLine(NamedTuple):
    line: int
    options: tuple[int, ...]
    remark: str  # the rest of the line
    labelled: bool = True  # by a letter or a number, and not by its text alone


class OptionLines:
    """The lines that open with an option, split into those of a walk-through and those set apart."""

    def __init__(self, text: str, options: OptionTexts) -> None:
        self.lines = text.split("\n")
        self.count = options.count
        read = {line: _read_line(line, options) for line in set(self.lines)}
        entries = [
            OptionLine(number, *found) for number, line in enumerate(self.lines) if (found := read[line])
        ]
        self.walks: list[list[OptionLine]] = []
        self.apart: list[OptionLine] = []
        for run in _rising_runs(entries):
            if run[0].line == 0 and len(run) > 1 and self._explained(run[0], run[1]):
                self.apart.append(run.pop(0))
                self.walks.append(run)
            elif len(run) == 1:
                self.apart += run
            elif len(run) == len(self.lines) < self.count and not any(each.remark for each in run):
                self.apart.append(OptionLine(0, tuple(option for each in run for option in each.options), ""))
            else:
                self.walks.append(run)

    def _explained(self, first: OptionLine, second: OptionLine) -> bool:
        """The first line is the answer, and the other options come up in its explanation."""
        between = self.lines[first.line + 1 : second.line]
        return first.options != (0,) or any(re.match(_EXPLAINS, line) for line in between)

    def opening(self, *, exception: bool) -> set[int] | None:
        """The option that opens the answer, or a lettered one that a colon leads up to."""
        entries = self._upheld(exception)
        introduced = [each for each in entries if each.line and self.lines[each.line - 1].endswith(":")]
        for entry in reversed(introduced):
            if re.match(words.CONCLUDES, self.lines[entry.line - 1]):
                return set(entry.options)
        if entries and entries[0].line == 0:
            return set(entries[0].options)
        lettered = [each for each in introduced if re.match(r"\(?[A-Z]\b", self.lines[each.line])]
        return set(lettered[0].options) if lettered else None

    def set_apart(self, *, exception: bool) -> set[int] | None:
        """The last option with a line to itself, outside any list."""
        entries = [each for each in self._upheld(exception) if not self._in_numbered_list(each.line)]
        if alone := [each for each in entries if not each.remark]:
            return set(alone[-1].options)
        # A remark on the first option alone is a walk-through that was cut short.
        named = {each.options for each in entries}
        return set(entries[0].options) if len(named) == 1 and named != {(0,)} else None

    def _upheld(self, exception: bool) -> list[OptionLine]:
        return [
            each
            for each in self.apart
            if (exception or not (_dismisses(each.remark) or self._is_under(_DISMISSED, each)))
            and not self._is_under(_OTHERS, each)
        ]

    def _is_under(self, heading: str, entry: OptionLine) -> bool:
        return bool(entry.line and re.match(heading, self.lines[entry.line - 1]))

    def _in_numbered_list(self, line: int) -> bool:
        numbered = [re.match(r"\d\d?[.)] ", each) for each in self.lines[max(0, line - 1) : line + 2]]
        return sum(map(bool, numbered)) > 1

    def odd_one_out(self, *, exception: bool) -> set[int] | None:
        """The one option that a walk-through judges differently from the others."""
        for walk in reversed(self.walks):
            ends = [each.line for each in walk[1:]] + [walk[-1].line + 2]
            dismissed = self._is_under(_DISMISSED, walk[0])
            verdicts = {
                each.options[0]: False if dismissed else self._verdict(each, end)
                for each, end in zip(walk, ends, strict=True)
            }
            wanted = {option for option, said in verdicts.items() if said is (not exception)}
            left = set(range(self.count)) - {option for option, said in verdicts.items() if said is exception}
            for candidates in (wanted, left):
                if len(candidates) == 1:
                    return candidates
        return None

    def _verdict(self, entry: OptionLine, end: int) -> bool | None:
        # The first words that judge, since reasons often hold a "not" of their own.
        for part in re.split(r"[.,;\n]", "\n".join([entry.remark, *self.lines[entry.line + 1 : end]])):
            if (said := verdict(part)) is not None:
                return said
        return None

    def prose(self) -> list[str]:
        """The lines that do not open with an option."""
        listed = {each.line for run in (*self.walks, self.apart) for each in run}
        return [line for number, line in enumerate(self.lines) if number not in listed]


def _dismisses(remark: str) -> bool:
    return bool(
        re.match(
            r"(?i)\?|no\.|(?:this |that )?(?:is |are |est )?(?:incorrecte?|wrong"
            r"|not (?:correct|right))\b|est fau"
            r"|(?:can be|is) (?:eliminated|excluded|ruled out|out\b(?! of))|错误|不正确",
            remark,
        )
    )


def _read_line(line: str, options: OptionTexts) -> tuple[tuple[int, ...], str, bool] | None:
    line = line[: 2 * options.reach]
    reference = read_references(line, options)
    if reference is None:
        option = read_rewording(line, options) if len(line) < options.reach else None
        return None if option is None else ((option,), "", False)
    remark = line[reference.end :].lstrip(" .:)\"'-–—")
    remark = re.sub(rf"^{words.COPULA}\.? ?", "", remark)
    head = line[: reference.end]
    if remark and re.fullmatch(r"\(?\d\d?\)?", head):  # the number of a step, unless an option follows
        option = read_rewording(remark, options)
        return None if option is None else ((option,), "", True)
    if is_part_of_question(line, options):
        return None
    if remark and len(reference.options) > 1 and not is_closed(line, reference.end):
        return None  # the subject of a sentence: "A, C and D are ..."
    if _dismisses(remark) and find_mentions(remark, options):
        return None  # several verdicts on one line
    labelled = reference.by != "text" and (
        len(head) > 1 or line[1:].startswith((" because", " since", " car "))
    )
    is_subject = re.match(words.OPTION_NOUN, head) or re.match("[은는이가도] ", remark)
    if labelled and is_subject and not is_closed(line, reference.end):
        return None  # "Option A describes ...", "1번은 ..."
    is_entry = labelled or is_closed(line, reference.end)
    return (reference.options, remark, reference.by != "text") if is_entry else None


def _rising_runs(entries: list[OptionLine]) -> list[list[OptionLine]]:
    runs: list[list[OptionLine]] = []
    for entry in entries:
        last = runs[-1][-1] if runs else None
        if last and entry.options[0] > last.options[-1] and entry.labelled == last.labelled:
            runs[-1].append(entry)
        else:
            runs.append([entry])
    return runs
