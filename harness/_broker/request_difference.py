"""Says in words how a request differs from the nearest recorded one. Both are given as they are stored."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from itertools import accumulate, zip_longest
from typing import Any

from harness._broker.recording_key import digest
from harness._core.text import clip, one_line
from harness._core.types import Json

_CONTEXT = 25  # characters on each side of a change
_MOST_CHANGES = 3  # that are quoted, of one text
_MOST_PAIRS = 10**7  # of sentences or words to compare; past that, only the common start and end are found
_CLIPPED_TO = 2000  # formats 1 and 2 kept this much of a message


def nearest_difference(wanted: Json, recorded: Iterable[Json]) -> str | None:
    def distance(other: Json) -> tuple[int, float]:
        # Of several prompts, the earlier version of this one is the one whose text is most alike.
        theirs = _words(other)
        return len(_changes(wanted, other)), -len(words & theirs) / max(len(words | theirs), 1)

    words = _words(wanted)
    nearest = min((one for one in recorded if _changes(wanted, one)), key=distance, default=None)
    if nearest is None:
        return None
    told = [name + _quoted(old, new) for name, old, new in _changes(wanted, nearest)]
    return ", ".join([*told[:5], *([f"and {len(told) - 5:,} more"] if told[5:] else [])])


def differs_only_in_digits(wanted: Json, recorded: Json) -> bool:
    """Whether they are the same but for what looks like a time or a random id."""
    changes = _changes(wanted, recorded)
    return bool(changes) and all(
        name not in ("sample", "occurrence", "endpoint") and _without_ids(old) == _without_ids(new)
        for name, old, new in changes
    )


def _without_ids(text: str) -> str:
    return re.sub(r"[\w-]++", lambda found: "#" if re.search(r"\d", found[0]) else found[0], text)


def _words(request: Json) -> set[str]:
    return {word for one in _messages(request) for word in one["content"].split()}


def _messages(request: Json) -> list[Json]:
    """A part that a merge lost stands as a text that says so."""
    return [one if isinstance(one, dict) else {"role": "lost", "content": one} for one in request["messages"]]


def _changes(wanted: Json, recorded: Json) -> list[tuple[str, str, str]]:
    """What differs, as it was and as it is."""
    now, before = _settings(wanted), _settings(recorded)
    if isinstance(recorded.get("parameters"), str):  # format 2 did not tell calls apart by these
        now = _settings(wanted | {"variant": {}})
    found = [
        (name, _shown(before.get(name)), _shown(now.get(name)))
        for name in sorted(now.keys() | before.keys())
        if now.get(name) != before.get(name)
    ]
    return [*found, *_changed_messages(_messages(recorded), _messages(wanted))]


def _settings(request: Json) -> Json:
    nested = {name: request.get(name, {}) for name in ("parameters", "variant")}
    if isinstance(text := nested["parameters"], str):  # format 2, which may have clipped it
        nested["parameters"] = json.loads(text) if len(text) <= _CLIPPED_TO else {"parameters": text}
    rest = {name: one for name, one in request.items() if name not in ("messages", *nested)}
    return dict(rest | nested["parameters"] | nested["variant"])


def _changed_messages(before: list[Json], now: list[Json]) -> Iterator[tuple[str, str, str]]:
    if len(before) != len(now):
        yield f"the number of messages ({len(before)}, now {len(now)})", "", ""
        # One that was put in or taken out must not make all the later ones differ.
        while before and now and before[-1] == now[-1]:
            before, now = before[:-1], now[:-1]
    for old, new in zip_longest(before, now, fillvalue={"content": ""}):
        name, text = f"the {new.get('role') or old['role']} message", new["content"]
        rest = [{key: one for key, one in each.items() if key != "content"} for each in (old, new)]
        if kept_digest := rest[0].pop("sha256", None):
            if digest(text) != kept_digest and clip(text, _CLIPPED_TO) == old["content"]:
                yield f"the middle of {name}, which release 0.2 did not keep", "", ""
            text = clip(text, _CLIPPED_TO)
        if text != old["content"]:
            yield name, old["content"], text
        elif rest[0].get("parts") != rest[1].get("parts"):
            yield f"the images of {name}", "", ""
        elif rest[0] != rest[1]:
            yield name, _shown(rest[0]), _shown(rest[1])


def _shown(value: Any) -> str:
    return (
        str(value)
        if value is None or isinstance(value, str)
        else json.dumps(value, ensure_ascii=False, sort_keys=True)
    )


def _quoted(old: str, new: str) -> str:
    """Each place where the texts differ, as it was and as it is."""
    spans = _changed_spans(old, new)
    quotes = []
    for span in spans[:_MOST_CHANGES]:
        was, now = (_around(text, *ends) for text, ends in ((old, span[:2]), (new, span[2:])))
        if was == now:  # only the white space differs
            was, now = (json.dumps(text[max(span[0] - 10, 0) : span[0] + 10])[1:-1] for text in (old, new))
        quotes.append(f"“{was}”, now “{now}”")
    quotes += [f"and {len(spans) - _MOST_CHANGES:,} more places"] if spans[_MOST_CHANGES:] else []
    return f" ({'; '.join(quotes)})" if quotes else ""


def _around(text: str, start: int, end: int) -> str:
    """The change with the words beside it, whole: "$40" must not show as "$4"."""
    start, end = max(start - _CONTEXT, 0), end + _CONTEXT
    before, after = (
        re.split(r"\s", text[max(start - 20, 0) : start])[-1],
        re.split(r"\s", text[end : end + 20])[0],
    )
    part = before + text[start:end] + after
    return one_line(part if len(part) <= 200 else f"{part[:100]} … {part[-95:]}")


def _changed_spans(old: str, new: str) -> list[list[int]]:
    """The start and end of each change in the old text, then in the new. Near ones are joined."""
    spans: list[list[int]] = []
    for span in _compared(old, new, [0, len(old), 0, len(new)], (r"[^\n.]*[\n.]|[^\n.]+", r"\S+|\s+")):
        if spans and span[0] - spans[-1][1] < _CONTEXT:
            spans[-1][1::2] = span[1::2]
        else:
            spans.append(span)
    return spans


def _compared(old: str, new: str, span: list[int], units: tuple[str, ...]) -> Iterator[list[int]]:
    """By sentence, then by word within the sentences that differ."""
    was, now = old[span[0] : span[1]], new[span[2] : span[3]]
    before, after = (re.findall(units[0], text) for text in (was, now)) if units else ([], [])
    if not units or len(before) * len(after) > _MOST_PAIRS:
        start = len(os.path.commonprefix([was, now]))  # noqa: RUF071 (not paths)
        end = len(os.path.commonprefix([was[start:][::-1], now[start:][::-1]]))  # noqa: RUF071
        if was != now:
            yield [span[0] + start, span[1] - end, span[2] + start, span[3] - end]
        return
    at_old, at_new = (
        [*accumulate(map(len, each), initial=at)] for each, at in ((before, span[0]), (after, span[2]))
    )
    for kind, a, b, c, d in SequenceMatcher(None, before, after).get_opcodes():
        if kind != "equal":
            yield from _compared(old, new, [at_old[a], at_old[b], at_new[c], at_new[d]], units[1:])
