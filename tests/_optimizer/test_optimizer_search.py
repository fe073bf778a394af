"""The search and its verdict, on a scripted bench."""

import random
import runpy

import pytest
from made_search import ScriptedBench, model, searched, stored

from conftest import ROOT
from harness._core.errors import NoReply
from harness._optimizer.search import split
from harness._optimizer.verdict import judge


def test_the_split_is_even_seeded_and_blind_to_order():
    units = [("mcq", "en", f"q{n}") for n in range(41)]
    search, held_out = split(units, 0)
    assert (len(search), len(held_out)) == (21, 20)
    assert sorted(search + held_out) == sorted(units)
    assert split(reversed(units), 0) == (search, held_out)
    assert set(split(units, 1)[1]) != set(held_out)
    assert split(units[:19], 0)[1] == []


def test_held_out_cases_are_asked_once_at_the_end_and_never_shown():
    bench = ScriptedBench(model({"Style 14": (1, 100)}))
    search = searched(bench)
    held = set(search.held_out_units)
    assert search.best.prompt == "Style 14"
    assert [prompt for prompt, unit in bench.evaluated if unit in held] == [""] * 30 + ["Style 14"] * 30
    assert {unit for _, unit in bench.evaluated[-60:]} == held
    assert len(set(bench.evaluated)) == len(bench.evaluated)
    shown = {unit for unit in (*search.units, *held) if f"item {unit[2][1:]}?" in "".join(bench.asked)}
    assert shown
    assert not shown & held
    assert len(set(bench.asked)) == 29
    assert "prompt: Style 14\nScore: 100%, 100 tokens a task" in bench.asked[-1]


def test_the_order_of_results_changes_no_request():
    class Shuffled(ScriptedBench):
        def evaluate(self, prompts, units):
            return super().evaluate(prompts, random.Random(1).sample(list(units), len(units)))

    plain, shuffled = ScriptedBench(model({})), Shuffled(model({}))
    shuffled.cases.reverse()
    assert stored(searched(plain))["waves"] == stored(searched(shuffled))["waves"]
    assert plain.asked == shuffled.asked


@pytest.mark.parametrize("objective", ["accuracy", "efficiency"])
def test_noise_is_seldom_called_a_gain(objective):
    searches = [
        searched(ScriptedBench(model({}, seed), cases=40), objective, waves=1, variants=5)
        for seed in range(80)
    ]
    assert sum(search.best is not search.start for search in searches) > 40
    assert sum(judge(search).kind == "real gain" for search in searches) <= 4


@pytest.mark.parametrize("racing", [True, False])
@pytest.mark.parametrize("objective", ["efficiency", "cost"])
def test_terse_guessers_do_not_win_or_push_out_a_good_prompt(objective, racing):
    table = {"": (0.9, 400), "Style 7": (0.95, 200)}
    search = searched(ScriptedBench(model(table, otherwise=(0.4, 5)), cases=80), objective, racing=racing)
    assert search.best.prompt == "Style 7"
    assert judge(search).kind == "real gain"


def test_min_score_replaces_the_default_minimum():
    table = {"": (1, 400), "Style 3": (0.6, 10)}
    bench = ScriptedBench(model(table, otherwise=(0.1, 1)), cases=100)
    assert searched(bench, "efficiency", min_score=0.4).best.prompt == "Style 3"
    verdict = judge(searched(ScriptedBench(model({})), min_score=0.99))
    assert "no prompt, the starting one included, reached --min-score 99" in verdict.lines[0]


def test_a_winner_that_breaks_the_minimum_on_held_out_cases_is_no_gain():
    held = {int(case[1:]) for _, _, case in split([("mcq", "en", f"q{n}") for n in range(60)], 0)[1]}

    def answer(prompt, number):
        return ("missed" if number in held and number % 2 else "met", 5) if prompt else ("met", 100)

    verdict = judge(searched(ScriptedBench(answer), "efficiency", waves=1))
    assert verdict.kind == "no real gain"
    assert "below the minimum" in verdict.lines[0]


def test_an_unusable_proposer_is_asked_three_times_and_no_more():
    bench = ScriptedBench(model({}), proposals=["ANSWER: B"] * 99)
    assert judge(searched(bench, waves=1)).kind == "no candidates"
    assert len(bench.asked) == len(set(bench.asked)) == 27


def test_duplicates_and_quotations_are_dropped_and_asked_for_again():
    proposals = ["Be brief.", "be  BRIEF!", "To 'Which box holds item 3?' reply B.", "Be kind.", "Be calm."]
    (wave,) = searched(ScriptedBench(model({}), proposals), waves=1, variants=4).waves
    assert [candidate.prompt for candidate in wave.candidates] == ["", "Be brief.", "Be kind.", "Be calm."]
    assert [rejection.reason[:11] for rejection in wave.rejected] == ["a duplicate", "quotes a qu"]


def test_an_error_stops_the_search_and_is_no_miss():
    search = searched(ScriptedBench(lambda prompt, n: ("error" if prompt and n % 2 else "met", 10)))
    saved = stored(search)
    assert (saved["verdict"]["kind"], saved["winner"], saved["held_out"]) == ("stopped", None, [])
    assert {each["accuracy"] for each in saved["waves"][0]["candidates"]} <= {1, None}


@pytest.mark.parametrize(("fault", "said"), [(NoReply("down"), "down"), (KeyboardInterrupt(), "interrupted")])
def test_a_stop_in_the_proposer_keeps_what_was_scored(fault, said):
    class Failing(ScriptedBench):
        def ask(self, model, requests):
            raise fault

    saved = stored(searched(Failing(model({}))))
    assert said in saved["stopped"]
    assert saved["waves"][0]["candidates"][0]["cases"] == 30


def test_a_prompt_cannot_win_by_having_hard_cases_skipped():
    def answer(prompt, number):
        return ("met" if number % 2 else "skipped" if prompt else "missed"), 10

    search = searched(ScriptedBench(answer), waves=1, racing=False)
    assert search.best is search.start
    assert {candidate.status for candidate in search.waves[0].candidates[1:]} == {"too long"}


@pytest.mark.parametrize(("objective", "tokens"), [("efficiency", None), ("cost", None), ("cost", 0)])
def test_an_objective_that_cannot_be_measured_stops_before_any_proposal(objective, tokens):
    bench = ScriptedBench(lambda prompt, number: ("met", tokens))
    assert "--objective" in searched(bench, objective).stopped
    assert not bench.asked


def test_racing_halves_the_requests_and_keeps_the_score():
    simulation = runpy.run_path(str(ROOT / "benchmarks/racing_simulation.py"))
    found = simulation["compare"]("accuracy", 100, 0.3, seeds=20)
    assert found.requests <= 0.5
    assert found.gain > 2
    assert found.gap > -1 - 2 * found.gap_error  # few seeds here; the benchmark has the precise figure


@pytest.mark.parametrize("seed", range(5))
def test_racing_finds_a_prompt_that_mends_the_few_misses_of_a_strong_model(seed):
    bench = ScriptedBench(lambda prompt, n: ("met" if n % 8 or prompt == "Style 9" else "missed", 10))
    assert searched(bench, waves=1, seed=seed).best.prompt == "Style 9"
