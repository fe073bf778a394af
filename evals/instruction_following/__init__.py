"""Does the model do exactly as it is told? After IFEval (Zhou et al. 2023)."""

from collections.abc import Sequence
from statistics import fmean

from harness import Figure, Flag, Measures, Result, Suite, tallies


def measure(results: Sequence[Result]) -> Measures | None:
    """IFEval's four accuracies, and the score on each kind of instruction."""
    instructions = [one for one in results if one.credit is not None and "loose" in one.extra]
    if not instructions:
        return None
    unfinished = {(one.unit, one.sample) for one in results if one.outcome == "error"}
    prompts: dict[object, list[Result]] = {}
    for one in instructions:
        if (one.unit, one.sample) not in unfinished:
            prompts.setdefault((one.unit, one.sample), []).append(one)
    verdicts = {
        "prompt_strict": [all(one.outcome == "met" for one in each) for each in prompts.values()],
        "instruction_strict": [one.outcome == "met" for one in instructions],
        "prompt_loose": [all(one.extra["loose"] for one in each) for each in prompts.values()],
        "instruction_loose": [bool(one.extra["loose"]) for one in instructions],
    }
    rates = {name: fmean(each) if each else None for name, each in verdicts.items()}
    kinds = tallies(instructions, lambda one: one.extra.get("kind"))
    figures = [
        Figure(name.replace("_", " "), f"{rate:.1%}") for name, rate in rates.items() if rate is not None
    ]
    figures += [
        Figure(kind, f"{one.score:.0%}", "by instruction", shade=one.score) for kind, one in kinds.items()
    ]
    return Measures({**rates, "kinds": kinds}, figures)


SUITE = Suite(
    "instruction_following",
    "follows verifiable instructions",
    version=1,
    generates=True,
    flags={"ifeval": Flag("SOURCE", "IFEval prompts: a file or hf:google/IFEval")},
    measure=measure,
    data=["questions/instructions.jsonl"],
)
