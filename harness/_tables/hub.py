"""Data sets on the Hugging Face hub, and local folders laid out like them, through `datasets`.

What comes from the hub is kept as plain JSON, so a later run neither asks the network nor pays for
importing `datasets`, and its questions do not change when the data set does.
"""

import hashlib
import json
import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from harness._core.errors import SourceUnavailable, UsageError
from harness._core.files import write_text
from harness._core.text import one_line, suggest
from harness._core.types import Json
from harness._tables.sheet import MAX_ROWS, refusal

FORMAT = 1
SPLITS = ("test", "validation", "valid", "val", "dev", "train")  # best first


@dataclass(frozen=True)
class HubSet:
    label: str  # as the user typed it
    path: str  # OWNER/NAME, or a folder
    config: str | None = None
    split: str | None = None

    @property
    def is_local(self) -> bool:
        return Path(self.path).is_dir()


def parse_source(source: str) -> HubSet:
    path, config, split, *extra = [part.strip() for part in [*source.split(":")[1:], "", "", ""]]
    if any(extra) or not (re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", path) or (path and Path(path).is_dir())):
        raise refusal(source, "not the name of a hub data set; write hf:OWNER/NAME[:CONFIG[:SPLIT]]")
    return HubSet(source, path, config or None, split or None)


def configs_of(hub: HubSet) -> list[str]:
    """The one that was named, or the data set's default, or else all of them."""
    return [hub.config] if hub.config else _kept(hub, ["configs"], lambda: _find_configs(hub))


def rows_of(hub: HubSet, config: str) -> list[Json]:
    return _kept(hub, ["rows", config, hub.split or ""], lambda: _load(hub, config))


def cache_folder() -> Path:
    shared = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "huggingface"
    return Path(os.environ.get("HF_HOME") or shared).expanduser() / "pytest-llm-bench"


def _kept(hub: HubSet, what: list[str], fetch: Callable[[], list[Any]]) -> list[Any]:
    if hub.is_local:
        return fetch()
    digest = hashlib.sha256(json.dumps([hub.path, *what]).encode()).hexdigest()[:16]
    file = cache_folder() / hub.path.replace("/", "--") / f"{what[0]}-{digest}.json"
    try:
        kept = json.loads(file.read_bytes())
        if kept["format"] > FORMAT:
            raise refusal(file, "written by a newer version; upgrade pytest-llm-bench, or delete the file")
        return list(kept["items"])
    except (OSError, ValueError, LookupError, TypeError):
        pass  # absent or damaged: fetch it again
    text = json.dumps({"format": FORMAT, "source": [hub.path, *what], "items": fetch()}, default=str)
    write_text(file, text, verbatim=True)
    return list(json.loads(text)["items"])  # the first run sees exactly what later ones will


def _find_configs(hub: HubSet) -> list[str]:
    with _loading(hub):
        from datasets.load import dataset_module_factory

        declared = dataset_module_factory(hub.path).builder_configs_parameters
    names = [config.name for config in declared.builder_configs or ()] or ["default"]
    default = declared.default_config_name or ("all" if "all" in names else None)
    return [default] if default else names


def _load(hub: HubSet, config: str) -> list[Json]:
    with _loading(hub):
        import datasets

        try:
            builder = datasets.load_dataset_builder(hub.path, config)
        except ValueError as error:
            if known := re.search(r"Available[^[]*\[(.*)\]", str(error)):
                hint = suggest(config, re.findall(r"'([^']+)'", known[1]))
                raise refusal(hub.label, f"has no config {config!r}; {hint}") from None
            raise
        files = builder.config.data_files or {}
        splits = [str(name) for name in files or builder.info.splits or ()]
        split = hub.split or next((name for name in SPLITS if name in splits), splits[0])
        if split not in splits:
            raise refusal(hub.label, f"has no split {split!r}; {suggest(split, splits)}")
        # Left to itself, `datasets` downloads every split, and training splits are large.
        only = {"data_files": {split: list(files[split])}} if len(files) > 1 else {}
        table = datasets.load_dataset(hub.path, config, split=split, verification_mode="no_checks", **only)
        if len(table) > MAX_ROWS:
            raise refusal(
                hub.label, f"more than the limit of {MAX_ROWS:,} rows; name a smaller config or split"
            )
        rows: list[Json] = table.to_list()

    # MMLU stores its keys as numbers and declares the letter that each stands for.
    for column, feature in table.features.items():
        if (names := getattr(feature, "names", None)) and names == list(ascii_uppercase[: len(names)]):
            letters = dict(enumerate(names))
            for row in rows:
                row[column] = letters.get(row[column])
    return rows


@contextmanager
def _loading(hub: HubSet) -> Iterator[None]:
    """Keeps `datasets` quiet, and turns whatever it raises into one line."""
    import datasets
    import huggingface_hub

    with ExitStack() as undo:

        def switch(module: object, name: str, value: bool) -> None:
            undo.callback(setattr, module, name, getattr(module, name))
            setattr(module, name, value)

        if datasets.is_progress_bar_enabled():
            datasets.disable_progress_bars()
            undo.callback(datasets.enable_progress_bars)
        for logger in map(logging.getLogger, ("datasets", "huggingface_hub")):
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        # Both call other hosts than HF_ENDPOINT, for a download counter and for statistics.
        switch(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
        switch(datasets.config, "USE_PARQUET_EXPORT", False)
        offline = hub.is_local or datasets.config.HF_HUB_OFFLINE
        if outage := None if offline else _outage():  # `datasets` may still have a copy of its own
            switch(datasets.config, "HF_HUB_OFFLINE", True)
            switch(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
        try:
            yield
        except UsageError:
            raise
        except Exception as error:  # datasets, the hub client, fsspec, Arrow and YAML each have their own
            raise _explain(hub, outage or error, offline=offline) from None


def _outage() -> Exception | None:
    """One try, since the hub client retries a dead network for half a minute."""
    import huggingface_hub

    try:
        huggingface_hub.get_session().head(huggingface_hub.constants.ENDPOINT, timeout=10)
    except Exception as error:  # the HTTP library differs between versions of the client
        return error
    return None


def script_error(label: object) -> SourceUnavailable:
    problem = "a script data set, which `datasets` no longer runs; use a Parquet or JSONL copy of it"
    return SourceUnavailable(one_line(f"{label}: {problem}", 1000))


def _explain(hub: HubSet, error: Exception, *, offline: bool) -> UsageError:
    import datasets

    cause = one_line(str(error.__cause__ or error) or type(error).__name__, 200)
    if "scripts are no longer supported" in str(error):
        return script_error(hub.label)
    if hub.is_local:
        return refusal(hub.label, f"cannot be loaded ({cause}); check its data files and its README.md")
    if isinstance(error, datasets.exceptions.DatasetNotFoundError):
        return refusal(hub.label, "not on the hub, or private or gated; check the name, or export HF_TOKEN")
    if offline:
        problem = (
            "not downloaded yet, and this run is offline; run it once without --replay or HF_HUB_OFFLINE"
        )
    else:
        problem = f"cannot be fetched from the hub ({cause}); check the network, or give a local copy"
    return SourceUnavailable(one_line(f"{hub.label}: {problem}", 1000))
