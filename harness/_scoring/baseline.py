"""Accepted verdicts: a syrupy amber file per model, with a snapshot per prompt, suite and language.

Only syrupy's serializer is used. Its fixture would delete the snapshots of whatever a run leaves out.
"""

import hashlib
import json
import re
import tempfile
from collections.abc import Collection, Iterator, Mapping, MutableMapping
from contextlib import contextmanager
from functools import cache
from itertools import chain, groupby, product
from pathlib import Path
from typing import Any

from harness._config.default_run import DefaultRunEntry
from harness._config.project import bundle
from harness._config.suites import find_suites
from harness._core.errors import UsageError
from harness._core.files import read_text
from harness._core.lock import locked
from harness._core.secrets import hide
from harness._core.spill import SpillDict, sorted_by
from harness._core.text import clip, encodable, json_line, one_line
from harness._core.types import Completion, Json, Result, Run
from harness._scoring.cases import CaseScore
from harness._scoring.types import Unit

FORMAT = 3
_HEADER = "About"  # sorts before the other names, which start with "["
HOW_ASKED = (
    "app",
    "app_model",
    "base_url",
    "prompt",
    "temperature",
    "judge",
    "user",
    "repeat",
    "grades",
    "versus",
)
_LIMIT_MB = 512
_AFTER_ENTRY = re.compile(r"\s*(?:,\s*|(\]\s*\Z))")


class Baseline(dict[str, MutableMapping[Unit, CaseScore]]):
    """One model's cases, by prompt."""

    def __init__(self, header: Json) -> None:
        self.model: str = header.get("model", "")
        self.made_with: list[Json] = header.get("made_with", [])  # the flags of each update, the latest last
        # Those that come from an eval's `prompts`, each with its suite.
        self.own_prompts = {(prompt, suite) for prompt, suite in header.get("own_prompts", ())}
        self.files: dict[str, list[str]] = header.get("files", {})  # by suite, where all of them are known
        self.samples, self.replies = cache(self._samples), cache(self._replies)

    def _samples(self, prompt: str) -> int:
        return max(len(each) for case in self[prompt].values() for each in case.credits.values())

    def _replies(self, prompt: str) -> frozenset[str]:
        """Of all cases together, so that renaming a case does not make its replies new."""
        return frozenset(one for case in self.get(prompt, {}).values() for one in case.replies)

    def judge(self, suites: Collection[str]) -> str | None:
        """The judge that any of these suites was last accepted with."""
        updates = (one for one in reversed(self.made_with) if any(name in suites for name in one["suites"]))
        return next((one["flags"]["judge"] for one in updates if one["flags"].get("judge")), None)

    def may_have_other_cases(self, suite: str, flags: Json | None, unloaded: Collection[str]) -> bool:
        """Whether some of the suite's entries may come from data that a run does not load.

        `flags` is None for a run with the baseline's own. `unloaded` are the suite packages that it lacks.
        """
        updates = [one for one in self.made_with if suite in one["suites"]]
        if not updates or any(one["packages"] is None for one in updates):
            # It does not say what it was made with, so a suite with flags may have had any data.
            own = [one for one in find_suites().values() if suite in one.markers]
            return any(one.suite.flags or one.suite.name in unloaded for one in own)
        return any(
            any(name in unloaded for name in one["packages"])
            or (flags is not None and sources_of(one["flags"]) != sources_of(flags))
            for one in updates
        )

    def updates(self) -> list[Json]:
        """`made_with`, after the likely flags of what it lacks: entries of format 1, or of a listed run."""
        repeats: dict[tuple[str, str, str], int] = {}  # by --prompt, suite and language
        for name, cases in self.items():
            for (suite, lang, _), case in cases.items():
                part = self.system_prompt(name, suite), suite, lang
                repeats[part] = max(repeats.get(part, 1), *map(len, case.credits.values()))
        for one in self.made_with:
            for prompt, suite in product(one["prompts"], one["suites"]):
                repeats.pop((self.system_prompt(prompt, suite), suite, one["flags"]["lang"]), None)
        likely = [
            {
                "suites": [suite],
                "prompts": [prompt],
                "packages": None,
                "flags": {"prompt": [prompt], "lang": lang, "repeat": repeat},
            }
            for (prompt, suite, lang), repeat in sorted(repeats.items(), reverse=True)
        ]
        return [*likely, *self.made_with]

    def system_prompt(self, prompt: str, suite: str) -> str:
        """The --prompt that an entry was asked with: `cot` for `cot`, and for an eval's own `terse+cot`."""
        return prompt.partition("+")[2] or "baseline" if (prompt, suite) in self.own_prompts else prompt


def reply_reference(key: str, text: str) -> str:
    """A refresh records another reply under the same key, so the text's digest tells which is meant."""
    return f"{key.partition('-')[0]}:{_digest(hide(text))}"


def has_text_of(reference: str, text: str) -> bool:
    """For a reference of format 2, which cut an application's answer at 1,000 characters."""
    if reference.startswith("text:"):
        return reference == f"text:{clip(hide(text), 1000)}"
    return reference.endswith(f":{_digest(hide(text))}")


