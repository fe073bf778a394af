"""summary.md: the gate's verdict, the leaderboard and any regressions, for a pull request."""

import re

from harness._core.text import dollars, one_line
from harness._report.tables import Table, floor_lines, leaderboards, remarks, run_warnings, tables
from harness._scoring.gate import GateVerdict
from harness._scoring.summary import Summary


def markdown(summary: Summary, verdict: GateVerdict | None) -> str:
    blocks = [f"# Results of {escape(summary.run)}"]
    blocks += [f"**Warning: {escape(warning)}**" for warning in run_warnings(summary)]
    if verdict:
        *details, headline = verdict.lines()
        blocks += [f"**{escape(headline)}**"] if verdict.gated else []
    for part in leaderboards(summary, brief=False):
        blocks += [_draw(part)] if isinstance(part, Table) else map(escape, part)
    if verdict and details and (verdict.gated or any(group.regressed for group in verdict.groups)):
        items = [f"{'  ' if line.startswith(' ') else ''}- {escape(line)}" for line in details]
        blocks += ["## Against the baseline", "\n".join(items)]
    abandoned = f" Abandoned calls may add {dollars(summary.possibly_billed_usd)}."
    blocks += [
        *map(_draw, tables(summary, brief=False)),
        *map(escape, [*floor_lines(summary, brief=False), *remarks(summary)]),
        escape(
            f"Paid by this run: {dollars(summary.spent_usd)}.{abandoned * bool(summary.possibly_billed_usd)}"
        ),
    ]
    return "\n\n".join(blocks) + "\n"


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
