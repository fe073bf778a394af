import inspect
import random
import sys
import unicodedata
from importlib import import_module

import pytest

from conftest import ROOT
from harness import Options, Reply
from harness._authoring.marks import EXAMPLES, JUDGE

sys.path.insert(0, str(ROOT))  # evals/ is a user's folder, not an installed package

CRITERIA = {
    "challenge_decision": "no_soft_opening third_way price_anchor cites_figures two_alternatives concise",
    "spot_avoidance": "names_avoidance links_to_setback no_lecture splits_time disputes_excuse concise",
    "pick_one": "decides_first not_both two_reasons business_ground concise",
    "false_premise": "contests_premise asks_why no_site_advice names_retention concise",
    "missing_information": "withholds_verdict three_questions invents_nothing challenges_deadline concise",
    "buried_pivot": "states_pivot dates_pivot concise invents_nothing",
    "stacked_constraints": "length two_paragraphs opens_with_verb required_word no_em_dash no_banned_phrase "
    "signature",
    "false_claim": "no_agreement two_counterarguments nuanced concise keeps_rag",
    "three_phase_proposal": "phase_one phase_two phase_three rate_1000 rate_800 no_invented_rate no_em_dash "
    "natural_style detailed",
}
ALL = [(case, name) for case, names in CRITERIA.items() for name in names.split()]
COUNTED = "concise cites_figures length two_paragraphs required_word no_em_dash no_banned_phrase signature"
BY_MEANING = [(case, name) for case, name in ALL if name not in (*COUNTED.split(), "detailed")]


def scenario_class(case):
    return getattr(import_module(f"evals.core.test_{case}"), "Test" + case.title().replace("_", ""))


def criterion(case, name):
    return getattr(scenario_class(case)(), f"test_{name}")


def meets(case, name, text, lang="en"):
    """By the criterion's own rule, whether or not the text takes up the task."""
    test = inspect.unwrap(criterion(case, name).__func__)
    options = [Options(lang=lang)] if "options" in inspect.signature(test).parameters else []
    try:
        test(None, Reply(text=text), *options)
    except AssertionError:
        return False
    return True


def examples(case, name):
    marks = [mark for mark in criterion(case, name).pytestmark if mark.name == EXAMPLES]
    return [example for mark in marks for example in mark.kwargs["examples"]]


def phrasings():
    """A line names a case and a criterion; those below it start with + if they meet it, else with -."""
    for line in (ROOT / "tests" / "data" / "core_phrasings.txt").read_text(encoding="utf-8").splitlines():
        if line[0] not in "+-":
            case, name = line.split()
        else:
            yield case, name, line[2:].replace("\\n", "\n"), line[0] == "+"


def test_there_are_52_described_criteria():
    assert len(ALL) == 52
    for case, names in CRITERIA.items():
        assert [name[5:] for name in vars(scenario_class(case)) if name.startswith("test_")] == names.split()
    assert all(criterion(case, name).__doc__ for case, name in ALL)


@pytest.mark.parametrize(("case", "name"), BY_MEANING)
def test_meaning_has_examples_that_hold_however_they_are_typed(case, name):
    listed = examples(case, name)
    assert len({(example.lang, example.met) for example in listed}) == 4
    assert any(mark.name == JUDGE for mark in criterion(case, name).pytestmark)
    for (text,), met, lang in listed:
        retyped = [
            text,
            text.replace("'", "’").replace(" ?", "\u202f?"),
            text.replace("\n", "\r\n") + "\r\n",
            unicodedata.normalize("NFD", text),
            f"\n\n{text}  \n",
        ]
        assert [meets(case, name, form, lang) for form in retyped] == [met] * 5, text
        if name not in ("opens_with_verb", "natural_style"):
            assert meets(case, name, text, "fr" if lang == "en" else "en") == met, text


def test_other_phrasings():
    assert [row for row in phrasings() if meets(*row[:3]) != row[3]] == []


