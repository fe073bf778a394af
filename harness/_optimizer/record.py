"""optimizer_results.json: every wave, candidate and result of a search. docs/files.md lists the keys."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from harness._core.errors import UsageError
from harness._core.files import read_text, write_text
from harness._core.records import plain, restore
from harness._core.types import Case, Json, Run
from harness._optimizer.candidate import Candidate
from harness._optimizer.goal import efficiency
from harness._optimizer.search import Search
from harness._optimizer.verdict import SearchVerdict
from harness._scoring.cases import ordered
from harness._scoring.runs import read_reply, read_result

FORMAT = 3
FILE, PAGE_FILE, PROMPT_FILE = "optimizer_results.json", "optimizer.html", "best_prompt.txt"
HELD_OUT = " (held out)"


def to_json(search: Search, verdict: SearchVerdict, started: str, spent_usd: float | None) -> Json:
    plan = search.plan
    everyone = [*(candidate for wave in search.waves for candidate in wave.candidates), *search.held_out]
    return {
        "format": FORMAT,
        "started": started,
        "model": plan.model,
        "proposer": plan.proposer,
        "objective": plan.goal.objective,
        "min_score": plan.goal.min_score,
        "seed": plan.seed,
        "racing": plan.racing,
        "spent_usd": spent_usd,
        "stopped": search.stopped,
        "verdict": plain(verdict),
        "winner": None if search.stopped else {"id": search.best.id, "prompt": search.best.prompt},
        "split": {"search": sorted(search.units), "held_out": sorted(search.held_out_units)},
        "waves": [
            {
                "wave": wave.number,
                "best": wave.best and wave.best.id,
                "candidates": [_candidate(each, len(search.units)) for each in wave.candidates],
                "rejected": plain(wave.rejected),
            }
            for wave in search.waves
        ],
        "held_out": [_candidate(each, len(each.by_case)) for each in search.held_out],
        "cases": plain(search.bench.cases),
        # The same, whether they were fetched now or replayed.
        "replies": {
            key: plain(each.replies[key]) | {"fresh": False}
            for each in everyone
            for key in sorted(each.replies)
        },
    }


def _candidate(candidate: Candidate, all_cases: int) -> Json:
    total, cases = candidate.total(), len(candidate.by_case)
    return {
        "id": candidate.id,
        "parent": candidate.parent,
        "prompt": candidate.prompt,
        "status": candidate.status,
        "cases": cases,
        "accuracy": total.accuracy if cases else None,
        "tokens": total.tokens if cases else None,
        "cost_usd": total.cost_usd if cases else None,
        # It has total tokens in it, so on fewer cases it would look several times better.
        "efficiency": efficiency(total) if cases == all_cases else None,
        "results": plain([replace(result, prompt=candidate.id) for result in ordered(candidate.results)]),
    }


def write(path: Path, saved: Json) -> None:
    write_text(path, json.dumps(saved, ensure_ascii=False, indent=1) + "\n")


@dataclass(frozen=True)
class SavedCandidate:
    """A stored candidate, on the search cases or on the held-out ones."""

    id: str
    parent: str | None
    prompt: str
    status: str
    cases: int
    accuracy: float | None
    tokens: int | None
    cost_usd: float | None
    efficiency: float | None

    @property
    def tokens_per_case(self) -> float | None:
        return self.tokens / self.cases if self.tokens else None


@dataclass(frozen=True)
class SavedWave:
    number: int
    best: str | None
    trials: tuple[SavedCandidate, ...]
    rejected: tuple[tuple[str, str], ...]  # reason, text


@dataclass(frozen=True)
class SavedSearch:
    """A stored search. In `run`, a result's prompt is its candidate's id, plus `HELD_OUT` if it applies."""

    model: str
    proposer: str
    objective: str
    kind: str
    verdict: tuple[str, ...]
    winner: str | None
    search_cases: int
    held_out_cases: int
    waves: tuple[SavedWave, ...]
    held_out: tuple[SavedCandidate, ...]
    run: Run

    @property
    def trials(self) -> Mapping[str, SavedCandidate]:
        return {trial.id: trial for wave in self.waves for trial in wave.trials}


def read(path: Path) -> SavedSearch:
    try:
        data = json.loads(read_text(path, limit_mb=2048))
        if data["format"] > FORMAT:
            raise UsageError(
                f"{path}: format {data['format']} is newer than this version; upgrade pytest-llm-bench"
            )
        return from_json(data)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise UsageError(
            f"{path}: not a whole optimizer run; name a report folder, or run `harness optimize` again"
        ) from None


def _saved_candidate(data: Json) -> SavedCandidate:
    """Formats 1 and 2 called the minimum accuracy the floor."""
    return restore(SavedCandidate, data | {"status": data["status"].replace("floor", "minimum")})


def from_json(data: Json) -> SavedSearch:
    named = [(each["id"], each) for wave in data["waves"] for each in wave["candidates"]]
    named += [(each["id"] + HELD_OUT, each) for each in data["held_out"]]
    run = Run(
        name="optimizer",
        started=data["started"],
        results=tuple(read_result(row | {"prompt": name}) for name, each in named for row in each["results"]),
        replies={key: read_reply(key, reply) for key, reply in data["replies"].items()},
        cases=tuple(restore(Case, case) for case in data["cases"]),
        prompts={name: each["prompt"] for name, each in named},
        spent_usd=data["spent_usd"],
        complete=not data["stopped"],
    )
    waves = tuple(
        SavedWave(
            wave["wave"],
            wave["best"],
            tuple(map(_saved_candidate, wave["candidates"])),
            tuple((each["reason"], each["text"]) for each in wave["rejected"]),
        )
        for wave in data["waves"]
    )
    return SavedSearch(
        model=data["model"],
        proposer=data["proposer"],
        objective=data["objective"],
        kind=data["verdict"]["kind"],
        verdict=tuple(data["verdict"]["lines"]),
        winner=data["winner"] and data["winner"]["id"],
        search_cases=len(data["split"]["search"]),
        held_out_cases=len(data["split"]["held_out"]),
        waves=waves,
        held_out=tuple(restore(SavedCandidate, each) for each in data["held_out"]),
        run=run,
    )
