"""report.html: a dashboard inside pytest-html's page, as one file that works offline."""

import time
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import pytest_html
from jinja2 import Environment, FileSystemLoader, Template
from markupsafe import Markup

from harness._core.files import write_text
from harness._core.types import Run
from harness._report.page import results_table
from harness._report.page.assets import CHART_LIBRARY, FOLDER, asset
from harness._report.page.cases import FindReply, Sources, cases_json
from harness._report.page.images import FindImage
from harness._report.page.overview import against_baseline, overview, runs_json
from harness._report.tables import Table, leaderboards, run_warnings
from harness._scoring.baseline import Baselines
from harness._scoring.grades import Digest, digests_of
from harness._scoring.summary import Summary
from harness._scoring.verdict import RunVerdict

__all__ = ["Dashboard", "compile_templates"]

_ROOM = 9_500_000  # bytes in the whole file
_PYTEST_HTML = Path(pytest_html.__file__).parent / "resources"
_STYLES = ("styles/base.css", "styles/frame.css", "styles/scores.css", "styles/answers.css")
_SCRIPTS = (  # they share one scope, and main starts the dashboard
    "dom",
    "format",
    "statistics",
    "ranking",
    "address",
    "store",
    "cases",
    "search",
    "difference",
    "widgets",
    "charts",
    "scatter_labels",
    "scatter",
    "leaderboard",
    "metrics",
    "history",
    "performance",
    "grades",
    "verdicts",
    "conversation",
    "heatmap",
    "suites",
    "findings",
    "quality",
    "tests",
    "responses",
    "toolbar",
    "notices",
    "main",
)


class Dashboard:
    def __init__(
        self,
        run: Run,
        summary: Summary,
        verdict: RunVerdict | None = None,
        find_image: FindImage = lambda digest: None,
        find_reply: FindReply = lambda reference: None,
        baselines: Baselines | None = None,
        digest: Digest | None = None,
    ) -> None:
        self.run, self.summary, self.verdict = run, summary, verdict
        self.sources = Sources(find_image, find_reply, digest or digests_of(run))
        compared = verdict.comparison_json() if verdict and (verdict.groups or verdict.gated) else None
        changes = (
            against_baseline(verdict.entries, baselines)
            if baselines and verdict and verdict.account.paired
            else {}
        )
        self.overview = overview(run, summary, verdict.to_json() if verdict else None, compared, changes)

    def write(self, path: Path, earlier: Iterable[bytes] = (), all_earlier: int = 0) -> None:
        """`earlier` has the overviews of some of the earlier runs, the latest first."""
        rows, about_rows = results_table.table(self.run, self.summary)
        styles = (_PYTEST_HTML / "style.css").read_text(encoding="utf-8") + asset(*_STYLES, "styles/host.css")
        place = f"<!--{id(self)}-->"
        around, _ = compile_templates()
        before, after = around.render(
            title="LLM evaluation report",
            date=time.strftime("%d-%b-%Y"),
            time=time.strftime("%H:%M:%S"),
            version=pytest_html.__version__,
            styles=styles,
            self_contained=True,
            running_state="finished",
            run_count=about_rows,
            outcomes=results_table.outcomes(self.summary),
            table_head=results_table.HEAD,
            test_data=rows,
            additional_summary={"prefix": [Markup(_script("host") + place)], "summary": [], "postfix": []},
        ).split(place)
        runs = runs_json(self.overview, earlier, all_earlier)
        write_text(path, self._pieces(before, runs, after))

    def fragment(self) -> str:
        """The dashboard alone, with its styles and scripts, for the summary of any pytest-html report."""
        return "".join(self._pieces(f"<style>{asset(*_STYLES)}</style>", runs_json(self.overview, (), 0), ""))

    def _pieces(self, before: str, runs: bytes, after: str) -> Iterator[str]:
        parts = [(isinstance(part, Table), part) for part in leaderboards(self.summary, brief=True)]
        _, frame = compile_templates()
        start = (
            before
            + frame.render(warnings=run_warnings(self.summary), verdict=self.verdict, parts=parts)
            + f'<script type="application/json" id="bench-overview">{runs.decode()}</script>'
            + '<script type="application/json" id="bench-cases">'
        )
        end = f"</script><script>{asset(CHART_LIBRARY)}</script>{_script(*_SCRIPTS)}{after}"
        room = _ROOM - sum(len(text.encode(errors="replace")) for text in (start, end))
        yield start
        for data in cases_json(self.run, self.summary, self.verdict, room, self.sources):
            yield from _blocks(data)
        yield end


def _blocks(data: bytes) -> Iterator[str]:
    """One wide character makes a whole string take four bytes for each, so the strings are kept small.

    A block ends between two texts, since a secret that lay in two blocks would not be replaced.
    """
    start = 0
    while start < len(data):
        end = data.find(b'","', start + 2**18) + 1 or len(data)
        yield data[start:end].decode()
        start = end


@cache
def compile_templates() -> tuple[Template, Template]:
    """pytest-html's page, and the dashboard in it."""
    found = Environment(loader=FileSystemLoader([FOLDER / "templates", _PYTEST_HTML]), autoescape=True)
    return found.get_template("index.jinja2"), found.get_template("dashboard.jinja2")


def _script(*names: str) -> str:
    return (
        f'<script>(() => {{\n"use strict";\n{asset(*(f"scripts/{name}.js" for name in names))}}})();</script>'
    )
