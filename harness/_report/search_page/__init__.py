"""optimizer.html: the verdict, score by wave and accuracy against tokens, in one file that works offline."""

from datetime import datetime
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from harness._core.text import clip, dollars, plural
from harness._optimizer.record import SavedSearch
from harness._report.page.assets import CHART_LIBRARY, asset
from harness._scoring.wording import dollar_column, percent

_FOLDER = Path(__file__).parent


def render(saved: SavedSearch) -> str:
    templates = Environment(loader=FileSystemLoader(_FOLDER), autoescape=True, undefined=StrictUndefined)
    templates.filters |= {"percent": percent, "dollars": dollars, "plural": plural, "clip": clip}
    points = [
        {
            "id": trial.id,
            "wave": wave.number,
            "status": trial.status,
            "cases": trial.cases,
            "accuracy": trial.accuracy,
            "tokens": trial.tokens_per_case,
            "efficiency": trial.efficiency,
            "cost": trial.cost_usd if trial.cases == saved.search_cases else None,
        }
        for wave in saved.waves
        for trial in wave.trials
    ]
    return templates.get_template("optimizer.jinja2").render(
        saved=saved,
        started=f"{datetime.fromisoformat(saved.run.started):%d %b %Y, %H:%M} UTC",
        cost=dollar_column(trial.cost_usd for trial in (*saved.trials.values(), *saved.held_out)),
        data={"points": points, "best": [wave.best for wave in saved.waves], "winner": saved.winner},
        styles=Markup(asset("styles/base.css")),
        library=Markup(asset(CHART_LIBRARY)),
        script=Markup((_FOLDER / "optimizer.js").read_text(encoding="utf-8")),
    )
