"""The lines that the terminal shows as a search goes on."""

from collections import Counter

from harness._core.text import aligned, dollars, one_line, plural
from harness._optimizer.candidate import Candidate
from harness._optimizer.goal import efficiency
from harness._optimizer.search import Search, Wave


def opening(search: Search) -> str:
    plan = search.plan
    return one_line(
        f"Optimizing {plan.goal.objective} for {plan.model}: {plural(plan.waves, 'wave')} of "
        f"{plan.variants} prompts, {plural(len(search.units), 'search case')}, "
        f"{len(search.held_out_units):,} held out, seed {plan.seed}."
    )


def wave_lines(search: Search, wave: Wave) -> list[str]:
    lines = [f"\nWave {wave.number} ({wave.number + 1} of {search.plan.waves})"]
    lines += [f"  {line}" for line in aligned((_row(search, one) for one in wave.candidates), left=(0, 3, 4))]
    if reasons := Counter(rejection.reason.partition(":")[0] for rejection in wave.rejected):
        lines.append(f"  Dropped: {'; '.join(f'{reason} ({count})' for reason, count in reasons.items())}")
    best = search.best.id if search.best.status == "scored" else "none reaches the minimum accuracy"
    return [*lines, f"  Best so far: {best}"]


def _row(search: Search, candidate: Candidate) -> list[str]:
    total, cases = candidate.total(), len(candidate.by_case)
    use = f"{total.tokens / cases:.0f} tokens a case" if total.tokens else ""
    state: str = candidate.status
    if candidate.status == "scored" and search.plan.goal.objective == "cost":
        state = f"cost {dollars(total.cost_usd)}"
    elif candidate.status == "scored" and total.tokens:
        state = f"efficiency {efficiency(total):.3g}"
    text = one_line(candidate.prompt, 48) or "(empty prompt)"
    score = f"{total.accuracy:.1%} of {cases}" if cases else "not scored"
    return [candidate.id, score, use, state, text]
