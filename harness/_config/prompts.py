"""The prompts under test: named strategies, and users' text files."""

import os.path
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness._core.errors import UsageError
from harness._core.files import read_text
from harness._core.text import one_line, suggest
from harness._core.yaml_file import YamlMapping, load_yaml


@dataclass(frozen=True)
class Prompt:
    """A system prompt in two wordings. An empty one means that no system prompt is sent."""

    name: str
    general: str
    quiz: str  # for Scenario(quiz=True)


def load_prompts(names: Sequence[str], lang: str, strategies_file: Path) -> list[Prompt]:
    """The prompts that `--prompt` names, in the order given and each once. No name means `baseline`."""
    strategies = load_yaml(strategies_file)
    if not isinstance(strategies, YamlMapping):
        raise UsageError(f"{strategies_file}: holds no strategies; write `name:` with its languages under it")
    known = {_fold(name): name for name in strategies}

    wanted: dict[str | Path, str] = {}  # a strategy or a file, and how it was typed
    for typed in names or ["baseline"]:
        for name in _split(typed):
            if _fold(name) == "all":
                wanted.update({strategy: strategy for strategy in strategies})
            elif _fold(name) in known:
                wanted[known[_fold(name)]] = name
            else:
                wanted.setdefault(_find_file(name, list(strategies)), name)

    uses = Counter([*strategies, *(item.name for item in wanted if isinstance(item, Path))])
    prompts = []
    for item, typed in wanted.items():
        if isinstance(item, Path):
            text = read_text(Path(typed).expanduser()).strip()
            if text.startswith("{\\rtf"):
                raise UsageError(f"--prompt {typed}: rich text; save it again as plain text")
            prompts.append(Prompt(item.name if uses[item.name] == 1 else typed, text, text))
        else:
            prompts.append(_strategy(strategies, item, lang))
    return prompts


def _fold(name: str) -> str:
    return name.strip().casefold().replace("-", "_")


def _is_file(name: str) -> bool:
    # Path.is_file raises on a name that is too long, such as a prompt pasted in place of its file.
    return os.path.isfile(os.path.expanduser(name))  # noqa: PTH111, PTH113


def _split(typed: str) -> list[str]:
    """Commas separate names, as for --model, unless they are part of a file's name."""
    return [typed] if _is_file(typed) else [name.strip() for name in typed.split(",")]


def _find_file(name: str, strategies: list[str]) -> Path:
    if _is_file(name):
        # Not resolved, so that a link keeps its own name.
        return Path(os.path.normpath(Path(name).expanduser().absolute()))
    shown = one_line(name, 120)
    if Path(name).suffix or len(Path(name).parts) > 1:
        raise UsageError(f"--prompt {shown}: no such file; give the path of a text file, or a strategy")
    hint = suggest(_fold(name), [*strategies, "all"])
    raise UsageError(f"--prompt {shown!r} is neither a strategy nor a text file; {hint}")


def _strategy(strategies: YamlMapping, name: str, lang: str) -> Prompt:
    languages = strategies.table(name)
    if lang not in languages:
        offered = ", ".join(languages) or "none"
        raise strategies.error(name, f"{name!r} has no wording in {lang!r}, only in: {offered}; add one")
    wording = languages.table(lang).fields(("general", "quiz"))
    general = wording.text("general").strip()
    return Prompt(name, general, wording.text("quiz", general).strip())
