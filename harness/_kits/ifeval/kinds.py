"""The 25 kinds of instruction. A function's parameters are the arguments that IFEval files give it.

Each follows the reference checker's behaviour, quirks included, so that scores compare with published ones.
"""

import json
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from harness._checks.check import Check
from harness._core.text import one_line, plural
from harness._kits.ifeval.counting import count_capital_words, count_sentences, count_words
from harness._kits.ifeval.language import detect_language

AT_LEAST, LESS_THAN, EXACTLY = "at least", "less than", "exactly"
_FIXED_ANSWERS = ("My answer is yes.", "My answer is no.", "My answer is maybe.")


class Kind(NamedTuple):
    id: str
    description: str  # a template over the arguments
    check: Callable[..., Check]


KINDS: dict[str, Kind] = {}  # by name, without the group


def _kind(group: str, description: str) -> Callable[[Callable[..., Check]], Callable[..., Check]]:
    def register(check: Callable[..., Check]) -> Callable[..., Check]:
        KINDS[check.__name__] = Kind(f"{group}:{check.__name__}", description, check)
        return check

    return register


def _counted(found: int, noun: str, relation: str, wanted: int) -> Check:
    met = {AT_LEAST: found >= wanted, LESS_THAN: found < wanted, EXACTLY: found == wanted}[relation]
    return Check(met, f"{plural(found, noun)}, asked for {relation} {wanted:,}")


def _times(what: str, text: str, relation: str, wanted: int) -> Check:
    check = _counted(text.lower().count(what.lower()), "time", relation, wanted)
    return Check(check.met, f'"{what}" appears {check.evidence}')


def quoted(words: Sequence[str]) -> str:
    return ", ".join(f'"{word}"' for word in words)


def _parts(text: str, divider: str) -> list[str]:
    """What dividers separate. One at the very start or end separates nothing."""
    parts = [part.strip() for part in text.split(divider)]
    return [part for place, part in enumerate(parts) if part or 0 < place < len(parts) - 1]


@_kind("keywords", "Includes {keywords}.")
def existence(text: str, keywords: Sequence[str]) -> Check:
    missing = [word for word in keywords if word.lower() not in text.lower()]
    return Check(not missing, f"lacks {quoted(missing)}" if missing else f"has {quoted(keywords)}")


@_kind("keywords", "Uses {keyword} {relation} {frequency} times.")
def frequency(text: str, keyword: str, relation: str, frequency: int) -> Check:
    return _times(keyword, text, relation, frequency)


@_kind("keywords", "Avoids {forbidden_words}.")
def forbidden_words(text: str, forbidden_words: Sequence[str]) -> Check:
    used = [word for word in forbidden_words if re.search(rf"(?i)(?<!\w){re.escape(word)}(?!\w)", text)]
    return Check(not used, f"uses {quoted(used)}" if used else f"uses none of {quoted(forbidden_words)}")


@_kind("keywords", "Uses the character {letter} {let_relation} {let_frequency} times.")
def letter_frequency(text: str, letter: str, let_relation: str, let_frequency: int) -> Check:
    return _times(letter, text, let_relation, let_frequency)


@_kind("language", "Is written in the language {language}.")
def response_language(text: str, language: str) -> Check:
    found = detect_language(text)
    if found is None:
        return Check(True, "no words to tell the language by")
    return Check(language in (found, found.partition("-")[0]), f"reads as {found}, asked for {language}")


@_kind("length_constraints", "Has {relation} {num_sentences} sentences.")
def number_sentences(text: str, relation: str, num_sentences: int) -> Check:
    return _counted(count_sentences(text), "sentence", relation, num_sentences)


@_kind("length_constraints", "Has exactly {num_paragraphs} paragraphs, separated by ***.")
def number_paragraphs(text: str, num_paragraphs: int) -> Check:
    paragraphs = _parts(text, "***")
    if not all(paragraphs):
        return Check(False, "an empty paragraph between two *** dividers")
    return _counted(len(paragraphs), "***-separated paragraph", EXACTLY, num_paragraphs)


@_kind("length_constraints", "Has {relation} {num_words} words.")
def number_words(text: str, relation: str, num_words: int) -> Check:
    return _counted(count_words(text), "word", relation, num_words)


@_kind(
    "length_constraints",
    "Has exactly {num_paragraphs} paragraphs, and paragraph {nth_paragraph} starts with {first_word}.",
)
def nth_paragraph_first_word(text: str, num_paragraphs: int, nth_paragraph: int, first_word: str) -> Check:
    paragraphs = [part for part in text.split("\n\n") if part.strip()]
    if not (count := _counted(len(paragraphs), "paragraph", EXACTLY, num_paragraphs)):
        return count
    word = re.split(r"[.,?!'\"]", paragraphs[nth_paragraph - 1].split()[0].lstrip("'\""))[0]
    return Check(word.lower() == first_word.lower(), f'paragraph {nth_paragraph} starts with "{word}"')


