"""Every setting, declared once. The flags, .env names, pyproject.toml keys and reference come from here."""

import argparse
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from harness._config.project import Project, load_project
from harness._config.suites import SuitePackage, find_suites
from harness._core.errors import UsageError
from harness._core.flag import Flag, Group, number, path, spelled, whole, words
from harness._core.text import suggest
from harness._core.types import Json, Limits

LANGUAGES = ("en", "fr", "ko")
DEFAULT_MAX_COST = 5.0


def _language(typed: str) -> str:
    if typed.casefold() not in LANGUAGES:
        raise ValueError(f"use one of {', '.join(LANGUAGES)}")
    return typed.casefold()


def _address(typed: str) -> str:
    if not typed:  # an unset variable in CI, which must not send the run elsewhere
        raise ValueError("give the server's address, or drop the flag")
    return typed


def _hosts(typed: tuple[str, ...]) -> tuple[str, ...]:
    hosts = tuple(host.casefold().strip("[]") for host in words(typed))
    if not all(re.fullmatch(r"[\w.-]+|[\da-f.]*(:[\da-f.]*){2,}", host) for host in hosts):
        raise ValueError('list names or IP addresses with no scheme, port or *, as in ["db.internal"]')
    return hosts


def _patterns(typed: tuple[str, ...]) -> tuple[str, ...]:
    for pattern in typed:
        try:
            re.compile(pattern)
        except re.error as error:
            raise ValueError(f"write regular expressions in single quotes ({pattern}: {error})") from None
    return typed


def _temperatures(typed: tuple[str, ...]) -> tuple[float, ...]:
    return tuple(dict.fromkeys(map(number(0, 2), words(typed))))


def _minimums(typed: tuple[str, ...]) -> dict[str, float]:
    pairs = [one.rpartition("=") for one in typed]
    if not all(name.strip() for name, _, _ in pairs):
        raise ValueError("write NAME=P, as in triage/intent/recall/fraud=90")
    return {name.strip(): number(0, 100)(least) for name, _, least in pairs}


def _shard(typed: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,4})/([0-9]{1,4})", typed)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ValueError("write I/N with I from 1 to N, as in 2/4")
    return int(match[1]), int(match[2])


_SPENDING: Json = {"group": "Spending"}
_GATE: Json = {"group": "The gate"}
_FILES: Json = {"group": "Runs and files"}
_OPTIMIZER: Json = {"group": "The optimizer"}
_TOML: Json = {"in_pyproject": True}
_PROJECT: Json = {"group": "The project", **_TOML}  # these have no flag


