"""The options of one row, from the many shapes that data sets give them."""

import ast
import json
import re
import warnings
from typing import Any

from harness._datasets.question import LETTERS
from harness._datasets.sheet import Unusable, text_of

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_LABELLED = r"(?s)\(?([A-Za-z])[.):]\s+(\S.*)"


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
    """Options typed as "A. red", "B. green" lose their letters, which the prompt adds again."""
    if not choices[0].startswith(("A", "a", "(")):
        return choices
    texts = []
    for letter, choice in zip(LETTERS, choices, strict=False):
        match = re.fullmatch(_LABELLED, choice)
        if not match or match[1].upper() != letter:
            return choices
        texts.append(match[2])
    return tuple(texts)