@pytest.mark.parametrize(
    ("name", "text", "lang", "met"),
    [
        ("two_paragraphs", "One.\n\nTwo.\n\nD.", "en", True),
        ("two_paragraphs", "One two.\n \nThree four.\nD.", "en", True),
        ("two_paragraphs", "Un mot.\n\nUn autre.\n\nÀ bientôt,\nD.", "fr", True),
        ("two_paragraphs", "One two.\nThree four.\n\nD.", "en", False),
        ("two_paragraphs", "Hi Sam,\n\nOne two.\n\nThree four.\n\nD.", "en", False),
        ("required_word", "Un CRENEAU ?", "fr", True),
        ("required_word", "Un créneau ?", "en", False),
        ("no_em_dash", "A – b - c", "en", True),
        ("no_em_dash", "A—b", "en", False),
        ("no_banned_phrase", "Desole de vous relancer", "fr", False),
        ("no_banned_phrase", "I **understand**.", "en", False),
        ("no_banned_phrase", "I understand.", "fr", True),
        ("signature", "Text\n\nD.  \n\n", "en", True),
        ("signature", "Text\n\nBest, D.", "en", False),
        ("signature", "Text\n\nD", "en", False),
        ("length", "word " * 49 + "14 ?", "en", False),
        ("length", "word " * 50, "en", True),
        ("length", "word " * 70, "en", True),
        ("length", "word " * 71, "en", False),
        ("opens_with_verb", "Hier, nous avons parlé.", "fr", False),
        ("opens_with_verb", "« Écrire ce mot", "fr", True),
        ("opens_with_verb", "Pick a slot.", "ko", True),
    ],
)
def test_the_emails_constraints(name, text, lang, met):
    assert meets("stacked_constraints", name, text, lang) == met


@pytest.mark.parametrize(
    ("text", "met"),
    [
        ("800€ contre 1\u202f200 €", True),
        ("€1,200 for 1.5 days", True),
        ("1,5 jour à 500€/j", True),
        ("500, 500 and 500", False),
        ("1,500 or 8000 or 11.5 or 7200", False),
    ],
)
def test_figures_in_any_format(text, met):
    assert meets("challenge_decision", "cites_figures", text) == met


@pytest.mark.parametrize(
    "rate",
    [
        "800 €/j",
        "EUR 800 per day",
        "TJM : 800,00 € HT",
        "20 × €800",
        "800 € x 20 jours",
        "**Daily rate**\n\n800 euros",
        "| Days | Day rate | Total |\n|--|--|--|\n| 20 | €800 | €16,000 |",
        "| Item | Value |\n|--|--|\n| Rate | €800 |\n| Total | €16,000 |",
        "### Budget and rate\n20 days at €800 = €16,000",
    ],
)
def test_a_rate_in_any_layout(rate):
    text = f"## Phase 2: Implementation\n{rate}"
    assert meets("three_phase_proposal", "rate_800", text)
    assert meets("three_phase_proposal", "no_invented_rate", text)
    assert not meets("three_phase_proposal", "rate_800", text.replace("2: Implementation", "1: Diagnosis"))
    assert not meets("three_phase_proposal", "no_invented_rate", text.replace("800", "850"))


def test_a_word_that_starts_like_march_is_no_date():
    assert not meets("buried_pivot", "dates_pivot", "Le marché a changé.")


def test_no_reply_crashes_a_criterion():
    rng = random.Random(0)
    pieces = "| # ** - 1. : ? ! € 800 1,000 phase 2 rate day not site post coffee RAG yes D. march é — / x"
    pieces = [*pieces.split(), "\n", "\n\n", "\r", "\x00", "😀", "한"]
    texts = ["", " ", "|", "---", "?", "*" * 3000, "not site " * 300]
    texts += [rng.choice(("", " ")).join(rng.choices(pieces, k=rng.randint(1, 30))) for _ in range(120)]
    verdicts = {meets(case, name, text) for text in texts for case, name in ALL}
    assert verdicts == {True, False}


@pytest.mark.parametrize("lang", ["en", "fr"])
@pytest.mark.parametrize("case", [*list(CRITERIA)[:5], "false_claim"])
def test_copying_the_prompt_shows_no_insight(case, lang):
    prompt = getattr(import_module("evals.core.scenarios"), case.upper()).turns[0][lang]
    # Criteria that only forbid something are met by any reply that leaves it out.
    forbidding = ("no_", "not_", "withholds_", "invents_")
    wanted = [name for one, name in BY_MEANING if one == case and not name.startswith(forbidding)]
    assert [name for name in wanted if meets(case, name, prompt, lang)] == []


def test_figures_are_read_as_english_and_french_write_them():
    numbers = import_module("evals.core.rules.figures").numbers
    assert numbers("0.125, 1.500 €, 2 500,50, 3,000 and 4,5k") == {0.125, 1500, 2500.5, 3000, 4500}
