"""The options of one row, from the many shapes that data sets give them."""

import ast
import json
import re
import warnings
from typing import Any

from harness._kits.questions.question import LETTERS
from harness._tables.sheet import Unusable, text_of

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
LABELLED = re.compile(r"(?s)[(\[（]?([A-Za-z])([.):\]．）：、])(\s*)(\S.*)")  # letter, mark, space, text
_LABEL_IN_TEXT = re.compile(r"(?m)(?:^[ \t]{0,8}\(?|(?<=\s)\()([A-Za-z])[.):]")
_LABEL_IN_LINE = re.compile(r"(?<=\s)([A-Z])[.)](?=\s)")


def read_choices(value: Any) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The options in their order, and the row's own labels for them where it has some."""
    if isinstance(value, str):
        value = _from_text(value.strip())
    labels: Any = ()
    if isinstance(value, dict):
        value, labels = _from_mapping(value)
    if not isinstance(value, list | tuple) or not value:
        raise Unusable("no options")
    if isinstance(value[0], dict) and all(isinstance(item, dict) and "text" in item for item in value):
        value, labels = [item["text"] for item in value], [item.get("label") for item in value]
    while value and value[-1] is None:  # padding up to the longest row
        value = value[:-1]
    # Leading spaces stay: options that are lines of code may differ in nothing else.
    choices = tuple([text_of(item).rstrip().lstrip("\n") for item in value])
    if len(choices) < 2:
        raise Unusable("only one option" if any(choices) else "no options")
    if len(choices) > len(LETTERS):
        raise Unusable(f"more than {len(LETTERS)} options")
    return _unlabelled(choices), tuple([text_of(label).strip().casefold() for label in labels])


def from_columns(cells: list[Any]) -> list[str]:
    """An empty cell between two options keeps its place, so that the key still points at the right one."""
    texts = [text if "\n" in text else text.strip() for text in map(text_of, cells)]
    while texts and not texts[-1]:
        texts.pop()
    return texts


def _from_mapping(value: dict[Any, Any]) -> tuple[Any, Any]:
    if isinstance(value.get("text"), list):  # ARC and CommonsenseQA
        labels = value.get("label")
        return value["text"], labels if isinstance(labels, list) else ()
    labels = list(value)
    if all(len(str(label)) == 1 for label in labels):  # {"B": ..., "A": ...} means A first
        labels.sort(key=lambda label: str(label).casefold())
    return [value[label] for label in labels], labels


def _from_text(text: str) -> Any:
    if text[:1] + text[-1:] in ("[]", "{}", "()") and (listed := _literal(text)) is not None:
        return listed
    for separator in "\n|;":
        if separator in text:
            return [part.strip() for part in text.strip(separator).split(separator)]
    if "," in text:
        raise Unusable('options that commas alone divide; write them as ["a", "b"] or a|b')
    return [text] if text else []


def _literal(text: str) -> Any:
    """A list as JSON, Python or NumPy prints it; None when the text is none of these."""
    try:
        return json.loads(text, parse_float=str)
    except (ValueError, RecursionError):
        pass
    try:
        with warnings.catch_warnings(action="ignore"):  # a stray backslash is no matter
            # NumPy leaves out the commas, and Python would join its strings into one.
            if re.fullmatch(rf"(?s)\[\s*(?:(?:{_QUOTED})[\s,;]*)++\]", text):
                return [ast.literal_eval(item.replace("\n", "\\n")) for item in re.findall(_QUOTED, text)]
            return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if re.match(r"""\[\s*['"]""", text):
            raise Unusable("a list of options with a quote missing or astray") from None
        return None


def _unlabelled(choices: tuple[str, ...]) -> tuple[str, ...]:
    """Options typed as "A. red", "B)green" lose their letters, which the prompt adds again."""
    if not choices[0].startswith(("A", "a", "(", "[", "（")):
        return choices
    texts = []
    for letter, choice in zip(LETTERS, choices, strict=False):
        match = LABELLED.fullmatch(choice)
        if not match or match[1].upper() != letter or not _is_label(match):
            return choices
        texts.append(match[4])
    spaced = all(choice[-len(text) - 1].isspace() for choice, text in zip(choices, texts, strict=True))
    return tuple(texts) if spaced or len(set(texts)) == len(texts) else choices


def _is_label(match: re.Match[str]) -> bool:
    """With no space after it, a letter may be part of the text: a.sort(), A.D. 79, A:B, (a)(b), [a]+."""
    letter, mark, space, text = match.groups()
    if mark in ".:" and not space:
        return letter.isupper() and not re.match(r"[A-Za-z]\b|\w+[(\[]", text)
    if mark == "]" or match[0].startswith("["):
        return letter.isupper() and (bool(space) or text[0].isalnum())
    return bool(space) or letter.isupper() or text[0].isalnum()


def from_scores(value: Any) -> tuple[list[Any], list[int]] | None:
    """Options that carry their own key, and the positions of the right ones. None for any other shape.

    They come as {"Tin": 1, "Wood": 0}, as in BIG-bench, or as [{"text": "Tin", "correct": true}, ...].
    """
    if isinstance(value, str):
        value = _literal(value.strip())
    if isinstance(value, dict):
        pairs = [pair for pair in value.items() if pair[1] is not None]  # Parquet adds other rows' options
    elif isinstance(value, list) and all(isinstance(item, dict) and "text" in item for item in value):
        flags = ("correct", "is_correct", "isCorrect", "score")
        pairs = [(item["text"], next((item[flag] for flag in flags if flag in item), 0)) for item in value]
    else:
        return None
    try:
        scores = [float(score) for _, score in pairs]
    except (TypeError, ValueError, OverflowError):
        return None
    best = max(scores, default=0)
    return [text for text, _ in pairs], [at for at, score in enumerate(scores) if score == best > 0]


def split_question(text: str) -> tuple[str, list[str]]:
    """A question that ends in its own lettered options, as in BIG-Bench Hard, without them; and those."""
    for pattern in (_LABEL_IN_TEXT, _LABEL_IN_LINE):
        run: list[re.Match[str]] = []
        for label in pattern.finditer(text):
            if label[1] in "Aa":
                run = [label]
            elif run and ord(label[1]) == ord(run[-1][1]) + 1:
                run.append(label)
        if len(run) > 1:
            break
    else:
        return text, []
    ends = [*(label.start() for label in run[1:]), len(text)]
    options = [text[label.end() : end].strip() for label, end in zip(run, ends, strict=True)]
    options[-1] = re.split(r"(?im)^answer ?:", options[-1])[0].strip()  # what follows may be the key itself
    after = ""
    if not any("\n" in option for option in options[:-1]):  # then further lines belong to the question
        options[-1], _, after = options[-1].partition("\n")
    question = re.sub(r"(?i)\b(?:options|(?:answer )?choices) ?:\Z", "", text[: run[0].start()].rstrip())
    return f"{question.rstrip()}\n{after.strip()}".rstrip(), options
