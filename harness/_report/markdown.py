"""summary.md, for the author of a pull request: the verdict and its causes, regressions, and scores."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from harness._core.spill import gathered, keyed, sorted_by
from harness._core.text import dollars, one_line, plural
from harness._core.types import Absent, Result, Run
from harness._report.tables import Table, floor_lines, leaderboards, remarks, run_warnings, tables
from harness._scoring.cases import Change
from harness._scoring.causes import Failure
from harness._scoring.summary import Summary
from harness._scoring.verdict import RunVerdict
from harness._scoring.wording import case_name, some

_MOST_CASES = 20  # in one section
_LONGEST_QUOTE = 1500  # characters


def markdown(run: Run, summary: Summary, verdict: RunVerdict) -> str:
    blocks = [f"# {escape(verdict.headline if verdict.passed else verdict.title)}"]
    blocks += ["\n".join(map(_cause, verdict.causes))] * bool(verdict.causes)
    blocks += [f"**Warning: {escape(warning)}**" for warning in run_warnings(summary)]
    blocks += _section("Missing recordings", _missing_recordings(verdict))
    blocks += _section("Regressions", _regressions(run, verdict))
    blocks += _section("Other misses", _other_misses(run, verdict))
    for part in leaderboards(summary, brief=False):
        blocks += [_draw(part)] if isinstance(part, Table) else map(escape, part)
    if details := verdict.comparison_lines(most_cases=0):
        items = [f"{'  ' if line.startswith(' ') else ''}- {escape(line)}" for line in details]
        blocks += ["## Against the baseline", "\n".join(items)]
    abandoned = f" Abandoned calls may add {dollars(summary.possibly_billed_usd)}."
    blocks += [
        *map(_draw, tables(summary, brief=False)),
        *map(escape, [*floor_lines(summary, brief=False), *remarks(summary)]),
        escape(
            f"Paid by this run: {dollars(summary.spent_usd)}.{abandoned * bool(summary.possibly_billed_usd)}"
            f" It is stored as {summary.run}."
        ),
    ]
    return "\n\n".join(blocks) + "\n"


def _cause(cause: Failure) -> str:
    remedy = f" {cause.remedy[:1].upper()}{escape(cause.remedy[1:])}" * bool(cause.remedy)
    remedy += f": {_code(cause.command)}" if cause.command else "." * bool(cause.remedy)
    # The cases of the other causes have a section of their own.
    listed = len(cause.cases) > 1 and cause.kind in ("gone", "skipped", "error", "min_score", "min_metric")
    names = gathered(f"{case_name(one.unit)}/{one.criterion}" for one in (cause.cases if listed else ()))
    return f"- **{escape(cause.problem)}.**{remedy}" + f"\n  - {escape(some(names))}" * listed


def _section(title: str, items: Iterable[Iterator[str]]) -> list[str]:
    """Each item gives its blocks only when asked, since finding an old reply reads the recordings."""
    items = iter(items)
    shown = [block for item in islice(items, _MOST_CASES) for block in item]
    more = sum(1 for _ in items)
    return [f"## {title}", *shown, *[f"And {more:,} more, in report.html."] * (more > 0)] if shown else []


def _results(verdict: RunVerdict, *kinds: str) -> Iterator[Result]:
    cases = (one for cause in verdict.causes if cause.kind in kinds for one in cause.cases)
    return (one for one in cases if not isinstance(one, Absent))


def _missing_recordings(verdict: RunVerdict) -> list[Iterator[str]]:
    """One item for each way in which requests changed, however many cases it changed."""
    changes: dict[str, dict[str, None]] = {}
    for one in _results(verdict, "not_recorded"):
        changes.setdefault(one.difference, {})[f"{case_name(one.unit)} by {one.model}"] = None

    def item(difference: str, names: list[str]) -> Iterator[str]:
        told = "the nearest recorded request differs in" if difference else "no request like it is recorded"
        yield f"**{plural(len(names), 'case')}** ({escape(some(names))}): {told}{':' if difference else '.'}"
        if difference:
            yield f"> {escape(difference)}"

    return [item(difference, list(names)) for difference, names in changes.items()]


def _regressions(run: Run, verdict: RunVerdict) -> Iterator[Iterator[str]]:
    """Those that fail the run come first."""
    causes = verdict.causes if any(group.regressed for group in verdict.groups) else ()
    failing = {(one.model, one.prompt, one.unit) for cause in causes for one in cause.cases}

    def regressed() -> Iterator[tuple[str, Change, Result]]:
        for group in (group for group in verdict.groups if group.regressed):
            results = group.account.results("required", "fell_by_chance", "fell")
            fallen = keyed(((one.unit, one) for one in results), results)
            yield from ((group.label, one, fallen[one.unit]) for one in group.regressed if one.unit in fallen)

    def item(label: str, change: Change, result: Result) -> Iterator[str]:
        scores = f"{change.before:.0%} -> {change.after:.0%}"
        yield f"### {escape(f'{case_name(change.unit)} ({label}): {scores}')}"
        yield "\n".join(f"- {escape(': '.join(filter(None, one)))}" for one in change.lost.items())
        yield from _before_and_now([verdict.text_of(one) for one in change.said_before], _said(run, result))

    found = sorted_by(regressed(), lambda one: (one[2].model, one[2].prompt, one[2].unit) not in failing)
    return (item(*one) for one in found)


def _other_misses(run: Run, verdict: RunVerdict) -> Iterator[Iterator[str]]:
    def item(result: Result) -> Iterator[str]:
        yield f"### {escape(f'{case_name(result.unit)} ({result.model})')}"
        yield f"- {escape(f'{result.criterion}: {result.detail}')}"
        yield from (_quote("Reply", one) for one in _said(run, result)[-1:])

    shown = {(one.model, one.prompt, change.unit) for one in verdict.groups for change in one.regressed}
    found = _results(verdict, "required", "new_miss", "too_little_compared")
    return (item(one) for one in found if (one.model, one.prompt, one.unit) not in shown)


def _said(run: Run, result: Result) -> list[str]:
    replies = [run.replies[key] for key in result.replies if key in run.replies]
    return [one.text for one in [one for one in replies if one.source == "app"] or replies]


def _before_and_now(before: Sequence[str | None], now: Sequence[str]) -> Iterator[str]:
    """The replies that changed. Format 2 kept only the last, so a single one stands beside the last."""
    numbered = list(enumerate(now, 1))
    pairs = list(zip(before, numbered[-1:] if len(before) == 1 else numbered, strict=False))
    changed = [(turn, old, new) for old, (turn, new) in pairs if old is not None and old != new]
    for turn, old, new in changed[:3]:
        which = f", reply {turn}" * (len(now) > 1)
        same = next((at for at, one in enumerate(old) if one != new[at : at + 1]), len(old))
        start = same - _LONGEST_QUOTE // 3 if same > _LONGEST_QUOTE // 2 else 0
        yield _quote(f"Before{which}", old, start)
        yield _quote(f"Now{which}", new, start)
    if now and not changed:
        known = pairs and all(old is not None for old, _ in pairs)
        title = "The same reply as before" if len(before) in (1, len(now)) else "Now"
        yield _quote(title if known else "Now (the earlier reply is not kept)", now[-1])


def _quote(title: str, text: str, start: int = 0) -> str:
    shown = one_line("…" * bool(start) + text[start:], _LONGEST_QUOTE)
    return f"> **{title}:** {escape(shown) or '(empty)'}"


def _code(text: str) -> str:
    """Nothing is markup inside a code span, so a command can be copied as it is."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}{one_line(text, 2000)}{' ' * text.endswith('`')}{fence}"


def escape(text: str) -> str:
    """Text stays text: no markup, no HTML, and on GitHub no link, formula or mention."""
    line = one_line(text, 4000).replace("&", "&amp;").replace("<", "&lt;").replace("->", "→")
    line = re.sub(r"[\\`*\[\]|~>]|\$(?!\d)|(?<![^\W_])_|_(?![^\W_])|^[#+=-](?!\d|$)", r"\\\g<0>", line)
    line = re.sub(r"^(\d+)([.)] )", r"\1\\\2", line)
    # An empty comment splits the word, so that GitHub does not see a mention or an address in it.
    return re.sub(r"(@(?=\w)|#(?=\d)|:(?=//)|\bwww(?=\.))", r"\1<!---->", line)


def _draw(table: Table) -> str:
    header, *rows = (f"| {' | '.join(map(escape, row))} |" for row in (table.header, *table.rows))
    rule = "|:--|" + "--:|" * (len(table.header) - 1)
    return "\n".join([f"## {escape(table.title)}", "", header, rule, *rows])
