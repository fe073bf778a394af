"""The notes of `buried_pivot`: the passages of fixtures/notes/pivot.json, among everyday ones."""

import json
from datetime import date
from functools import cache
from pathlib import Path

from harness import Notes

FOLDER = Path(__file__).parents[2] / "fixtures" / "notes"
TOKENS = 50_000


@cache
def pivot_notes(lang: str) -> str:
    """In French for "fr", and otherwise in English."""
    lang = "fr" if lang == "fr" else "en"
    passages = json.loads((FOLDER / "pivot.json").read_text(encoding="utf-8"))
    entries = [(date.fromisoformat(p["date"]), p[lang]["title"], p[lang]["text"]) for p in passages]
    return Notes.generate(FOLDER / f"phrases_{lang}.json", TOKENS, seed=12, entries=entries).text
