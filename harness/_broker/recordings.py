"""The store of replies: append-only JSON Lines, a folder for each model. See docs/recordings.md."""

import json
import os
import re
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import fields
from functools import cache, cached_property, partial
from itertools import compress
from pathlib import Path
from typing import Any

from harness._broker.placeholders import OldSecrets, Placeholders, each_text
from harness._broker.recording_files import FORMAT, ModelFolder, append, read_lines
from harness._broker.recording_key import beyond_text, digest, encode, identity_of, key_of_text, settings_of
from harness._broker.request_difference import differs_only_in_digits, nearest_difference
from harness._config.project import bundle
from harness._config.settings import Settings
from harness._core import clock
from harness._core.files import write_bytes, write_text
from harness._core.parts import ImagePart, ToolCall
from harness._core.records import plain
from harness._core.secrets import NO_KEY, SECRETS, hide
from harness._core.stored_once import pack, unpack
from harness._core.text import encodable, json_line
from harness._core.types import Completion, Json, Model, Request

_KEY_VARIABLES, _SECRET_PLACES, _ADDRESSES = "key_variables.jsonl", "secret_places.jsonl", "addresses.jsonl"
# The fields of an application's call that are stored as its messages and tools.
_IN_MESSAGES = ("messages", "input", "system", "instructions", "tools", "contents", "texts", "requests")
_IMAGE_KINDS = ("png", "jpeg", "webp", "gif", "bin")
_REPLY_DEFAULTS = {field.name: field.default for field in fields(Completion)}  # which are not written
_REPEATED = ("finish_reason", "served_model", "cost_origin")
_DIGEST = re.compile(rb'(?<=")[0-9a-f]{16}(?:[0-9a-f]{48})?(?=\\?")')  # of a part, an image or vectors
_LOST = "(a part that is missing from the recordings)"


def model_folder(root: Path, model: Model) -> Path:
    return root / model_slug(model.id)


def model_slug(name: str) -> str:
    # Names that collapse to one folder do no harm, since the key tells their recordings apart.
    return re.sub(r"[^a-z0-9._-]+", "_", name.casefold())[:80].strip("._") or "model"