class Settings:
    """A value comes from its flag, else the environment, else .env, else pyproject.toml."""

    # fmt: off
    model: Flag[tuple[str, ...]] = Flag(
        "NAME", "an alias, an OpenRouter id, PROVIDER:ID or all", words,
        repeatable=True, variable="MODELS_OVERRIDE")
    app: Flag[tuple[str, ...]] = Flag(
        "NAME", "an application: MODULE:FUNCTION, a fixture, or a name under `apps:`", words, repeatable=True)
    app_model: Flag[tuple[str, ...]] = Flag(
        "NAME", "send the application's model calls to this model", words, repeatable=True)
    base_url: Flag[str | None] = Flag(
        "URL", "send the named models to this OpenAI-compatible server", _address)
    prompt: Flag[tuple[str, ...]] = Flag(
        "NAME", "a strategy, all, or a text file that becomes the system prompt", repeatable=True)
    temperature: Flag[tuple[float, ...]] = Flag(
        "LIST", "run each model at each of these, as in 0,0.7", _temperatures, repeatable=True)
    lang: Flag[str] = Flag(
        "CODE", "en, fr, or ko for the prompt strategies", _language, default="en", **_TOML)
    judge: Flag[str | None] = Flag("MODEL", "the model for judged criteria and unreadable answers", **_TOML)
    user: Flag[str | None] = Flag("MODEL", "the model that plays the user (default: the judge)", **_TOML)
    responses: Flag[Path | None] = Flag("FILE", "score answers made elsewhere", path)
    grades: Flag[Path | None] = Flag("FILE", "your own grades of the replies", path)
    limit: Flag[int | None] = Flag(
        "N", "a seeded sample of N cases from each data set", whole(1), variable="NUM_QUESTIONS", **_TOML)
    seed: Flag[int] = Flag(
        "N", "the seed of samples and generated cases", whole(0), default=0, variable="SEED", **_TOML)
    repeat: Flag[int] = Flag("N", "recorded samples of each request", whole(1, 1000), default=1, **_TOML)
    generate: Flag[int | None] = Flag("N", "N generated cases for each built-in suite", whole(1, 1_000_000))
    level: Flag[int] = Flag("K", "their difficulty, from 1 to 5", whole(1, 5), default=3)

    replay: Flag[bool] = Flag(None, "use recordings only, never the network", **_SPENDING)
    record: Flag[bool] = Flag(
        None, "run the default run and the tests marked llm, and pay for the missing replies", **_SPENDING)
    refresh: Flag[bool] = Flag(None, "ask again even where a recording exists", **_SPENDING)
    estimate: Flag[bool] = Flag(None, "print what the run would need and cost; send nothing", **_SPENDING)
    max_cost: Flag[float | None] = Flag(
        "USD", f"the most that this run may spend (default {DEFAULT_MAX_COST:g})",
        number(0), **_SPENDING, **_TOML)
    concurrency: Flag[int | None] = Flag(
        "N", "the most requests in flight to one provider (default 16; 2 for Ollama and llama-server)",
        whole(1, 1024), **_SPENDING, **_TOML)
    retries: Flag[int] = Flag(
        "N", "further tries after a transient error", whole(0, 100), default=6, **_SPENDING, **_TOML)
    deadline: Flag[float] = Flag(
        "SECONDS", "the longest that one call may take", number(0.01), default=300, **_SPENDING, **_TOML)
    stream: Flag[bool] = Flag(None, "stream replies and measure the time to the first token", **_SPENDING)
    batch: Flag[bool] = Flag(None, "use the provider's batch API, at half price, and wait", **_SPENDING)
    until_settled: Flag[bool] = Flag(
        None, "with two entries or --gate: stop once the difference is known", **_SPENDING)
    margin: Flag[float] = Flag(
        "P", "with --until-settled: a difference under this many points is none",
        number(0, 100), default=3, **_SPENDING, **_TOML)

    gate: Flag[bool] = Flag(None, "excuse a fall on fresh replies where chance can explain it", **_GATE)
    min_score: Flag[float | None] = Flag(
        "P", "the lowest score allowed, 0 to 100", number(0, 100), **_GATE, **_TOML)
    min_metric: Flag[Mapping[str, float]] = Flag(
        "NAME=P", "the lowest value allowed of a metric, 0 to 100", _minimums,
        repeatable=True, **_GATE, **_TOML)
    max_drop: Flag[float | None] = Flag(
        "P", "the largest drop allowed, in points", number(0, 100), **_GATE, **_TOML)
    max_cost_rise: Flag[float | None] = Flag(
        "P", "the largest rise in cost allowed, in per cent", number(0), **_GATE, **_TOML)

    run: Flag[str | None] = Flag(
        "NAME", "name this run, or add these models to the run of that name", **_FILES)
    shard: Flag[tuple[int, int] | None] = Flag("I/N", "run one of N parts, counted from 1", _shard, **_FILES)
    floor: Flag[bool] = Flag(
        None, "also score responders with no skill (as a setting: in the default run)", **_FILES, **_TOML)
    bulk: Flag[bool] = Flag(None, "grade cases in chunks, with one pytest item for each", **_FILES, **_TOML)
    from_baselines: Flag[bool] = Flag(
        None, "replay what has a baseline, not the listed default run", **_FILES)
    recordings: Flag[Path] = Flag(
        "DIR", "where replies are recorded", path, default=Path("fixtures/recordings"), **_FILES, **_TOML)
    baselines: Flag[Path] = Flag(
        "DIR", "where baselines are kept", path, default=Path("fixtures/baselines"), **_FILES, **_TOML)
    report_dir: Flag[Path] = Flag(
        "DIR", "where reports are written", path, default=Path("reports"), **_FILES, **_TOML)

    proposer: Flag[str | None] = Flag(
        "NAME", "the model that writes the variants (default: the same)", **_OPTIMIZER)
    waves: Flag[int] = Flag(
        "N", "rounds of variants", whole(1, 100), default=3, variable="WAVES", **_OPTIMIZER)
    variants: Flag[int] = Flag("N", "prompts tried in each wave", whole(2, 100), default=10, **_OPTIMIZER)
    no_race: Flag[bool] = Flag(None, "score every candidate on every search case", **_OPTIMIZER)

    evals: Flag[Path] = Flag("DIR", "the folder of your evals", path, default=Path("evals"), **_PROJECT)
    catalogue: Flag[Path] = Flag(
        "FILE", "your own models and apps", path, default=Path("fixtures/models.yaml"), **_PROJECT)
    on_request: Flag[bool] = Flag(None, "run the evals only when one of their flags is given", **_PROJECT)
    allow_hosts: Flag[tuple[str, ...]] = Flag(
        "HOST", "hosts that an app may reach in a replay", _hosts, repeatable=True, **_PROJECT)
    scrub: Flag[tuple[str, ...]] = Flag(
        "REGEX", "text that is sent but left out when a recording is looked up, such as a time",
        _patterns, repeatable=True, **_PROJECT)
    # fmt: on

    def __init__(self, flags: Mapping[str, Any], project: Project) -> None:
        self.flags = {name: value for name, value in flags.items() if value is not None}
        self.project = project
        self._values: Json = {}
        self._declared = FLAGS
        known = ["default_run", *(name for name, flag in FLAGS.items() if flag.in_pyproject)]
        for key in project.table.keys() - known:
            raise UsageError(
                f"{project.pyproject}: unknown key {key!r} under [tool.harness]; "
                f"remove or correct it ({suggest(key, known)})"
            )
        self.suites: Mapping[str, SuitePackage] = find_suites(self.evals)
        self.suite_flags = {
            name: flag for one in self.suites.values() for name, flag in one.suite.flags.items()
        }
        self._declared = self.suite_flags | FLAGS

    def get(self, name: str) -> Any:
        if name not in self._values:
            flag = self._declared[name]
            if name in self.flags:
                typed, origin = self.flags[name], spelled(name)
            elif flag.variable and flag.variable in self.project.environ:
                typed, origin = (
                    self.project.environ[flag.variable],
                    f"{flag.variable} (in the environment or .env)",
                )
            else:
                typed, origin = self.project.table.get(name), f"{self.project.pyproject}: {name}"
            try:
                value = flag.read(typed)
            except ValueError as remedy:
                shown = ",".join(map(str, typed)) if isinstance(typed, list) else str(typed)
                raise UsageError(f"{origin} is {shown!r}; {remedy}") from None
            if isinstance(value, Path) and flag.default:  # a flag is relative to where it was typed
                value = value.absolute() if name in self.flags else self.project.root / value
            self._values[name] = value
        return self._values[name]

    def named(self, *groups: Group) -> dict[str, Flag[Any]]:
        return {name: flag for name, flag in self._declared.items() if flag.group in groups}

    @property
    def pytest_flags(self) -> dict[str, Flag[Any]]:
        return self.named("What is asked", "Spending", "The gate", "Runs and files")

    @property
    def gated(self) -> bool:
        """Whether --gate or a limit was typed."""
        return bool(self.flags.keys() & self.named("The gate"))

    @property
    def limits(self) -> Limits | None:
        metrics = {**dict(Settings({}, self.project).min_metric), **dict(self.min_metric)}
        found = Limits(self.min_score, self.max_drop, self.max_cost_rise, metrics, self.gate, self.gated)
        return None if found == Limits(gate=False, typed=False) else found

    def arguments(self, names: Iterable[str], *, shown: bool = False) -> list[str]:
        """The typed flags as words, each with `=` so that pytest cannot take a value for a path."""
        flags = _without_secrets(self.flags) if shown else self.flags
        return [
            spelled(name) if value is True else f"{spelled(name)}={value}"
            for name in names
            if name in flags
            for value in (flags[name] if isinstance(flags[name], list) else [flags[name]])
        ]

    def to_store(self) -> Json:
        """The flags that ask the same again, on another machine too. Paths are relative to the project."""
        stored = {name: self.flags[name] for name in self.named("What is asked") if name in self.flags}
        for name in ("limit", "seed", "repeat", "judge", "user"):  # which .env or pyproject.toml may have set
            if self.get(name) != FLAGS[name].default:
                stored[name] = self.get(name)
        stored = {name: value for name, value in stored.items() if name != "model"} | {"lang": self.lang}
        return _rebased(_without_secrets(stored), Path(), self.project.root)

    def over(self, stored: Json) -> "Settings":
        """These settings, with stored flags wherever none was typed. The prompts and apps stay as stored."""
        typed = {
            name: value for name, value in self.flags.items() if name not in ("prompt", "app", "app_model")
        }
        return Settings(_rebased(stored, self.project.root, Path()) | typed, self.project)


