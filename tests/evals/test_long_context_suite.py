import hashlib
import math
import re

import pytest
from chat_server import prompt_of

from evals.long_context.haystack import grid
from evals.long_context.test_long_context import DEPTHS, LENGTHS
from harness import Notes

SMALL_WORDS = {"who", "whose", "has", "been", "to", "a", "the", "of", "is", "in", "be"}
CASES = [scenario for length in LENGTHS for scenario in grid(length, DEPTHS)]


def stems(text):
    return {word[:4] for word in re.findall(r"[a-z]+", text.lower()) if word not in SMALL_WORDS}


def keyword_search(notes, needle):
    """The planted sentence that shares the rarest words with the question. It is spared the filler."""
    sentences = [stems(sentence) for sentence in re.split(r"[.\n]", notes)]
    rarity = {
        s: math.log(len(sentences) / (1 + sum(s in each for each in sentences)))
        for s in stems(needle.question)
    }
    best = max((text for _, text in needle.sentences), key=lambda t: sum(rarity.get(s, 0) for s in stems(t)))
    return best.split()[0]


def test_keyword_search_solves_no_case():
    for scenario in CASES:
        needle, notes = scenario.data, scenario.turns[0]().rsplit("\n\n", 1)[0]
        assert not stems(needle.question) & stems(needle.sentences[0][1])
        assert keyword_search(notes, needle) != needle.answer


@pytest.mark.parametrize("length", [500, *LENGTHS, 128_000])
def test_each_fact_lies_once_at_its_depth_in_notes_of_the_length(length):
    scenarios = list(grid(length, DEPTHS))
    assert len({scenario.data.id for scenario in scenarios}) == len(scenarios) == 6
    for scenario in scenarios:
        prompt, needle = scenario.turns[0](), scenario.data
        notes, question = prompt.rsplit("\n\n", 1)
        assert needle.question in question
        assert Notes(prompt).tokens == pytest.approx(length, abs=50)
        assert notes.count(needle.answer) == 1
        assert all(text in notes for _, text in needle.sentences)
        assert notes.index(needle.answer) / len(notes) == pytest.approx(
            scenario.tags["depth"], abs=0.02 + 90 / length
        )


def test_the_prompts_are_those_that_were_recorded():
    prompts = "".join(scenario.turns[0]() for scenario in CASES)
    assert hashlib.sha256(prompts.encode()).hexdigest()[:12] == "181b3b233431"


def test_a_long_vault_is_the_whole_haystack():
    vault = Notes("We met about the roof. " * 400)
    for scenario in grid(1000, DEPTHS, vault):
        assert "2026" not in scenario.turns[0]()
        assert scenario.turns[0]().count("roof") > 100


def test_only_a_reader_scores_and_only_as_far_as_it_reads(project, server):
    needles = {scenario.turns[0](): scenario.data for scenario in CASES}

    def reply(body):
        prompt = prompt_of(body)
        needle = needles[prompt]
        if body["model"] == "lister":
            return ", ".join(text.split()[0] for _, text in needle.sentences)
        return needle.answer if needle.answer in prompt[:9000] else "Nobody."

    server.reply = reply
    project.use_bundled().live(
        server, "evals/long_context/test_long_context.py", "--seed=7", models="reader,lister"
    )
    met = [(r["model"], r["length"], r["depth"]) for r in project.results() if r["outcome"] == "met"]
    read = [("reader", n, depth) for n in LENGTHS for depth in DEPTHS if n * 4 * depth < 9000]
    assert sorted(met) == sorted(read * 2)
    assert len(project.results()) == 48
