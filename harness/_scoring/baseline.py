"""Accepted verdicts: a syrupy amber file per model, with a snapshot per prompt, suite and language.

Only syrupy's serializer is used. Its fixture would delete the snapshots of whatever a run leaves out.
"""

import hashlib
import json
import re
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

from harness._config.default_run import DefaultRunEntry
from harness._config.project import bundle
from harness._config.suites import find_suites
from harness._core.errors import UsageError
from harness._core.files import read_text
from harness._core.lock import locked
from harness._core.secrets import hide
from harness._core.text import clip, encodable, json_line, one_line, plural
from harness._core.types import Completion, Json, Result, Run
from harness._scoring.cases import Cases, CaseScore, by_case
from harness._scoring.types import Unit

FORMAT = 3
_HEADER = "About"  # sorts before the other names, which start with "["
_HOW_ASKED = (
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
_LONGEST_ANSWER = 20_000  # characters of an application's answer that are kept
_REPLACED = "replaced, since the question or the rules changed"
_REMOVED = "removed in whole or part, being skipped or gone"
_LEFT_OUT = "left out for errors, a required miss or the lack of a judge"


class Baseline(dict[str, dict[Unit, CaseScore]]):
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
            or (flags is not None and _sources(one["flags"]) != _sources(flags))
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

    def update(self, run: Run) -> list[str]:
        """Accept the run's verdicts, leaving alone whatever it did not score. Returns lines to print."""
        models: dict[str, dict[str, Cases]] = {}
        for (model, prompt), cases in by_case(run).items():
            models.setdefault(model, {})[prompt] = cases
        for one in run.absent:
            models.setdefault(one.model, {})
        faulty = any(result.outcome == "error" for result in run.results)
        return [self._update(run, model, prompts, only_add=faulty) for model, prompts in models.items()]

    def _made_with_of_fixture(self, model: str) -> list[Json]:
        """A fixture's new parameter, such as bot[7], was asked with the flags that made bot[3]."""
        name = model.partition("[")[0]
        others = (one for one in self.models() if one != model and one.partition("[")[0] == name)
        return next(filter(None, (self.load(one).made_with for one in others)), [])

    def _update(self, run: Run, model: str, prompts: Mapping[str, Cases], *, only_add: bool) -> str:
        path = self.path(model)
        counts = dict.fromkeys(("new", "changed", "unchanged", _REPLACED, _REMOVED, _LEFT_OUT), 0)
        # The lock file stays behind, so it is kept out of a folder that users commit.
        with locked(Path(tempfile.gettempdir(), f"baselines-{_digest(str(self.folder.resolve()))}")):
            baseline = _read(path)
            for prompt, cases in prompts.items():
                for unit, case in cases.items():
                    old = baseline.get(prompt, {}).get(unit)
                    if (only_add and case.credits and old) or not _may_be_accepted(case, old):
                        counts[_LEFT_OUT] += 1
                    elif case.credits:
                        _note_replies(case, run)
                        counts[_accept(baseline.setdefault(prompt, {}), unit, case)] += 1
            removed = () if only_add else _remove(baseline, _no_longer_scored(run, model, prompts))
            counts[_REMOVED] = len(removed)
            if written := sum(counts.values()) - counts[_LEFT_OUT]:
                if run.default_run and not baseline.made_with:
                    baseline.made_with = self._made_with_of_fixture(model)
                _note_how_made(baseline, run, prompts)
                _note_files(baseline, run, prompts)
                _write(path, model, baseline)
        self._loaded.pop(model, None)
        told = ", ".join(f"{plural(count, 'case')} {what}" for what, count in counts.items() if count)
        where = f" ({path})" if written else ""
        return one_line(f"Baseline of {model}: {told or 'nothing was scored'}{where}", 2000)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def _may_be_accepted(case: CaseScore, old: CaseScore | None) -> bool:
    return not any(
        one.outcome == "error"
        or (one.required and one.outcome == "missed")
        or (one.cause == "no_judge" and old and one.criterion in old.credits)
        for one in case.results
    )


def _note_replies(case: CaseScore, run: Run) -> None:
    scored = [one for one in case.results if one.outcome != "skipped"]
    case.replies = sorted({each for one in scored for kind in reply_digests(one, run) for each in kind})
    longest = {one.sample: one.replies for one in sorted(scored, key=lambda one: len(one.replies))}
    case.said = [_references(longest[sample], run) for sample in sorted(longest)]


def _references(keys: Iterable[str], run: Run) -> list[str]:
    replies = {key: run.replies[key] for key in keys if key in run.replies}
    answers = [
        f"text:{clip(hide(one.text), _LONGEST_ANSWER)}" for one in replies.values() if one.source == "app"
    ]
    return answers or [
        reply_reference(key, one.text) for key, one in replies.items() if one.source == "model"
    ]


def _no_longer_scored(run: Run, model: str, prompts: Mapping[str, Cases]) -> Iterator[tuple[str, Unit, str]]:
    for prompt, cases in prompts.items():
        for unit, case in cases.items():
            # A forgotten --judge must not cost the baseline its judged criteria.
            skipped = (
                one for one in case.results if one.criterion not in case.credits and one.cause != "no_judge"
            )
            yield from ((prompt, unit, one.criterion) for one in skipped)
    yield from ((one.prompt, one.unit, one.criterion) for one in run.absent if one.model == model)


def _remove(baseline: Baseline, entries: Iterable[tuple[str, Unit, str]]) -> set[tuple[str, Unit]]:
    removed = set()
    for prompt, unit, name in entries:
        if (case := baseline.get(prompt, {}).get(unit)) and case.credits.pop(name, None):
            removed.add((prompt, unit))
            if not case.credits:
                del baseline[prompt][unit]
    return removed


def _note_how_made(baseline: Baseline, run: Run, prompts: Mapping[str, Cases]) -> None:
    own = {
        (name, unit[0])
        for name in prompts
        if run.prompts and name not in run.prompts
        for unit in prompts[name]
    }
    present = {(name, unit[0]) for name in baseline for unit in baseline[name]}
    baseline.own_prompts = (baseline.own_prompts | own) & present
    suites = sorted({unit[0] for cases in prompts.values() for unit, case in cases.items() if case.credits})
    if not (run.flags and suites):
        return
    if run.default_run:  # its flags are only those that were typed over the baseline's own
        baseline.made_with = [
            one | {"flags": one["flags"] | dict(run.flags)} if {*suites} & {*one["suites"]} else one
            for one in baseline.updates()
        ]
        return
    latest = {
        "suites": suites,
        "prompts": sorted(
            {baseline.system_prompt(name, unit[0]) for name in prompts for unit in prompts[name]}
        ),
        "packages": list(run.packages),
        "flags": run.flags,
    }

    def replaced(one: Json) -> bool:
        covered = all(set(one[key] or ()) <= set(latest[key]) for key in ("suites", "prompts", "packages"))
        return covered and _data_flags(one["flags"]) == _data_flags(run.flags)

    baseline.made_with = [*(one for one in baseline.made_with if not replaced(one)), latest]


def _note_files(baseline: Baseline, run: Run, prompts: Mapping[str, Cases]) -> None:
    """A suite's list of files can start only with an update that scored all of its entries."""
    scored = {unit[0] for cases in prompts.values() for unit in cases}
    from_before = {
        unit[0]
        for prompt, cases in baseline.items()
        for unit, case in cases.items()
        if case.credits.keys() - prompts.get(prompt, {}).get(unit, CaseScore()).credits.keys()
    }
    for suite in (scored & run.files.keys()) - (from_before - baseline.files.keys()):
        earlier = baseline.files.get(suite, ()) if suite in from_before else ()
        baseline.files[suite] = sorted({*earlier, *run.files[suite]})


def _data_flags(flags: Mapping[str, object]) -> Json:
    """The flags that choose the cases, as against how they are asked and graded."""
    return {name: value for name, value in flags.items() if name not in _HOW_ASKED}


def _sources(flags: Mapping[str, object]) -> Json:
    """The flags that say where the cases come from, as against which of them are taken."""
    taken = ("lang", "limit", "responses", *(() if "generate" in flags else ("seed",)))
    return {name: value for name, value in _data_flags(flags).items() if name not in taken}


def _accept(cases: dict[Unit, CaseScore], unit: Unit, new: CaseScore) -> str:
    old = cases.get(unit, CaseScore())
    if not old.is_same_case(new):
        cases[unit] = new
        return _REPLACED
    # A -k subset scores only some of a case's criteria. The others keep their verdicts, and where those were
    # given for other replies, the entry names none.
    kept = old.credits.keys() - new.credits.keys()
    merged = cases[unit] = replace(
        new,
        credits=old.credits | new.credits,
        misses=dict.fromkeys([*(kept & old.misses.keys()), *new.misses], ""),
        missed_samples={name: old.missed_samples[name] for name in kept & old.missed_samples.keys()}
        | dict(new.missed_samples),
        checks={**old.checks, **new.checks},
        values={name: old.values[name] for name in kept & old.values.keys()} | dict(new.values),
        said=new.said if not kept or old.said == new.said else (),
        replies=sorted({*new.replies, *(old.replies if kept else ())}),
    )
    if not old.credits:
        return "new"
    return "unchanged" if (old.credits, old.misses) == (merged.credits, merged.misses) else "changed"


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


def _write(path: Path, model: str, baseline: Baseline) -> None:
    from syrupy.data import Snapshot, SnapshotCollection
    from syrupy.extensions.amber.serializer import AmberDataSerializer

    groups: dict[str, list[str]] = {}
    for prompt, cases in baseline.items():
        for unit in sorted(cases):
            name = json.dumps([prompt, *unit[:2]])
            groups.setdefault(name, []).append(_line(unit[2], cases[unit]))
    texts = {name: "[\n" + ",\n".join(lines) + "\n]" for name, lines in groups.items()}
    header = {"format": FORMAT, "model": model, "made_with": baseline.made_with}
    header |= {"own_prompts": sorted(baseline.own_prompts)} if baseline.own_prompts else {}
    header |= {"files": dict(sorted(baseline.files.items()))} if baseline.files else {}
    texts[_HEADER] = json.dumps(header, ensure_ascii=False, indent=1)
    collection = SnapshotCollection(location=str(path))
    for name, text in texts.items():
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
    if not text.rstrip().endswith("# ---"):
        raise _damaged(path, "its end is missing")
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
            cases = baseline.setdefault(prompt, {})
            for case_id, case in _cases(text):
                if cases.setdefault((suite, lang, case_id), case) is not case:
                    raise _damaged(path, f"case {one_line(case_id, 60)} is there twice")
    except (ValueError, LookupError, TypeError, AttributeError):
        raise _damaged(path, f"the snapshot {one_line(name, 80)} cannot be read") from None
    return baseline


def _cases(text: str) -> Iterator[tuple[str, CaseScore]]:
    for entry in json.loads(text):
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
