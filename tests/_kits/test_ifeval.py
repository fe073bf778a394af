"""The 25 kinds of instruction, and the files that hold them."""

import json
import os
import random
import subprocess
import sys

import pytest

from conftest import ROOT
from harness import Instruction, Reply, UsageError, load_instructions
from harness._kits.ifeval.counting import count_sentences
from harness._kits.ifeval.kinds import KINDS

BUILT_IN = ROOT / "fixtures/questions/instructions.jsonl"
ENGLISH = "The market opens early tomorrow, and everyone should bring a basket."
GERMAN = "Der Markt öffnet morgen früher, und alle sollten einen Korb mitbringen."

# kind: arguments, a reply that follows it, then replies that do not
EXAMPLES = {
    "existence": ({"keywords": ["C++", "tea"]}, "Tea and c++", "Tea and CCC"),
    "frequency": ({"keyword": "ha", "relation": "at least", "frequency": 2}, "Ha ha", "ha"),
    "forbidden_words": ({"forbidden_words": ["ice"]}, "A nice day", "Ice!"),
    "letter_frequency": (
        {"letter": "#", "let_relation": "at least", "let_frequency": 4},
        "#a #b ##",
        "#a #b #c",
    ),
    "response_language": ({"language": "de"}, GERMAN, ENGLISH),
    "number_sentences": (
        {"relation": "less than", "num_sentences": 3},
        "Dr. Lee paid 2.50. Fine!",
        "No. Why? So.",
    ),
    "number_paragraphs": ({"num_paragraphs": 2}, "a\n***\nb\n***", "a\n\nb", "a *** *** b"),
    "number_words": ({"relation": "less than", "num_words": 3}, "Two words", "Now three words"),
    "nth_paragraph_first_word": (
        {"num_paragraphs": 2, "nth_paragraph": 2, "first_word": "then"},
        'One.\n\n"Then, two."',
        "Then one.\n\nTwo.",
        "One.\n\nThen.\n\nThree.",
    ),
    "number_placeholders": ({"num_placeholders": 2}, "[name] at [time]", "[name] at [time"),
    "postscript": ({"postscript_marker": "P.S."}, "Bye.\np. s. Call.", "Bye. Oops."),
    "number_bullet_lists": ({"num_bullets": 2}, "**List**\n* a\n - b", "* a", "* a\n* b\n* c"),
    "constrained_response": ({}, "Well. My answer is no.", "my answer is no"),
    "number_highlighted_sections": ({"num_highlights": 2}, "*a* and **b**", "*a* and * *"),
    "multiple_sections": (
        {"section_spliter": "PART", "num_sections": 2},
        "PART 1 a PART 2 b",
        "PART 1 Part 2",
    ),
    "json_format": ({}, '```JSON\n{"a": 1}\n```', 'Here: {"a": 1}', "[" * 100_000),
    "title": ({}, "<<Rain>>\nText", "<< >>", "<<Rain\n>>"),
    "two_responses": ({}, "a\n******\nb", "a ****** a", "a ****** b ****** c"),
    "repeat_prompt": ({"prompt_to_repeat": "Name a dog."}, "name a dog. Rex", "Sure! Name a dog."),
    "end_checker": ({"end_phrase": "Any questions?"}, '"Done. any questions?"\n', "Any questions? Bye"),
    "quotation": ({}, ' "Hello" ', '"Hello" he said', '"'),
    "capital_word_frequency": (
        {"capital_relation": "at least", "capital_frequency": 2},
        "WET PAINT!",
        "WET-PAINT x",
    ),
    "english_capital": ({}, ENGLISH.upper(), ENGLISH, GERMAN.upper()),
    "english_lowercase": ({}, ENGLISH.lower(), ENGLISH, GERMAN.lower()),
    "no_comma": ({}, "None here", "One, here"),
}
ROW = {"key": 7, "prompt": "Be brief.", "instruction_id_list": ["punctuation:no_comma"], "kwargs": [{}]}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_tells_followed_from_broken(kind):
    arguments, followed, *broken = EXAMPLES[kind]
    instruction = Instruction(kind, **arguments)
    assert instruction.check(followed)
    assert instruction.check(Reply(followed.replace("\n", "\r\n")))
    assert not any(instruction.check(text) for text in [*broken, "", " \n"])
    assert str(Instruction(instruction.kind.upper(), **arguments)) == str(instruction)


def test_the_built_in_prompts_cover_all_25_kinds():
    used = {each.name for scenario in load_instructions(BUILT_IN) for each in scenario.criteria.values()}
    assert used == set(KINDS)
    assert len(used) == 25


@pytest.mark.parametrize(
    "text", ['Sure:\n"Hi"', '"Hi"\nEnjoy!', 'Sure:\n"Hi"\nEnjoy!', '**"Hi"**', 'So:\n*"Hi"*']
)
def test_loose_forgives_a_first_line_a_last_line_and_asterisks(text):
    assert not Instruction("quotation").check(text)
    assert Instruction("quotation").check(text, loose=True)


def test_loose_does_not_pass_a_reply_by_cutting_all_of_it():
    assert not Instruction("no_comma").check("One, line", loose=True)


def test_descriptions_and_evidence_give_the_figures():
    instruction = Instruction("number_words", relation="Less Than", num_words=3.0, letter=None)
    assert str(instruction) == "Has less than 3 words."
    assert instruction.check("one two three four").evidence == "4 words, asked for less than 3"


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("", 0),
        ("No stop", 1),
        ('He said "Go." She went.', 2),
        ("J. K. Rowling met Mr. Li, e.g. at 3 p.m. today.", 1),
        ("It is in the U.S. They know.", 2),
        ("Well... maybe. Really?! Yes.", 3),
    ],
)
def test_counts_sentences(text, count):
    assert count_sentences(text) == count