def model_reply_digest(key: str, reply: Completion) -> str:
    return _digest(hide(repr((key, *reply.said))))


def reply_digests(result: Result, run: Run) -> tuple[list[str], list[str], list[str]]:
    """Of a result's model replies, of its application's answers, and of its judge's replies."""
    models: list[str] = []
    answers: list[str] = []
    judged: list[str] = []
    for keys, digests in ((result.replies + result.user_replies, models), (result.judge_replies, judged)):
        for key, reply in ((key, run.replies[key]) for key in keys if key in run.replies):
            if reply.source != "app":
                digests.append(model_reply_digest(key, reply))
            else:
                answers.append(_digest(hide(repr((result.unit, result.sample, reply.text)))))
    return models, answers, judged


class Baselines:
    def __init__(self, folder: Path, *, bundled: bool = False) -> None:
        """With `bundled`, the shipped baseline serves a model for which the project has none."""
        self.folder = folder
        self._shipped = bundle() / "fixtures" / "baselines" if bundled else folder
        self._loaded: dict[str, Baseline] = {}

    def path(self, model: str) -> Path:
        """The hash keeps apart names that differ only in letter case or in what a file name cannot hold."""
        slug = re.sub(r"[^a-z0-9_-]+", "-", model.lower()).strip("-")[:60] or "model"
        return self.folder / f"{slug}-{_digest(model)}.ambr"

    def load(self, model: str) -> Baseline:
        if model not in self._loaded:
            own = self.path(model)
            self._loaded[model] = _read(own) or _read(self._shipped / own.name)
        return self._loaded[model]

    def models(self) -> list[str]:
        """The models that have a baseline. A damaged file only matters to a run of its own model."""
        found = []
        for path in self.folder.glob("*.ambr"):
            try:
                found.append(str(json.loads(_snapshots(path)[_HEADER])["model"]))
            except (UsageError, ValueError, LookupError, TypeError):
                continue
        return sorted(found)

    def made_with(self) -> list[DefaultRunEntry]:
        """How to ask again for all that has a baseline, the latest update first."""
        found = []
        for path in sorted(self.folder.glob("*.ambr")):
            baseline = _read(path)
            present = {unit[0] for cases in baseline.values() for unit in cases}
            for one in reversed(baseline.updates()):
                if suites := tuple(name for name in one["suites"] if name in present):
                    packages = None if one["packages"] is None else tuple(one["packages"])
                    found.append(
                        DefaultRunEntry((baseline.model,), suites, one["flags"], str(path), packages)
                    )
        return found

    @contextmanager
    def editing(self, model: str) -> Iterator[Baseline]:
        """The project's own baseline, which no other command changes meanwhile."""
        # The lock file stays behind, so it is kept out of a folder that users commit.
        with locked(Path(tempfile.gettempdir(), f"baselines-{_digest(str(self.folder.resolve()))}")):
            yield _read(self.path(model))

    def save(self, model: str, baseline: Baseline) -> None:
        _write(self.path(model), model, baseline)
        self._loaded.pop(model, None)


def data_flags(flags: Mapping[str, object]) -> Json:
    """The flags that choose the cases, as against how they are asked and graded."""
    return {name: value for name, value in flags.items() if name not in HOW_ASKED}


def sources_of(flags: Mapping[str, object]) -> Json:
    """The flags that say where the cases come from, as against which of them are taken."""
    taken = ("lang", "limit", "responses", *(() if "generate" in flags else ("seed",)))
    return {name: value for name, value in data_flags(flags).items() if name not in taken}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def _line(case_id: str, case: CaseScore) -> str:
    entry: Json = {"case": case_id}
    for name in sorted(case.credits):
        credits = [int(credit) if credit == int(credit) else credit for credit in case.credits[name]]
        entry.setdefault("missed" if name in case.misses else "met", {})[name] = credits
    entry = {key: entry[key] for key in ("case", "met", "missed") if key in entry}
    if case.cost_usd is not None:
        entry["cost_usd"] = float(f"{case.cost_usd:.10g}")
    if case.truncated:
        entry["truncated"] = round(case.truncated, 6)
    if case.digest:
        entry["digest"] = case.digest
    if checks := {name: case.checks[name] for name in sorted(case.credits) if name in case.checks}:
        entry["checks"] = checks
    if case.version != 1:
        entry["version"] = case.version
    if odd := {name: case.missed_samples[name] for name in sorted(case.credits.keys() & case.missed_samples)}:
        entry["missed_samples"] = odd
    if values := {name: case.values[name] for name in sorted(case.credits.keys() & case.values)}:
        entry["values"] = json.loads(hide(json.dumps(values)))
    if any(case.said):
        entry["said"] = case.said
    if case.replies:
        entry["replies"] = " ".join(case.replies)
    return json_line(json.dumps(entry, ensure_ascii=False)).rstrip()


