"""Separates a model's reasoning from its answer, where both arrive as one text."""

import re
from functools import cache

# Code comes first, so that a tag quoted in backticks stays part of the answer.
_CODE = r"```.*?```|`[^`\n]*`"
_TAGS = ("think", "thinking", "thought")


def split_reasoning(text: str, *more_tags: str) -> tuple[str, str]:
    """The answer and the reasoning. A text without reasoning tags comes back untouched.

    Tags come as a pair, as an opener that the token cap left unclosed, or as a closer alone,
    when the chat template wrote the opener.
    """
    if not ("<" in text or "[" in text or "◁" in text):
        return text, ""
    tags, closers = _patterns(*more_tags)
    answer: list[str] = []
    thoughts: list[str] = []
    start = position = 0
    closable = True
    while tag := tags.search(text, position):
        position = tag.end()
        if tag["closer"]:
            if not thoughts:
                thoughts.append(text[: tag.start()])
                start = position
        elif tag["opener"]:
            closer = closers.search(text, position) if closable else None
            closable = closer is not None
            if closer is None and not _starts_line(text, start, tag.start()):
                continue  # a mere mention of the tag
            answer.append(text[start : tag.start()])
            thoughts.append(text[position : closer.start() if closer else len(text)])
            start = position = closer.end() if closer else len(text)
    if not thoughts:
        return text, ""
    return ("".join(answer) + text[start:]).strip(), "\n\n".join(filter(None, map(str.strip, thoughts)))


@cache
def _patterns(*more_tags: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """For code or any tag, and for a closer."""
    names = "|".join((*_TAGS, *more_tags))
    opening, closing = (rf"<{end}(?:{names})>|\[{end}THINK\]|◁{end}think▷" for end in ("", "/"))
    tags = f"(?is){_CODE}|(?P<opener>{opening})|(?P<closer>{closing})"
    return re.compile(tags), re.compile(f"(?i){closing}")


def _starts_line(text: str, start: int, index: int) -> bool:
    while index > start and text[index - 1] in " \t":
        index -= 1
    return index == start or text[index - 1] in "\r\n"