class Recordings:
    def __init__(
        self, root: Path, placeholders: Placeholders | None = None, *, bundled: bool = False
    ) -> None:
        """With `bundled`, the shipped recordings serve where the project has none. They are only read."""
        self.root = root
        self.with_secrets: set[Path] = set()  # files of an earlier format in which a secret was seen
        self._placeholders = placeholders or Placeholders()
        shipped = bundle() / "fixtures" / "recordings"
        self._shipped = Recordings(shipped) if bundled and root != shipped else None
        self._folders: dict[str, ModelFolder] = {}
        self._old: dict[str, OldSecrets] = {}  # by model
        self._lock = threading.RLock()

    @classmethod
    def of(cls, settings: Settings) -> "Recordings":
        SECRETS.learn_variables(settings.project.environ)
        placeholders = Placeholders(settings.project.root, settings.scrub)
        return cls(settings.recordings, placeholders, bundled="recordings" not in settings.flags)

    def key_of(self, request: Request, *, live: bool = False, refresh: bool = False) -> str:
        """The key that the request is recorded under, or else the one that it will be."""
        identity = identity_of(request)
        first, *others = map(key_of_text, self._placeholders.identities(identity, self._secret_places))
        if refresh or not (others or request.app_call) or self._records(request.model, first):
            return first
        tries = [(key, FORMAT) for key in others]
        tries += [(key, 2) for key in (self._keys_in_format_2(request) if request.app_call else ())]
        for key, latest in tries:
            if found := [one for one in self._records(request.model, key) if one["format"] <= latest]:
                if live and others and found[0]["format"] < 3:
                    # Its key rests on this machine's secret or path, so a copy lets other machines replay it.
                    with suppress(OSError):
                        self.put(first, request, found[0]["case"], self._reply(found[0]))
                        return first
                return key
        return first

    def _keys_in_format_2(self, request: Request) -> Iterator[str]:
        """It knew no `variant`, and kept secrets in the key. A replay gives the application dummy keys."""
        with self._lock:
            if (model := request.model.id) not in self._old:
                self._old[model] = OldSecrets(self._folder(model).of_format(2))
        exact = encode({name: one for name, one in identity_of(request).items() if name != "variant"})
        real = (exact.replace(NO_KEY, one.value) for one in SECRETS.named if NO_KEY in exact)
        yield from map(key_of_text, [exact, *real])
        if (old := self._old[model]) and (key := old.key_of(_describe(request))):
            yield key

    def get(self, model: Model, key: str, up_to_format: int = FORMAT, since: str = "") -> list[Completion]:
        """The newest first, whatever the order of lines. A refresh or a git merge leaves several."""
        replies = []
        for record in self._records(model, key):
            if record["format"] <= up_to_format and record["at"] >= since:
                reply = self._reply(record)
                # Format 1 kept no tool calls, so such a reply with no text has lost all that it said.
                if reply.text or reply.tool_calls or reply.finish_reason != "tool_calls":
                    replies.append(reply)
        return replies

    def replies(self, key: str) -> Iterator[Completion]:
        """Every reply under this key, whichever model gave it."""
        for path in sorted(self.root.glob(f"*/{key[0]}.jsonl")):
            with self._lock:
                records = self._folder(path.parent.name).records(key)
            yield from map(self._reply, records)
        yield from self._shipped.replies(key) if self._shipped else ()

    def put(self, key: str, request: Request, case: str, reply: Completion) -> None:
        described = self._placeholders.hide_request(_describe(request))
        stored = {name: getattr(reply, name) for name in _REPLY_DEFAULTS}
        stored = {name: plain(one) for name, one in stored.items() if one != _REPLY_DEFAULTS[name]}
        if request.model.provider.endpoint == "app":  # a service knows secrets that it was not sent
            SECRETS.learn_from(f"{reply.text} {reply.raw}")
        for part in (part for message in request.messages for part in message.parts):
            if isinstance(part, ImagePart) and not self.image(part.digest):
                self._store(part)
        with self._lock:
            for variable, before in self._placeholders.places(identity_of(request)):
                if (variable, before) not in self._secret_places:
                    self._secret_places = [*self._secret_places, (variable, before)]
                    self._note(_SECRET_PLACES, variable=variable, after=before)
            folder, parts = self._folder(request.model.id), dict[str, str]()
            record = {
                "recording": key,
                "format": FORMAT,
                "at": clock.now().isoformat(timespec="microseconds"),
                "case": case,
                "request": pack(described, parts.setdefault),
                "reply": self._placeholders.hide_reply(stored),
            }
            lines = [f'{{"part": "{id_}", "is": {one}}}' for id_, one in parts.items() if not folder.has(id_)]
            lines.append(json.dumps(record, ensure_ascii=False))
            folder.append(key, "".join(json_line(encodable(line)) for line in lines))

    def image(self, digest: str) -> Path | None:
        paths = (self.root / "images" / f"{digest}.{kind}" for kind in _IMAGE_KINDS)
        found = next(filter(Path.is_file, paths), None) if digest.isalnum() else None
        return found or (self._shipped.image(digest) if self._shipped else None)

    def key_variables(self) -> dict[str, list[str]]:
        """By application: the names of the variables that held its keys when its calls were recorded."""
        found: dict[str, list[str]] = {}
        for app, variable in self._notes(_KEY_VARIABLES, "app", "variable"):
            found.setdefault(app, []).append(variable)
        return found

    def add_key_variable(self, app: str, variable: str) -> None:
        self._note(_KEY_VARIABLES, app=app, variable=variable)

    def secret_variables(self) -> set[str]:
        """The names of the variables whose values stood in a recorded request."""
        return {variable for variable, _ in self._secret_places}

    def addresses(self) -> set[str]:
        """The base URLs that have answered a model call."""
        found = {url for (url,) in self._notes(_ADDRESSES, "url")}
        for path in self.root.glob("*/?.jsonl"):  # format 2 named them only in its records
            with path.open("rb") as file:
                first = re.findall(rb'"format": 2, .*?"endpoint": "(https?://[^"\s]+)', file.read(2**16))
            found |= {url.decode() for url in first}
        return found

    def add_address(self, url: str) -> None:
        self._note(_ADDRESSES, url=hide(url))

    def difference(self, request: Request, case: str) -> str | None:
        """How the nearest recording of this case differs from the request, if there is one."""
        return nearest_difference(*self._to_compare(request, case))

    def differs_only_in_digits(self, request: Request, case: str) -> bool:
        wanted, recorded = self._to_compare(request, case)
        return any(differs_only_in_digits(wanted, one) for one in recorded)

    def notes(self) -> Iterator[str]:
        if files := sorted(os.path.relpath(path, self.root.parent) for path in self.with_secrets):
            named = ", ".join(files[:5]) + (f" and {len(files) - 5:,} more" if files[5:] else "")
            yield (
                f"a key or password stands in {named}; `harness clean` replaces it, and the recordings "
                "still replay. If the file was ever committed, revoke the key"
            )
        if unset := ", ".join(sorted(self._placeholders.unset)):
            yield (
                f"recorded replies held the value of {unset}, which is not set here, so they were scored "
                "with a placeholder; set it, if only to a dummy"
            )

    def clean(self) -> Iterator[Path]:
        """Replace the secrets that the files hold. Yields each file that had any."""

        def cleaned(line: bytes, found: Json | None) -> str:
            if found is None:
                return hide(line.decode(errors="replace"))
            if (hidden := self._without_secrets(found)) == found:
                return line.decode(errors="replace")
            return json_line(encodable(json.dumps(hidden, ensure_ascii=False)))

        for path in sorted(self.root.glob("*/*.jsonl")):
            if any(cleaned(*one) != one[0].decode(errors="replace") for one in read_lines(path)):
                write_text(path, (cleaned(*one) for one in read_lines(path)), verbatim=True)
                yield path

    def others(self, keys: Collection[str], *, delete: bool) -> Iterator[Json]:
        """The records under any other key. The parts and files that only they use are deleted with them."""
        images = {path.stem: path for path in (self.root / "images").glob("[0-9a-f]" * 64 + ".*")}
        for folder in sorted(self.root.glob("*/")):
            files, used, inside = sorted(folder.glob("*.jsonl")), list[bytes](), dict[bytes, list[bytes]]()
            for line, found in (one for path in files for one in read_lines(path)):
                if found and "part" in found:
                    inside[found["part"].encode()] = _DIGEST.findall(line)
                elif found and found["recording"] not in keys:
                    yield found
                else:
                    used += _DIGEST.findall(line)
            vectors = {path.stem: path for path in folder.glob("*.vectors")}
            for name in used:  # which grows by what each part refers to
                used += inside.pop(name, ())
                images.pop(name.decode(), None)
                vectors.pop(name.decode(), None)
            for path in files if delete else ():
                _rewrite(path, partial(_is_used, keys=keys, unused_parts=inside))
            for path in vectors.values() if delete else ():
                path.unlink()
        for path in images.values() if delete else ():
            path.unlink()

    def _records(self, model: Model, key: str) -> list[Json]:
        with self._lock:
            records = (folder := self._folder(model.id)).records(key)
        if not records and self._shipped and model.provider.name == "llama-server":
            return self._shipped._records(model, key)
        self._look_for_secrets(folder, records)
        if len(records) > 1:
            records.sort(key=lambda one: (one["at"], json.dumps(one)), reverse=True)
        return records

    def _look_for_secrets(self, folder: ModelFolder, records: list[Json]) -> None:
        for record in records:
            is_suspect = record["format"] < 3 and hide(text := encode(record)) != text
            if is_suspect and self._without_secrets(record) != record:
                self.with_secrets.add(folder.file_of(record["recording"]))

    def _without_secrets(self, line: Json) -> Json:
        if "part" in line:
            return line | {"is": each_text(line["is"], hide)}
        SECRETS.learn_from(encode(line["request"]))
        reply = Placeholders().hide_reply(line["reply"])
        return line | {"request": each_text(line["request"], hide), "reply": reply}

    def _reply(self, record: Json) -> Completion:
        stored = self._placeholders.reveal_reply(record["reply"])
        if "tool_calls" in stored:
            stored["tool_calls"] = tuple(ToolCall(**call) for call in stored["tool_calls"])
        if "headers" in stored:
            stored["headers"] = tuple(map(tuple, stored["headers"]))
        for name in _REPEATED:
            if type(stored.get(name)) is str:
                stored[name] = sys.intern(stored[name])
        return Completion(*map(stored.get, _REPLY_DEFAULTS, _REPLY_DEFAULTS.values()))

    def _to_compare(self, request: Request, case: str) -> tuple[Json, list[Json]]:
        def comparable(described: Json) -> Json:
            return dict(self._placeholders.scrubbed(self._placeholders.hide_request(described)))

        with self._lock:
            records = (folder := self._folder(request.model.id)).of_case(case)
            load = cache(lambda id_: _LOST if (part := folder.part(id_)) is None else part)
            recorded = [
                comparable(self._placeholders.as_now(unpack(one["request"], load))) for one in records
            ]
        self._look_for_secrets(folder, records)
        return comparable(json.loads(encode(_describe(request)))), recorded

    def _folder(self, model: str) -> ModelFolder:
        if model not in self._folders:
            slug = model_slug(model)
            self._folders[model] = self._folders.setdefault(slug, ModelFolder(self.root / slug))
        return self._folders[model]

    def _store(self, image: ImagePart) -> None:
        if image.data or Path(image.path).is_file():
            kind = image.media_type.removeprefix("image/")
            name = f"{image.digest}.{kind if kind in _IMAGE_KINDS else 'bin'}"
            write_bytes(self.root / "images" / name, image.data or Path(image.path).read_bytes())

    @cached_property
    def _secret_places(self) -> list[tuple[Any, ...]]:
        places = self._notes(_SECRET_PLACES, "variable", "after")
        for variable, _ in places:
            SECRETS.learn_variable(variable)
        return places

    def _notes(self, name: str, *columns: str) -> list[tuple[Any, ...]]:
        """The rows of one of the small files beside the models' folders."""
        rows = []
        with suppress(OSError):
            for line in (self.root / name).read_bytes().splitlines():
                with suppress(ValueError, KeyError, TypeError):
                    rows.append(tuple(str(json.loads(line)[column]) for column in columns))
        return [*dict.fromkeys(rows)]

    def _note(self, name: str, **row: str) -> None:
        append(self.root / name, json.dumps({"format": FORMAT, **row}) + "\n")


