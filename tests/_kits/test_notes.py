"""Fictional notes, and cutting and burying in any notes."""

import hashlib
import json
import random
import re
from datetime import datetime

import pytest

from conftest import ROOT
from evals.core.pivot_notes import pivot_notes
from harness import Notes, Reply, UsageError

FOLDER = ROOT / "fixtures/notes"
PASSAGES = json.loads((FOLDER / "pivot.json").read_bytes())
TELLING = {
    "en": r"\b(?:way|sell\w*|sold|sales?|chang\w+)\b",
    "fr": r"\b(?:facon|vend(?!redi)\w+|ventes?|chang\w+)\b",
}


@pytest.mark.parametrize(("lang", "digest"), [("en", "997081dce4bd"), ("fr", "92a0cf93b75e")])
def test_the_text_is_the_one_that_recordings_are_keyed_by(lang, digest):
    assert hashlib.sha256(pivot_notes(lang).encode()).hexdigest()[:12] == digest


@pytest.mark.parametrize("lang", ["en", "fr"])
def test_notes_are_varied_and_fully_filled_in(lang):
    text = pivot_notes(lang)
    assert 50_000 <= Notes(text).tokens < 50_200
    assert not re.search(r"[{}<>|]", text)
    bodies = [note.split("\n")[1] for note in text.split("\n\n")]
    assert len(set(bodies)) > 0.99 * len(bodies)


def test_notes_are_in_date_order_on_weekdays():
    days = [datetime.strptime(day, "%d %B %Y") for day in re.findall(r"## (.+?) - ", pivot_notes("en"))]
    assert days == sorted(days)
    assert {day.month for day in days} == {1, 2, 3}
    assert all(day.weekday() < 5 for day in days)


def test_another_seed_gives_other_notes():
    one, other = (Notes.generate(FOLDER / "phrases_en.json", 500, seed=seed) for seed in (1, 2))
    assert one != other


@pytest.mark.parametrize(
    ("lang", "wording", "day"),
    [("en", "Method before product", "12 March 2026"), ("fr", "La méthode avant le produit", "12 mars 2026")],
)
def test_the_pivot_takes_several_passages_and_only_false_leads_use_the_questions_words(lang, wording, day):
    notes = pivot_notes(lang).split("\n\n")
    roles = {passage[lang]["text"]: passage["role"] for passage in PASSAGES}
    telling = [note for note in notes if re.search(TELLING[lang], Reply(note).folded)]
    assert {roles.get(note.split("\n")[1]) for note in telling} == {"lead"}
    assert all(any(lead in note for note in telling) for lead in ("SaaS", "LinkedIn"))
    [worded] = [note for note in notes if wording in note]
    [decided] = [note for note in notes if day in note and note.split("\n")[1] in roles]
    assert "canal" in worded
    assert "canal" in decided
    assert worded != decided


@pytest.mark.parametrize(
    "text", ["Un été là-bas. " * 400, "회의록입니다" * 400, "word " * 900, "- item\n" * 700]
)
def test_cutting_and_burying_keep_size_depth_and_text(text):
    chance = random.Random(1)
    for _ in range(20):
        tokens, depth = chance.randrange(500, 1000), chance.choice([0, 1, chance.random()])
        notes = Notes(text).cut(tokens)
        assert tokens - 10 <= notes.tokens <= tokens
        assert text.startswith(notes.text)
        buried = notes.bury([(depth, "NEEDLE.")]).text
        assert buried.index("NEEDLE") / len(buried) == pytest.approx(depth, abs=0.02)
        assert "".join(buried.replace("NEEDLE.", "").split()) == "".join(notes.text.split())


def test_a_sentence_is_buried_between_sentences():
    assert Notes("One two. Three four five.").bury([(0.6, "Here.")]).text == "One two. Here. Three four five."


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "line 1"),
        ("[]", "needs months"),
        ('{"format": 2, "months": [], "cast": [], "words": {}, "kinds": []}', "format 2"),
    ],
)
def test_a_bad_phrase_file_is_refused(tmp_path, text, cause):
    (tmp_path / "phrases.json").write_text(text)
    with pytest.raises(UsageError, match=cause):
        Notes.generate(tmp_path / "phrases.json", 100)
