"""report.html: a dashboard inside pytest-html's page, as one file that works offline."""

import time
from collections.abc import Sequence
from pathlib import Path

import pytest_html
from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup

from harness._core.files import write_text
from harness._core.types import Json, Run
from harness._report.page import results_table
from harness._report.page.assets import CHART_LIBRARY, FOLDER, asset
from harness._report.page.cases import cases_json
from harness._report.page.overview import overview_json
from harness._report.tables import standings, tables
from harness._scoring.gate import GateVerdict
from harness._scoring.summary import Summary

__all__ = ["dashboard", "write_page"]

_ROOM = 9_500_000  # bytes in the whole file
_PYTEST_HTML = Path(pytest_html.__file__).parent / "resources"
_STYLES = ("styles/base.css", "styles/frame.css", "styles/scores.css", "styles/answers.css")
_SCRIPTS = (  # they share one scope, and main starts the dashboard
    "dom",
    "format",
    "store",
    "widgets",
    "charts",
    "scatter_labels",
    "scatter",
    "leaderboard",
    "performance",
    "answers",
    "heatmap",
    "suites",
    "findings",
    "quality",
    "tests",
    "responses",
    "toolbar",
    "main",
)


def write_page(
    path: Path, run: Run, summary: Summary, verdict: GateVerdict | None, earlier: Sequence[Json]
) -> None:
    """`verdict` may be ungated, and then only carries the changes. `earlier` holds summary.json's data."""
    rows, about_rows = results_table.table(run, summary)
    styles = (_PYTEST_HTML / "style.css").read_text(encoding="utf-8") + asset(*_STYLES, "styles/host.css")
    parts = _parts(run, summary, verdict, earlier, _ROOM - _size(styles, rows))
    page = _templates().get_template("index.jinja2")
    pieces = page.generate(
        title="LLM evaluation report",
        date=time.strftime("%d-%b-%Y"),
        time=time.strftime("%H:%M:%S"),
        version=pytest_html.__version__,
        styles=styles,
        self_contained=True,
        running_state="finished",
        run_count=about_rows,
        outcomes=results_table.outcomes(summary),
        table_head=results_table.HEAD,
        test_data=rows,
        additional_summary={"prefix": [_script("scripts/host.js"), *parts], "summary": [], "postfix": []},
    )
    write_text(path, pieces)


def dashboard(run: Run, summary: Summary, verdict: GateVerdict | None, earlier: Sequence[Json] = ()) -> str:
    """The dashboard alone, with its styles and scripts, for the summary of any pytest-html report."""
    return "\n".join([f"<style>{asset(*_STYLES)}</style>", *_parts(run, summary, verdict, earlier, _ROOM)])


def _parts(
    run: Run, summary: Summary, verdict: GateVerdict | None, earlier: Sequence[Json], room: int
) -> list[Markup]:
    frame = _templates().get_template("dashboard.jinja2")
    leaderboard = next(tables(summary, brief=True), None)
    current = summary.to_json() | {"gate": verdict.to_json() if verdict else None}
    parts = [
        Markup(frame.render(leaderboard=leaderboard, remarks=standings(summary), verdict=verdict)),
        _data("bench-overview", overview_json(current, earlier)),
        Markup(f"<script>{asset(CHART_LIBRARY)}</script>"),
    ]
    scripts = _script(*(f"scripts/{name}.js" for name in _SCRIPTS))
    regressed = {change.unit for group in (verdict.groups if verdict else ()) for change in group.regressed}
    cases = cases_json(run, summary, regressed, room - _size(*parts, scripts))
    return [*parts, _data("bench-cases", cases), scripts]


def _templates() -> Environment:
    return Environment(loader=FileSystemLoader([FOLDER / "templates", _PYTEST_HTML]), autoescape=True)


def _script(*names: str) -> Markup:
    return Markup(f'<script>(() => {{\n"use strict";\n{asset(*names)}}})();</script>')


def _data(name: str, data: bytes) -> Markup:
    return Markup(f'<script type="application/json" id="{name}">{data.decode()}</script>')


def _size(*texts: str) -> int:
    return sum(len(text.encode(errors="replace")) for text in texts)
