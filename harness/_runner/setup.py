"""Turns flags, the environment and pyproject.toml into the checked settings of one run."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from harness._config.flags import FLAGS, as_shown, spelled
from harness._config.project import Project
from harness._config.sources import ConfigSources
from harness._core.errors import UsageError
from harness._core.scenario import Options
from harness._core.types import Limits, Model
from harness._runner.model_selection import ModelSelection
from harness._runner.responses import Responses, load_responses
from harness._runner.selection import Selection

DEFAULT_MAX_COST = 5.0
LANGUAGES = ("en", "fr", "ko")
_NOT_REPEATED = (
    "model",
    "replay",
    "shard",
    "run",
    "gate",
    "min_score",
    "max_drop",
    "max_cost_rise",
    "report_dir",
)
_EXCLUSIVE = (("replay", "refresh"), ("responses", "repeat"), ("responses", "prompt"))


@dataclass(frozen=True)
class Spending:
    """Whom the broker may ask, and within what bounds."""

    models: Mapping[str, Model]
    live: frozenset[str]  # the others only replay
    keys: Mapping[str, str] = field(repr=False)  # by variable
    recordings: Path
    refresh: bool = False
    stream: bool = False
    max_cost: float | None = None  # None: the default, which also refuses a run that is likely to pass it
    concurrency: int | None = None
    retries: int = 6
    deadline: float = 300
    responses: Responses | None = None
    record_flags: Sequence[str] = ()  # what to repeat in the command that records a missing reply


@dataclass(frozen=True)
class Settings:
    selection: Selection
    spending: Spending
    baselines: Path
    report_dir: Path
    run_name: str | None
    estimate: bool
    limits: Limits | None


def load_settings(
    flags: Mapping[str, Any], project: Project, also_models: Sequence[str] = (), picks: Sequence[str] = ()
) -> Settings:
    """`picks` are the words that chose the tests, such as `-m mcq`."""
    given = ConfigSources(flags, project)
    for first, second in _EXCLUSIVE:
        if flags.get(first) and flags.get(second):
            raise UsageError(f"{spelled(first)} and {spelled(second)} exclude each other; drop one")
    if given.text("base_url") == "":  # an unset variable in CI, which must not send the run elsewhere
        raise given.refuse("base_url", "give the server's address, or drop the flag")
    options = _options(given)
    models_chosen = ModelSelection(given, options)
    selection = Selection(
        (),
        options,
        limit=given.whole("limit", 1),
        seed=given.whole("seed", 0) or 0,
        repeat=given.whole("repeat", 1, 1000) or 1,
        shard=_shard(given),
    )
    responses = None
    if path := given.path("responses"):
        responses = load_responses(path, given.words("model") if flags.get("model") else ())
        answered: dict[str, list[tuple[str, str, int]]] = {}
        for model, prompt, case, sample in sorted(responses.replies):
            answered.setdefault(case, []).append((model, prompt, sample))
        # A standing NUM_QUESTIONS must not cut a file of answers unnoticed.
        selection = replace(selection, answered=answered, limit=flags.get("limit") and selection.limit)
    else:
        selection = replace(selection, combinations=models_chosen.combinations())
    entries = [*(responses.replies if responses else ()), *selection.pairs()]
    models, prompts = (tuple(dict.fromkeys(entry[place] for entry in entries)) for place in (0, 1))
    options = replace(options, models=models, prompts=prompts)
    selection = replace(selection, options=options, judge=models_chosen.add_judge())
    for name in also_models:
        models_chosen.add_supporting_model(name)
    limits = given.limits()
    if limits and 0 < (floor := limits.min_score or 0) <= 1:
        options.note(f"--min-score {floor:g} means {floor:g}%; for {floor:.0%}, write {floor * 100:g}")
    return Settings(
        selection,
        _spending(given, models_chosen, responses, picks),
        baselines=project.folder("baselines", flags.get("baselines")),
        report_dir=project.folder("report_dir", flags.get("report_dir")),
        run_name=given.text("run"),
        estimate=given.on("estimate"),
        limits=limits,
    )


def _spending(
    given: ConfigSources, models_chosen: ModelSelection, responses: Responses | None, picks: Sequence[str]
) -> Spending:
    environ = given.project.environ
    variables = {model.provider.key_variable for model in models_chosen.models.values()}
    retries = given.whole("retries", 0, 100)
    return Spending(
        models_chosen.models,
        live=frozenset() if given.on("replay") else frozenset(models_chosen.named),
        keys={name: environ[name].strip() for name in variables if name and name in environ},
        recordings=given.project.folder("recordings", given.flags.get("recordings")),
        refresh=given.on("refresh"),
        stream=given.on("stream"),
        max_cost=given.number("max_cost", 0),
        concurrency=given.whole("concurrency", 1, 1024),
        retries=Spending.retries if retries is None else retries,
        deadline=given.number("deadline", 0.01) or Spending.deadline,
        responses=responses,
        record_flags=[*picks, *as_shown(given.flags, [name for name in FLAGS if name not in _NOT_REPEATED])],
    )


def _options(given: ConfigSources) -> Options:
    lang = (given.text("lang") or "en").casefold()
    if lang not in LANGUAGES:
        raise given.refuse("lang", f"use one of {', '.join(LANGUAGES)}")
    default_map = given.project.root / Options.anonymization_map
    return Options(
        lang=lang,
        datasets=given.each("dataset"),
        subjects=given.each("subject"),
        answer_base=given.whole("answer_base", 0, 1),
        half_credit=given.on("half_credit"),
        grades=given.path("grades"),
        ifeval=given.text("ifeval"),
        lengths=_lengths(given),
        vault=given.path("vault"),
        anonymization_map=given.path("anonymization_map") or default_map,
        no_anonymize=given.on("no_anonymize"),
    )


def _lengths(given: ConfigSources) -> tuple[int, ...]:
    lengths = set()
    for word in given.words("lengths"):
        match = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?)(k?)", word.casefold())
        length = round(float(match[1]) * (1000 if match[2] else 1)) if match else 0
        if not 500 <= length <= 1_000_000:
            raise given.refuse("lengths", "give token counts from 500 to 1000k, as in 1k,8k,128k")
        lengths.add(length)
    return tuple(sorted(lengths))


def _shard(given: ConfigSources) -> tuple[int, int] | None:
    typed = given.text("shard")
    if typed is None:
        return None
    match = re.fullmatch(r"([0-9]{1,4})/([0-9]{1,4})", typed)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise given.refuse("shard", "write I/N with I from 1 to N, as in 2/4")
    return int(match[1]), int(match[2])
