"""What recordings leave out, as it differs between machines or runs: secrets, the project's path, `scrub`."""

import base64
import json
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Any

from harness._broker.recording_key import encode
from harness._core.secrets import (
    HIDDEN,
    NO_KEY,
    PLACEHOLDER,
    SECRETS,
    WORD_START,
    Hidden,
    conceal,
    escaped_anyhow,
    reveal,
)
from harness._core.types import Json

_CONTEXT = 16  # characters before a secret, by which its place is known again
_NEVER_SCRUBBED = ("endpoint", "model", "image", "sha256")
_HOLD_JSON = ("raw", "echo", "tool_calls")
_WRAPPED = re.compile(rb'\{"bytes": ?"((?:[A-Za-z0-9+/=]{4})+)"')
_STRING_FIELD = re.compile(r'"(\w+)": ?"((?:[^"\\]|\\.)*+)"')


class Placeholders:
    def __init__(self, project: Path | None = None, scrub: Sequence[str] = ()) -> None:
        paths = {str(one) for one in (project, project and project.resolve()) if one and one.name}
        self._project = [
            Hidden("folder:project", path, start=WORD_START, end=r"(?![\w-])")
            for path in sorted(paths, key=len, reverse=True)
        ]
        self.unset: set[str] = set()  # the variables whose values a reply needed
        self._scrub = [*map(re.compile, scrub)]

    def identities(self, identity: Json, places: Sequence[tuple[str, str]]) -> list[str]:
        """The texts whose keys a request may be recorded under. A new reply takes the first."""
        exact = encode(identity)
        SECRETS.learn_from(exact)
        hidden, is_vertex = SECRETS.named + self._project, "/projects/" in (endpoint := identity["endpoint"])
        if not (self._scrub or places or is_vertex or any(one.plain in exact for one in hidden)):
            return [exact]
        scrubbed = encode(self.scrubbed(identity)) if self._scrub else exact
        if is_vertex:
            scrubbed = scrubbed.replace(endpoint, _without_cloud_project(endpoint))
        by_place = _by_place(_plain(scrubbed, self._project), places)
        texts = dict.fromkeys([scrubbed, by_place, exact])  # the last, from before `scrub` was set
        return [*dict.fromkeys([*(_plain(text, hidden) for text in texts), exact])]

    def places(self, identity: Json) -> Iterator[tuple[str, str]]:
        """Each variable whose value the request holds, and the text before it."""
        return _places_in(self.identities(identity, ())[0] if SECRETS.named else "")

    def scrubbed(self, value: Any) -> Any:
        """As it counts for a lookup."""

        def scrub(text: str) -> str:
            text = _plain(text, [*SECRETS.named, *self._project])  # first, as a pattern may match within one
            for pattern in () if text.startswith("sha256:") else self._scrub:
                text = pattern.sub("", text)
            return text

        return each_text(value, scrub, but=_NEVER_SCRUBBED)

    def as_now(self, request: Json) -> Json:
        """A stored request with this machine's values, so that a dummy does not show as a difference."""
        return dict(each_text(request, lambda text: reveal(text, SECRETS.values)))

    def hide_request(self, request: Json) -> Json:
        """Nothing is scored from a stored request, so whatever looks like a secret goes too."""
        request = request | {"endpoint": _without_cloud_project(request["endpoint"])}
        SECRETS.learn_from(text := encode(request))
        if self._hide_all(text) == text:
            return request
        return dict(each_text(request, self._hide_all))

    def hide_reply(self, reply: Json) -> Json:
        """Only what a replay can put back. `hidden` lists it, as a reply may itself hold such brackets."""
        known = [*SECRETS.named, *SECRETS.unnamed, *self._project]
        whole = _with_body(reply, lambda body: _unsplit(body, known), lambda body: body)
        names: set[str] = set(reply.get("hidden", ()))

        def hide(text: str) -> str:
            if (hidden := conceal(text, known)) != text:
                names.update(found[1] for found in PLACEHOLDER.finditer(hidden))
            return hidden

        hidden = _with_body(whole, hide, hide)
        return hidden | {"hidden": sorted(names)} if names else reply

    def reveal_reply(self, reply: Json) -> Json:
        if "hidden" not in reply:
            return reply
        known = {one.name: one.value for one in self._project}
        values = {
            name: value
            for name in reply["hidden"]
            if (value := known.get(name, SECRETS.values.get(name))) is not None
        }
        self.unset |= {
            name[7:] for name in reply["hidden"] if name not in values and re.fullmatch(r"secret:\w+", name)
        }
        in_json = {name: reply[name] for name in _HOLD_JSON if name in reply} | {
            "raw_base64": reply.get("raw_base64", False)
        }
        rest = each_text({**reply, "raw": ""}, lambda text: reveal(text, values))

        def escaped(text: str) -> str:
            return reveal(text, values, in_json=True)

        return dict(rest | _with_body(in_json, escaped, escaped))

    def _hide_all(self, text: str) -> str:
        return conceal(SECRETS.hide(text), self._project)


