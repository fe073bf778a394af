"""Finds the data sets behind what `--dataset` or `cases` names."""

import os.path
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness._core.files import read_text
from harness._core.text import suggest
from harness._tables import hub
from harness._tables.files import SUFFIXES, split_sheet_name
from harness._tables.sheet import Sheet, refusal

CODEMMLU = "Fsoft-AIC/CodeMMLU"
CODEMMLU_SUBJECTS = (
    *("programming_syntax", "api_frameworks", "software_principles", "dbms_sql", "others"),
    *("code_completion", "fill_in_the_middle", "code_repair", "execution_prediction"),
)
_NOT_DATA = ("dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json")


@dataclass(frozen=True)
class DataSet:
    """One section of the leaderboard."""

    names: tuple[str, ...]  # from the shortest to one that no other data set has
    sheets: Iterable[Sheet]  # read only when asked for
    subjects: Sequence[str] = ()  # those that are known without reading it


@dataclass(frozen=True)
class SourceReader:
    """How the caller reads local files."""

    read: Callable[[Path], list[Sheet]]
    choose: Callable[[list[Path]], list[Path]] = list  # among the data files of a folder
    flag: str = ""  # where the source was typed, for messages


def subject_key(name: str) -> str:
    """Keeps punctuation, which is all that tells C from C++."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", name.casefold()))
    return "_".join(plain.replace("-", " ").split())


def usual_spellings(subjects: Iterable[str]) -> dict[str, str]:
    """A subject typed in two ways, as "SQL" and "sql", is one subject under its usual spelling."""
    uses = Counter(subjects)
    usual: dict[str, str] = {}
    return {
        subject: usual.setdefault(subject_key(subject), subject)
        for subject in sorted(uses, key=lambda subject: (-uses[subject], subject))
    }


def find_data_sets(source: str | Path, reader: SourceReader, subjects: Sequence[str] = ()) -> list[DataSet]:
    typed = str(source).strip()
    scheme, _, rest = typed.partition(":")
    path = Path(os.path.expanduser(typed))  # noqa: PTH111 (Path.expanduser raises on an unknown user)
    # These do not raise on a name that is too long, as Path's own methods do.
    if os.path.isdir(path) and typed:  # noqa: PTH112
        return _folder(path, reader, subjects)
    if os.path.isfile(split_sheet_name(path)[0]):  # noqa: PTH113
        return [_file(path, reader)]
    if scheme.casefold() == "hf":
        found = hub.parse_source(typed)
        name = ":".join(filter(None, (Path(found.path).name, found.config, found.split)))
        return [_hub_set((name, rest), found, hub.configs_of(found), subjects)]
    if scheme.casefold() == "codemmlu":
        return [_codemmlu(subject_key(rest), subjects)]
    remedy = "give a path, codemmlu[:SUBJECT] or hf:OWNER/NAME[:CONFIG[:SPLIT]]"
    if reader.flag and "," in typed:
        remedy = f"for several, repeat {reader.flag}"
    raise refusal(f"{reader.flag} {typed}", f"no such file or folder; {remedy}")


def _codemmlu(subject: str, subjects: Sequence[str]) -> DataSet:
    name = f"codemmlu:{subject}" if subject else "codemmlu"
    if subject and subject not in CODEMMLU_SUBJECTS:
        raise refusal(name, f"no such subject; {suggest(subject, CODEMMLU_SUBJECTS)}")
    configs = [subject] if subject else CODEMMLU_SUBJECTS
    wanted = [config for config in configs if not subjects or {config, name} & {*map(subject_key, subjects)}]
    return DataSet((name,), _configs(hub.HubSet(name, CODEMMLU, split="test"), wanted), configs)


def _hub_set(
    names: tuple[str, ...], found: hub.HubSet, configs: Sequence[str], subjects: Sequence[str]
) -> DataSet:
    # Where every --subject is a config, the other configs need not be downloaded.
    keys = {*map(subject_key, subjects)}
    wanted = [config for config in configs if subject_key(config) in keys]
    known = configs if len(configs) > 1 else ()
    return DataSet(names, _configs(found, wanted if keys and len(wanted) == len(keys) else configs), known)


def _configs(found: hub.HubSet, configs: Sequence[str]) -> Iterator[Sheet]:
    for config in configs:
        subject = "" if config in ("default", "all") else config
        place = found.label if subject in found.label else f"{found.label}:{config}"
        yield Sheet(place, enumerate(hub.rows_of(found, config), 1), "row", subject, editable=found.is_local)


def _file(path: Path, reader: SourceReader) -> DataSet:
    return DataSet(_names(path, split_sheet_name(path)[1] or path.stem), _sheets({path: ""}, reader))


def _names(path: Path, short: str) -> tuple[str, ...]:
    whole = path.resolve()
    return (
        short,
        whole.name,
        f"{whole.parent.name}/{short}",
        f"{whole.parent.name}/{whole.name}",
        str(whole),
    )


def _sheets(subjects: dict[Path, str], reader: SourceReader) -> Iterator[Sheet]:
    for path, subject in subjects.items():
        sheets = reader.read(path)
        yield from sheets if len(sheets) > 1 else [replace(sheets[0], subject=subject)]


def _folder(folder: Path, reader: SourceReader, subjects: Sequence[str]) -> list[DataSet]:
    name = folder.resolve().name
    card = folder / "README.md"
    if card.is_file() and re.match(r"(?s)---\n(?:(?!\n---).)*?(?<=\n)configs:", read_text(card)):
        found = hub.HubSet(str(folder), str(folder.resolve()))
        return [_hub_set(_names(folder, name), found, hub.configs_of(found), subjects)]

    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in SUFFIXES and path.name not in _NOT_DATA and path.is_file()
        if not any(part.startswith((".", "~$", "__")) for part in path.relative_to(folder).parts)
    ]
    if not files:
        if (folder / f"{name}.py").is_file():
            raise hub.script_error(folder)
        raise refusal(folder, "holds no JSON, JSONL, CSV, TSV, XLSX or Parquet file; check the path")

    files = reader.choose(files)
    shards = {path: _shard(path.relative_to(folder)) for path in files}
    if not all(split for split, _ in shards.values()):
        return [_file(path, reader) for path in files]
    best: dict[str, str] = {}
    for split, subject in sorted(shards.values(), key=lambda shard: hub.SPLITS.index(shard[0])):
        best.setdefault(subject, split)
    chosen = {path: subject for path, (split, subject) in shards.items() if split == best[subject]}
    return [DataSet(_names(folder, name), _sheets(chosen, reader))]


def _shard(path: Path) -> tuple[str, str]:
    """The split and subject of a file named as on the hub: SUBJECT/test-00000-of-00001.parquet."""
    *folders, stem = path.with_suffix("").parts
    if folders and stem.isdigit():  # SUBJECT/test/0000.parquet
        stem = folders.pop()
    split = re.sub(r"-\d+(-of-\d+)?(-[0-9a-f]+)?$", "", stem.casefold())
    subject = "/".join(part for part in folders if part not in ("data", "default"))
    return (split if split in hub.SPLITS else ""), subject
