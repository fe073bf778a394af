"""The views that only an optimizer run has."""

from harness._core.text import dollars, one_line, plural
from harness._core.types import Run
from harness._optimizer.record import HELD_OUT, SavedCandidate, SavedSearch, SavedWave
from harness._report.analysis.views import WHOLE, View, by_subject, count
from harness._report.tables import Table
from harness._scoring.cases import by_case, compare
from harness._scoring.wording import percent, points

_FIGURES = ("cases", "accuracy", "tokens/case", "efficiency", "cost")


def overview(saved: SavedSearch, full: bool) -> View:
    yield (
        f"Optimizer run for {saved.model}, started {saved.run.started}, paid {dollars(saved.run.spent_usd)}. "
        f"Objective: {saved.objective}. Proposer: {saved.proposer}. "
        f"{plural(saved.search_cases, 'search case')}, {saved.held_out_cases:,} held out."
    )
    rows = [["start", "-", "-", "start", *_figures(saved.trials["start"])]]
    for wave in saved.waves:
        best = [wave.best, *_figures(saved.trials[wave.best])] if wave.best else ["unfinished", *"-" * 5]
        rows.append([f"wave {wave.number}", str(len(wave.trials)), str(len(wave.rejected)), *best])
    yield Table("Best so far, on the search cases", ["after", "tried", "dropped", "best", *_FIGURES], rows)
    if saved.held_out:
        rows = [[trial.id, *_figures(trial)] for trial in saved.held_out]
        yield Table("On the held-out cases", ["prompt", *_FIGURES], rows)
    yield from saved.verdict
    if saved.winner:
        yield f"Winner, {saved.winner}: {_text(saved.trials[saved.winner].prompt, full)}"
    finalists = [trial.id + HELD_OUT for trial in saved.held_out] or ["start", saved.winner or "start"]
    yield from by_subject(
        {name: [result for result in saved.run.results if result.prompt == name] for name in finalists}
    )


def wave(shown: SavedWave, full: bool) -> View:
    rows = [[trial.id, trial.parent or "-", *_figures(trial), trial.status] for trial in shown.trials]
    yield Table(f"Wave {shown.number}", ["prompt", "parent", *_FIGURES, "status"], rows)
    if any(trial.status == "left early" for trial in shown.trials):
        yield "A prompt that left early was asked fewer cases, so its accuracy is not comparable."
    for trial in shown.trials:
        yield f"{trial.id}: {_text(trial.prompt, full)}"
    for reason, text in shown.rejected:
        yield f"Dropped, {reason}: {one_line(text, WHOLE if full else 100)}"
    if shown.best:
        yield f"Best so far: {shown.best}"


def comparison(saved: SavedSearch, run: Run) -> View:
    """`run` may be narrowed to a subject."""
    cases = {prompt: scores for (_, prompt), scores in by_case(run).items()}
    rows = []
    for each in saved.waves:
        if each.best and (found := compare(cases.get("start", {}), cases.get(each.best, {}))):
            trial = saved.trials[each.best]
            figures = (percent(found.before), percent(found.after), points(found.test))
            rows.append([f"wave {each.number}", trial.id, *figures, *_figures(trial)[2:4]])
    if not rows:
        yield "Nothing to compare: no finished wave has these cases."
        return
    header = ["after", "best", "start", "accuracy", "points (95% CI)", "tokens/case", "efficiency"]
    yield Table("Each wave's best against the start, on the search cases", header, rows)
    yield "These prompts were picked on the same cases, which flatters them. The held-out cases decide:"
    yield f"  {saved.verdict[0]}"
    names = {"start": "start"} | {f"wave {each.number}": each.best for each in saved.waves if each.best}
    yield from by_subject(
        {title: [result for result in run.results if result.prompt == name] for title, name in names.items()}
    )


def _figures(trial: SavedCandidate) -> list[str]:
    return [
        f"{trial.cases:,}",
        percent(trial.accuracy),
        count(trial.tokens_per_case),
        "-" if trial.efficiency is None else f"{trial.efficiency:.3g}",
        dollars(trial.cost_usd),
    ]


def _text(prompt: str, full: bool) -> str:
    return one_line(prompt, WHOLE if full else 300) or "(empty prompt)"