FLAGS: dict[str, Flag[Any]] = {name: one for name, one in vars(Settings).items() if isinstance(one, Flag)}


def project_flags() -> dict[str, Flag[Any]]:
    """For the project in the working folder, since pytest asks before it has read its configuration."""
    try:
        return Settings({}, load_project()).pytest_flags
    except UsageError:  # reported once pytest is configured
        return Settings({}, Project(Path.cwd(), {})).pytest_flags


def attributes(flag: Flag[Any]) -> Json:
    """For argparse."""
    if flag.value is None:
        return {"action": "store_true", "default": None, "help": flag.help}
    default = "" if flag.default in (None, ()) else f" (default {flag.default})"
    action = "append" if flag.repeatable else "store"
    return {"action": action, "default": None, "metavar": flag.value, "help": flag.help + default}


def add_flags(parser: argparse.ArgumentParser, flags: Mapping[str, Flag[Any]] | Iterable[str]) -> None:
    for name in flags:
        parser.add_argument(
            spelled(name), **attributes(flags[name] if isinstance(flags, Mapping) else FLAGS[name])
        )


def _without_secrets(flags: Json) -> Json:
    """As typed, a URL may hold credentials."""
    url = flags.get("base_url")
    return flags | {"base_url": re.sub(r"(?<=//)[^/]*@|[?#].*", "", url)} if url else flags


def _rebased(flags: Json, source: Path, target: Path) -> Json:
    def rebase(name: str, value: Any) -> Any:
        if isinstance(value, list):
            return [rebase(name, each) for each in value]
        if name in ("model", "app", "app_model", "judge", "user", "lang") or not isinstance(value, str):
            return value
        found = source / os.path.expanduser(value)  # noqa: PTH111 (Path's raises on an unknown user)
        return Path(os.path.relpath(found, target)).as_posix() if os.path.exists(found) else value  # noqa: PTH110

    return {name: rebase(name, value) for name, value in flags.items()}
