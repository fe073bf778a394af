"""The notes of `buried_pivot`: the passages of pivot.json, among everyday ones."""

import json
from datetime import date
from functools import cache

from harness import Notes, data_file

FOLDER = data_file(__file__, "notes")
TOKENS = 50_000


@cache
def pivot_notes(lang: str) -> str:
    """In French for "fr", and otherwise in English."""
    lang = "fr" if lang == "fr" else "en"
    passages = json.loads((FOLDER / "pivot.json").read_text(encoding="utf-8"))
    entries = [(date.fromisoformat(p["date"]), p[lang]["title"], p[lang]["text"]) for p in passages]
    return Notes.generate(FOLDER / f"phrases_{lang}.json", TOKENS, seed=12, entries=entries).text