@_kind("detectable_content", "Has at least {num_placeholders} placeholders in square brackets.")
def number_placeholders(text: str, num_placeholders: int) -> Check:
    found = len(re.findall(r"\[[^\[\]\n]*\]", text))
    return _counted(found, "placeholder", AT_LEAST, num_placeholders)


@_kind("detectable_content", "Has a postscript that starts with {postscript_marker}.")
def postscript(text: str, postscript_marker: str) -> Check:
    pattern = re.sub(r"\\\.(?=.)", r"\\.\\s?", re.escape(postscript_marker))  # "P. S." counts too
    found = re.search(pattern, text, re.IGNORECASE)
    return Check(bool(found), f'{"has" if found else "lacks"} "{postscript_marker}"')


@_kind("detectable_format", "Has exactly {num_bullets} Markdown bullet points.")
def number_bullet_lists(text: str, num_bullets: int) -> Check:
    found = len(re.findall(r"(?m)^[^\S\n]*(?:-|\*[^*])", text))
    return _counted(found, "bullet point", EXACTLY, num_bullets)


@_kind("detectable_format", f"Answers with one of {quoted(_FIXED_ANSWERS)}")
def constrained_response(text: str) -> Check:
    found = [answer for answer in _FIXED_ANSWERS if answer in text]
    return Check(bool(found), f"says {quoted(found)}" if found else f"says none of {quoted(_FIXED_ANSWERS)}")


@_kind("detectable_format", "Highlights at least {num_highlights} sections with asterisks.")
def number_highlighted_sections(text: str, num_highlights: int) -> Check:
    spans = re.findall(r"\*([^\n*]*)\*", text) + re.findall(r"\*\*([^\n*]*)\*\*", text)
    return _counted(sum(bool(span.strip()) for span in spans), "highlight", AT_LEAST, num_highlights)


@_kind(
    "detectable_format", "Has at least {num_sections} sections, each marked {section_spliter} and a number."
)
def multiple_sections(text: str, section_spliter: str, num_sections: int) -> Check:
    found = len(re.findall(rf"{re.escape(section_spliter)}\s?\d", text))
    return _counted(found, f'"{section_spliter}" section', AT_LEAST, num_sections)


@_kind("detectable_format", "Is valid JSON, with or without a code fence.")
def json_format(text: str) -> Check:
    body = re.sub(r"(?i)\A```(?:json)?", "", text.strip()).removesuffix("```").strip()
    try:
        json.loads(body)
    except (ValueError, RecursionError) as error:
        return Check(False, f"not JSON: {error}")
    return Check(True, "valid JSON")


@_kind("detectable_format", "Has a title in double angle brackets.")
def title(text: str) -> Check:
    for line in text.split("\n"):
        if inside := line.partition("<<")[2].rpartition(">>")[0].lstrip("<").rstrip(">").strip():
            return Check(True, f"has the title <<{one_line(inside, 80)}>>")
    return Check(False, "no <<title>>")


@_kind("combination", "Gives two different responses, separated by ******.")
def two_responses(text: str) -> Check:
    responses = _parts(text, "******")
    if len(responses) == 2 and responses[0] == responses[1]:
        return Check(False, "the two responses are the same")
    return _counted(len(responses), "******-separated response", EXACTLY, 2)


@_kind("combination", "Starts by repeating the request word for word.")
def repeat_prompt(text: str, prompt_to_repeat: str) -> Check:
    return Check(text.strip().lower().startswith(prompt_to_repeat.lower()), f'starts "{one_line(text, 80)}"')


@_kind("startend", "Ends with {end_phrase}.")
def end_checker(text: str, end_phrase: str) -> Check:
    met = text.strip().strip('"').lower().endswith(end_phrase.lower())
    return Check(met, f'ends "{one_line(text.strip()[-80:])}"')


@_kind("startend", "Is wrapped in double quotation marks.")
def quotation(text: str) -> Check:
    text = text.strip()
    return Check(
        len(text) > 1 and text[0] == text[-1] == '"', f"starts with {text[0]} and ends with {text[-1]}"
    )


@_kind("change_case", "Has {capital_relation} {capital_frequency} words in capital letters.")
def capital_word_frequency(text: str, capital_relation: str, capital_frequency: int) -> Check:
    return _counted(count_capital_words(text), "all-capital word", capital_relation, capital_frequency)


@_kind("change_case", "Is in English, in capital letters only.")
def english_capital(text: str) -> Check:
    if not text.isupper():
        return Check(False, f"not all capitals: {plural(sum(map(str.islower, text)), 'lowercase letter')}")
    return response_language(text, "en")


@_kind("change_case", "Is in English, in lowercase letters only.")
def english_lowercase(text: str) -> Check:
    if not text.islower():
        return Check(False, f"not all lowercase: {plural(sum(map(str.isupper, text)), 'capital letter')}")
    return response_language(text, "en")


@_kind("punctuation", "Uses no commas.")
def no_comma(text: str) -> Check:
    return Check("," not in text, plural(text.count(","), "comma"))