def test_no_text_crashes_a_check_and_strict_implies_loose():
    rng = random.Random(4)
    pieces = [
        "*",
        "***",
        "\n",
        "\n\n",
        " ",
        '"',
        "'",
        "<<",
        ">>",
        "[",
        "]",
        "-",
        ".",
        "a",
        "É",
        "1",
        "\ud83d",
        "```",
    ]
    for kind, (arguments, *_) in EXAMPLES.items():
        instruction = Instruction(kind, **arguments)
        for _ in range(40):
            text = "".join(rng.choices(pieces, k=rng.randint(0, 12)))
            assert instruction.check(text).met <= instruction.check(text, loose=True).met


def test_language_detection_gives_one_result_in_any_process():
    # Unseeded, the detector wavers on texts this short.
    code = (
        "from harness._kits.ifeval.language import detect_language as d\n"
        "for text in ('Hello world', 'no problem'):\n"
        "    print(*{d.__wrapped__(text) for _ in range(60)}, sep='|')"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": seed}, text=True
        )
        for seed in "12"
    }
    assert len(outputs) == 1
    assert "|" not in outputs.pop()


@pytest.mark.parametrize(
    ("kind", "arguments", "message"),
    [
        ("no_coma", {}, "did you mean no_comma"),
        ("keywords:no_comma", {}, "unknown kind"),
        ("no_comma", {"strict": True}, "it takes none"),
        ("number_words", {"relation": "at least", "num_word": 3}, "did you mean num_words"),
        ("number_words", {"num_words": 3}, "lacks relation"),
        ("number_words", {"relation": "at most", "num_words": 3}, "use 'at least' or 'less than'"),
        ("number_bullet_lists", {"num_bullets": -1}, "whole number"),
        ("number_bullet_lists", {"num_bullets": True}, "whole number"),
        ("existence", {"keywords": []}, "list of words"),
        ("end_checker", {"end_phrase": " "}, "not empty"),
        ("response_language", {"language": "French"}, "one of the codes"),
        (
            "letter_frequency",
            {"letter": "ab", "let_relation": "at least", "let_frequency": 1},
            "single character",
        ),
        (
            "nth_paragraph_first_word",
            {"num_paragraphs": 2, "nth_paragraph": 3, "first_word": "a"},
            "no such paragraph",
        ),
    ],
)
def test_a_bad_instruction_is_refused_when_it_is_made(kind, arguments, message):
    with pytest.raises(UsageError, match=message):
        Instruction(kind, **arguments)


def load(tmp_path, text):
    (tmp_path / "prompts.jsonl").write_text(text, encoding="utf-8", newline="")
    return load_instructions(tmp_path / "prompts.jsonl")


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(ROW),
        f"\ufeff\r\n{json.dumps(ROW)}\r\n\r\n",
        json.dumps([ROW], indent=2),
        json.dumps(ROW, indent=2),
        json.dumps({name.upper(): value for name, value in ROW.items()}),
        json.dumps(ROW | {"key": 7.0, "kwargs": [{"letter": None, "num_words": None}]}),
        json.dumps(ROW | {"instruction_id_list": "no_comma", "kwargs": None}),
    ],
)
def test_a_file_reads_the_same_however_it_is_saved(tmp_path, text):
    (scenario,) = load(tmp_path, text)
    assert (scenario.id, scenario.turns, list(scenario.criteria)) == ("7", ("Be brief.",), ["1-no_comma"])


def test_a_prompt_with_no_key_keeps_its_id_when_the_file_is_reordered(tmp_path):
    rows = [ROW | {"key": None, "prompt": prompt} for prompt in ("One.", "Two.")]
    forward, backward = (load(tmp_path, json.dumps(order)) for order in (rows, rows[::-1]))
    assert [each.id for each in forward] == [each.id for each in reversed(backward)]


@pytest.mark.parametrize(
    ("second_line", "message"),
    [
        ("{broken", "line 2: not valid JSON"),
        ("3", "line 2: not an object"),
        (json.dumps(ROW), "line 2: the key '7' is also on line 1"),
        (json.dumps(ROW | {"prompt": ""}), "line 2: no text under prompt"),
        (json.dumps(ROW | {"instruction_id_list": []}), "line 2: no instruction_id_list"),
        (json.dumps(ROW | {"kwargs": [{}, {}]}), "line 2: kwargs does not match"),
        (json.dumps(ROW | {"instruction_id_list": ["rhyme"]}), "line 2: unknown kind"),
    ],
)
def test_a_bad_file_is_refused_by_line(tmp_path, second_line, message):
    with pytest.raises(UsageError, match=f"prompts.jsonl, {message}"):
        load(tmp_path, f"{json.dumps(ROW)}\n{second_line}\n")


def test_an_empty_file_is_refused(tmp_path):
    with pytest.raises(UsageError, match="is empty"):
        load(tmp_path, "\n")


def test_hub_rows_lose_their_null_padding(monkeypatch):
    padded = {"letter": None, "relation": "at least", "num_words": 5}
    row = ROW | {"instruction_id_list": ["length_constraints:number_words"], "kwargs": [padded]}
    monkeypatch.setattr("harness._tables.hub.configs_of", lambda found: ["default"])
    monkeypatch.setattr("harness._tables.hub.rows_of", lambda found, config: [row])
    (scenario,) = load_instructions("hf:google/IFEval")
    assert scenario.criteria["1-number_words"].arguments == {"relation": "at least", "num_words": 5}