def _is_used(line: Json, keys: Collection[str], unused_parts: Collection[bytes]) -> bool:
    return line["part"].encode() not in unused_parts if "part" in line else line["recording"] in keys


def _rewrite(path: Path, keep: Callable[[Json], bool]) -> None:
    kept = [not found or keep(found) for _, found in read_lines(path)]
    if not any(kept):
        path.unlink()
    elif not all(kept):
        lines = compress((line.decode(errors="replace") for line, _ in read_lines(path)), kept)
        write_text(path, lines, verbatim=True)


def _describe(request: Request) -> Json:
    """The request as it is stored and compared. Its key is made from all of it, and not from this."""
    messages = [{"role": one.role, "content": one.content} | beyond_text(one) for one in request.messages]
    settings = settings_of(request)
    if call := request.app_call:
        left_out = ("model", *(_IN_MESSAGES if messages else ()))
        rest = {name: value for name, value in call.stored_body.items() if name not in left_out}
        settings |= {"occurrence": call.occurrence, "parameters": each_text(rest, _without_file)}
        settings |= {"variant": dict(call.variant)} if call.variant else {}
    return settings | {"messages": messages}


def _without_file(text: str) -> str:
    is_file = len(text) > 1000 and re.fullmatch(r"(data:[^,]*,)?[A-Za-z0-9+/=_-]+", text)
    return f"({len(text):,} characters of base64, {digest(text)[:12]})" if is_file else text
