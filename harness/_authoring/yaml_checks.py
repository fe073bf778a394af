"""The checks that a YAML criterion can name."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from harness._checks.check import Check
from harness._checks.reply import Reply
from harness._core.errors import UsageError
from harness._core.yaml_file import YamlMapping

CHECKS = ("mentions", "mentions_all", "avoids", "matches", "min_words", "max_words", "follows")
Finder = Callable[[Reply], str | None]  # gives the evidence of a miss


def read_checks(table: YamlMapping) -> tuple[list[Finder], list[str]]:
    """The criterion's checks, and the same in words."""
    wanted: list[tuple[Callable[[Reply], Check], bool, str]] = []
    if phrases := _phrases(table, "mentions"):
        wanted.append((partial(_mentions, phrases), True, f"mentions {' or '.join(phrases)}"))
    for phrase in _phrases(table, "mentions_all"):
        wanted.append((partial(_mentions, [phrase]), True, f"mentions {phrase}"))
    if phrases := _phrases(table, "avoids"):
        wanted.append((partial(_mentions, phrases), False, f"avoids {', '.join(phrases)}"))
    for pattern in texts(table, "matches"):
        try:
            re.compile(pattern)
        except re.error as error:
            raise table.error("matches", f"not a regular expression ({error}); escape it with \\") from None
        wanted.append((partial(Reply.matches, pattern=pattern), True, f"matches {pattern}"))
    if (least := table.whole("min_words")) is not None:
        wanted.append((partial(Reply.has_words, at_least=least), True, f"at least {least} words"))
    if (most := table.whole("max_words")) is not None:
        wanted.append((partial(Reply.has_words, at_most=most), True, f"at most {most} words"))
    if "follows" in table:
        wanted += [(one.check, True, str(one)) for one in _instructions(table)]
    return [partial(_miss, check, expected) for check, expected, _ in wanted], [aim for *_, aim in wanted]


def texts(table: YamlMapping, key: str) -> list[str]:
    """One text or a list of them."""
    value = table.get(key, [])
    values = value if isinstance(value, list) else [value]
    if not all(isinstance(one, str) and one for one in values):
        raise table.error(key, f"{key!r} must be text or a list of texts; quote text that holds ': '")
    return values


def _phrases(table: YamlMapping, key: str) -> list[str]:
    phrases = texts(table, key)
    if phrases and table.lines[key] in table.unquoted and isinstance(table[key], str) and ", " in table[key]:
        raise table.error(key, f"{key!r} may be one phrase or several; write [first, second], or quote it")
    if any(phrase.count("“") != phrase.count("”") for phrase in phrases):
        raise table.error(
            key, f'{key!r} has a curly quote that is not closed; write straight ones, as in "a, b"'
        )
    return phrases


def _mentions(phrases: list[str], reply: Reply) -> Check:
    return reply.mentions(*phrases)


def _miss(check: Callable[[Reply], Check], expected: bool, reply: Reply) -> str | None:
    found = check(reply)
    return None if found.met == expected else found.evidence


def _instructions(table: YamlMapping) -> list[Any]:
    from harness._checks.ifeval import Instruction

    typed = table["follows"]
    kinds = (
        {kind: typed[kind] and typed.table(kind) for kind in typed}
        if isinstance(typed, YamlMapping)
        else None
    )
    try:
        return [
            Instruction(kind, **{name: _argument(name, value) for name, value in (arguments or {}).items()})
            for kind, arguments in (kinds or dict.fromkeys(texts(table, "follows"))).items()
        ]
    except UsageError as error:
        raise table.error("follows", str(error)) from None


def _argument(name: str, value: Any) -> Any:
    counts = name.startswith(("num_", "nth_")) or name.endswith("frequency")
    return int(value) if counts and isinstance(value, str) and value.isdecimal() else value
