"""Every flag, declared once for pytest and for the `harness` command. `_settings` checks the values."""

import argparse
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple


class Flag(NamedTuple):
    value: str | None  # None for a switch
    help: str
    repeatable: bool = False

    def attributes(self) -> dict[str, Any]:
        if self.value is None:
            return {"action": "store_true", "default": None, "help": self.help}
        action = "append" if self.repeatable else "store"
        return {"action": action, "default": None, "metavar": self.value, "help": self.help}


FLAGS = {
    "model": Flag(
        "NAME", "an alias, an OpenRouter id, PROVIDER:ID or all; comma-separated or repeated", True
    ),
    "base_url": Flag("URL", "send the named models to this OpenAI-compatible server"),
    "prompt": Flag("NAME", "a strategy, all, or a text file that becomes the system prompt", True),
    "lang": Flag("CODE", "en (default), fr, or ko for the prompt strategies"),
    "judge": Flag("MODEL", "the model for judged criteria and for answers that the rules cannot read"),
    "replay": Flag(None, "use recordings only, never the network"),
    "refresh": Flag(None, "ask again even where a recording exists"),
    "responses": Flag("FILE", "score answers made elsewhere (JSON Lines of model, case and text)"),
    "dataset": Flag(
        "SOURCE", "questions for mcq: a file, a folder, codemmlu[:SUBJECT] or hf:OWNER/NAME", True
    ),
    "subject": Flag("NAME", "only the questions on this subject", True),
    "answer_base": Flag("0|1", "whether numeric answer keys count from 0 or from 1"),
    "half_credit": Flag(None, "0.5 for several options with the right one, or for right reasoning"),
    "grades": Flag("FILE", "your own grades for mcq answers, which override the rules and the judge"),
    "ifeval": Flag("SOURCE", "prompts for instruction_following: a file or hf:google/IFEval"),
    "lengths": Flag("LIST", "context lengths for long_context, as in 1k,8k,128k", True),
    "vault": Flag("DIR", "your own notes for long_context"),
    "anonymization_map": Flag("FILE", "names to replace in the vault (fixtures/anonymization_map.json)"),
    "no_anonymize": Flag(None, "send the vault as it is"),
    "limit": Flag("N", "a seeded sample of N cases from each data set"),
    "seed": Flag("N", "the seed of that sample (default 0)"),
    "repeat": Flag("N", "separately recorded samples of each request (default 1)"),
    "shard": Flag("I/N", "run one of N parts, counted from 1"),
    "estimate": Flag(None, "print the requests, tokens and dollars that the run needs; send nothing"),
    "max_cost": Flag("USD", "the most that this run may spend (default 5)"),
    "concurrency": Flag("N", "the most requests in flight to one provider"),
    "retries": Flag("N", "further tries after a transient error (default 6)"),
    "deadline": Flag("SECONDS", "the longest that one call may take (default 300)"),
    "stream": Flag(None, "stream replies and measure the time to the first token"),
    "gate": Flag(None, "let the scores against the baseline decide the exit status"),
    "min_score": Flag("P", "gate: the lowest score allowed, 0 to 100"),
    "max_drop": Flag("P", "gate: the largest drop allowed, in points"),
    "max_cost_rise": Flag("P", "gate: the largest rise in cost allowed, in per cent"),
    "run": Flag("NAME", "name this run, or add these models to the run of that name"),
    "recordings": Flag("DIR", "where replies are recorded (fixtures/recordings)"),
    "baselines": Flag("DIR", "where baselines are kept (fixtures/baselines)"),
    "report_dir": Flag("DIR", "where reports are written (reports)"),
}


def spelled(name: str) -> str:
    return "--" + name.replace("_", "-")


def add_flags(parser: argparse.ArgumentParser, names: Iterable[str]) -> None:
    for name in names:
        parser.add_argument(spelled(name), **FLAGS[name].attributes())


def as_arguments(values: Mapping[str, Any], names: Iterable[str]) -> list[str]:
    """Parsed flags as words again, each with `=` so that pytest cannot take a value for a test path."""
    words = []
    for name in names:
        value = values.get(name)
        if value is True:
            words.append(spelled(name))
        elif value is not None:
            words += [f"{spelled(name)}={one}" for one in (value if isinstance(value, list) else [value])]
    return words


def as_shown(values: Mapping[str, Any], names: Iterable[str]) -> list[str]:
    """The same for a command that is printed. As typed, a URL may hold credentials."""
    url = values.get("base_url")
    return as_arguments({**values, "base_url": url and re.sub(r"(?<=//)[^/]*@|[?#].*", "", url)}, names)
