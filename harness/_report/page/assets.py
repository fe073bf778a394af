"""The styles, scripts and chart library that pages carry inside them."""

from pathlib import Path

FOLDER = Path(__file__).parent
CHART_LIBRARY = "vendor/chart.umd.min.js"


def asset(*names: str) -> str:
    """The named files of this folder, joined."""
    return "\n".join((FOLDER / name).read_text(encoding="utf-8") for name in names)