class OldSecrets:
    """Finds a request of format 2 that held a secret. Its key was made from the secret's value."""

    def __init__(self, records: Iterable[Json]) -> None:
        self._keys: dict[str, str] = {}  # by the stored request, without its secrets
        self._places: set[tuple[str, str]] = set()
        for record in records:
            with suppress(KeyError, ValueError):  # it is no application's, or was too long to be stored whole
                request = record["request"] | {"parameters": json.loads(record["request"]["parameters"])}
                if "[secret:" in (text := _plain(SECRETS.hide(encode(request)), ())):
                    self._keys[PLACEHOLDER.sub(HIDDEN, text)] = record["recording"]
                    self._places |= set(_places_in(text))

    def __bool__(self) -> bool:
        return bool(self._keys)

    def key_of(self, described: Json) -> str | None:
        text = encode({name: one for name, one in described.items() if name != "variant"})
        text = _by_place(_plain(text, SECRETS.named), [*self._places])
        return self._keys.get(PLACEHOLDER.sub(HIDDEN, text).replace(NO_KEY, HIDDEN))


def _places_in(text: str) -> Iterator[tuple[str, str]]:
    for found in re.finditer(r"\[secret:(\w+)\]", text):
        yield found[1], SECRETS.hide(text[max(found.start() - 500, 0) : found.start()])[-_CONTEXT:]


def _plain(text: str, values: Sequence[Hidden]) -> str:
    """The placeholders name no spelling, since a dummy may need no escaping where the real value does."""
    return PLACEHOLDER.sub(r"[\1]", conceal(text, values))


def _without_cloud_project(endpoint: str) -> str:
    """Vertex names the account in its address."""
    return re.sub(r"/projects/[^/]+(?=/locations/)", "", endpoint)


def _by_place(text: str, places: Sequence[tuple[str, str]]) -> str:
    """A dummy such as "test" cannot be searched for, so it is found where the real value stood."""
    earlier = None
    while text != earlier:  # the text before one may hold the placeholder of another
        earlier = text
        for variable, before in (place for place in places if place[1] in earlier):
            value = SECRETS.values.get(f"secret:{variable}")
            dummy = f"(?:{NO_KEY}|{escaped_anyhow(value)})" if value else r"[\w-]*+"
            pattern = rf"(?<={re.escape(before)})(?!\[secret:){dummy}(?![A-Za-z0-9])"
            text = re.sub(pattern, f"[secret:{variable}]", text)
    return text


def _with_body(reply: Json, change_body: Callable[[str], str], change_rest: Callable[[str], str]) -> Json:
    changed = dict(each_text({name: one for name, one in reply.items() if name != "raw"}, change_rest))
    if reply.get("raw_base64"):
        changed["raw"] = base64.b64encode(_with_bytes(base64.b64decode(reply["raw"]), change_body)).decode()
    elif "raw" in reply:
        changed["raw"] = change_body(reply["raw"])
    return changed


def _with_bytes(body: bytes, change: Callable[[str], str]) -> bytes:
    """Bedrock streams JSON in frames with a length and checksums, which must fit the changed text."""

    def changed(data: bytes) -> bytes:
        return change(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    heads, payloads, at = [], [], 0
    while len(prelude := body[at : at + 12]) == 12 and zlib.crc32(prelude[:8]).to_bytes(4) == prelude[8:]:
        size, head = int.from_bytes(prelude[:4]), int.from_bytes(prelude[4:8])
        heads.append(body[at + 12 : at + 12 + head])
        payloads.append(body[at + 12 + head : at + size - 4])
        at += max(size, 16)
    if not heads or at != len(body):
        return changed(body)
    wrapped = [_WRAPPED.match(one) for one in payloads]
    inner = [
        base64.b64decode(found[1]) if found else one for one, found in zip(payloads, wrapped, strict=True)
    ]
    frames = []
    for header, found, payload in zip(
        heads, wrapped, changed(b"\n\0\n".join(inner)).split(b"\n\0\n"), strict=False
    ):
        whole = found.string.replace(found[1], base64.b64encode(payload), 1) if found else payload
        frame = (16 + len(header) + len(whole)).to_bytes(4) + len(header).to_bytes(4)
        frame += zlib.crc32(frame).to_bytes(4) + header + whole
        frames.append(frame + zlib.crc32(frame).to_bytes(4))
    return b"".join(frames)


def _unsplit(stream: str, known: Sequence[Hidden]) -> str:
    """A stream sends a text in pieces. Move each hidden value whole into the piece where it starts."""
    if not known or stream.count("\n") < 2:
        return stream
    fields = defaultdict(list)
    for found in _STRING_FIELD.finditer(stream):
        fields[found[1]].append(found)
    changes = []
    for pieces in fields.values():
        text = "".join(one[2] for one in pieces)
        spans = [each.span() for one in known if one.plain in text for each in one.pattern.finditer(text)]
        cuts = accumulate((len(one[2]) for one in pieces), initial=0) if spans else ()
        ends = [max([cut, *(end for start, end in spans if start < cut)]) for cut in cuts]
        changes += [(*one.span(2), text[a:b]) for one, a, b in zip(pieces, ends, ends[1:], strict=False)]
    kept, at = [], 0
    for start, end, piece in sorted(changes):
        kept += [stream[at:start], piece]
        at = end
    return "".join([*kept, stream[at:]])


def each_text(value: Any, change: Callable[[str], str], *, but: Sequence[str] = ()) -> Any:
    """JSON with each of its strings changed, the names of fields too."""
    if isinstance(value, dict):
        return {
            name if but else change(name): one if name in but else each_text(one, change, but=but)
            for name, one in value.items()
        }
    if isinstance(value, list | tuple):
        return [each_text(one, change, but=but) for one in value]
    return change(value) if isinstance(value, str) else value