def _texts(baseline: Baseline) -> Iterator[tuple[str, str]]:
    """The name and the text of each snapshot."""
    for prompt, cases in baseline.items():
        for part, units in groupby(sorted_by(cases), lambda unit: unit[:2]):
            lines = (_line(unit[2], cases[unit]) for unit in units)
            yield json.dumps([prompt, *part]), "[\n{}\n]".format(",\n".join(lines))


def _write(path: Path, model: str, baseline: Baseline) -> None:
    from syrupy.data import Snapshot, SnapshotCollection
    from syrupy.extensions.amber.serializer import AmberDataSerializer

    header = {"format": FORMAT, "model": model, "made_with": baseline.made_with}
    header |= {"own_prompts": sorted(baseline.own_prompts)} if baseline.own_prompts else {}
    header |= {"files": dict(sorted(baseline.files.items()))} if baseline.files else {}
    collection = SnapshotCollection(location=str(path))
    for name, text in chain([(_HEADER, json.dumps(header, ensure_ascii=False, indent=1))], _texts(baseline)):
        collection.add(Snapshot(name=name, data=AmberDataSerializer.serialize(encodable(text))))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        AmberDataSerializer.write_file(collection, file_lock=False)
    except OSError as error:
        raise UsageError(
            f"cannot write {path}: {error.strerror}; free space or choose another folder"
        ) from None


def _damaged(path: Path, cause: str) -> UsageError:
    return UsageError(
        f"{path}: damaged baseline ({cause}); restore it, or delete it and use --snapshot-update"
    )


def _snapshots(path: Path) -> dict[str, str]:
    from syrupy.extensions.amber.serializer import AmberDataSerializer, MalformedAmberFile

    # syrupy passes over stray lines and an unfinished end, which here would lose entries unnoticed.
    text = read_text(path, limit_mb=_LIMIT_MB)
    if stray := re.search(r"^(?!# |  |$)", text, re.MULTILINE):
        line = text.count("\n", 0, stray.start()) + 1
        raise _damaged(path, f"line {line} does not belong, perhaps a merge conflict")
    if not text[-1000:].rstrip().endswith("# ---"):
        raise _damaged(path, "its end is missing")
    del text
    try:
        collection = AmberDataSerializer.read_file(str(path))
    except MalformedAmberFile as error:
        raise _damaged(path, str(error)) from None
    return {snapshot.name: str(snapshot.data).strip().strip("'") for snapshot in collection}


def _read(path: Path) -> Baseline:
    if path.parent.is_file():
        raise UsageError(f"{path.parent}: a file, not a folder of baselines; give --baselines a folder")
    if not path.exists():
        return Baseline({})
    snapshots = _snapshots(path)
    name = _HEADER
    try:
        header = json.loads(snapshots.pop(_HEADER))
        if (version := header["format"]) > FORMAT:
            raise UsageError(
                f"{path}: baseline format {version} is newer than this version; upgrade pytest-llm-bench"
            )
        baseline = Baseline(header)
        for name, text in snapshots.items():
            prompt, suite, lang = json.loads(name)
            cases = baseline.setdefault(prompt, SpillDict())
            for case_id, case in _cases(text):
                if (suite, lang, case_id) in cases:
                    raise _damaged(path, f"case {one_line(case_id, 60)} is there twice")
                cases[suite, lang, case_id] = case
    except (ValueError, LookupError, TypeError, AttributeError):
        raise _damaged(path, f"the snapshot {one_line(name, 80)} cannot be read") from None
    return baseline


def _entries(text: str) -> Iterator[Any]:
    """Of a JSON list, one at a time, since as objects they take eight times the memory of their text."""
    decode, after = json.JSONDecoder().raw_decode, re.match(r"\s*\[\s*(\]\s*\Z)?", text)
    while after and not after[1]:
        entry, end = decode(text, after.end())
        yield entry
        after = _AFTER_ENTRY.match(text, end)
    if not after:
        raise ValueError


def _cases(text: str) -> Iterator[tuple[str, CaseScore]]:
    for entry in _entries(text):
        missed, cost = entry.get("missed", {}), entry.get("cost_usd")
        credits = {name: list(map(float, each)) for name, each in (entry.get("met", {}) | missed).items()}
        if not credits or not all(credits.values()):
            raise ValueError
        cost, truncated = None if cost is None else float(cost), float(entry.get("truncated", 0))
        case = CaseScore(
            credits, dict.fromkeys(missed, ""), cost, truncated, digest=str(entry.get("digest", ""))
        )
        case.checks, case.version = dict(entry.get("checks", {})), entry.get("version", 1)
        if "missed_samples" in entry:
            case.missed_samples = dict(entry["missed_samples"])
        if "values" in entry:
            case.values = {name: [*map(dict, each)] for name, each in entry["values"].items()}
        case.said = [[entry["reply"]]] if "reply" in entry else entry.get("said", ())  # format 2 has `reply`
        case.replies = entry.get("replies", "").split()
        yield str(entry["case"]), case
