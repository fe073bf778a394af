"""The instruction_following suite, through real pytest runs."""

import json
from collections import defaultdict
from statistics import mean

import pytest

SUITE = ("-m", "instruction_following and not core")


def test_the_built_in_prompts_are_asked_once_each_and_scored_strictly_and_loosely(project, server):
    server.reply = 'Sure, here it is:\n"Keep the light burning."'
    project.use_bundled().live(server, *SUITE)
    results = {(row["case"], row["criterion"]): row for row in project.results()}
    assert len(server.requests) == len({case for case, _ in results}) == 30
    assert len({row["kind"] for row in results.values()}) == 25
    quoted, short = results["lighthouse-line", "1-quotation"], results["backup-pitch", "1-number_words"]
    assert (quoted["outcome"], quoted["loose"]) == ("missed", True)
    assert (short["outcome"], short["loose"]) == ("met", True)
    assert "1 comma" in results["ferry-notice", "1-no_comma"]["detail"]


def test_a_bad_file_is_a_usage_error_and_nothing_is_sent(project, server):
    project.use_bundled().write(
        "mine.jsonl", '{"key": 1, "prompt": "Hi", "instruction_id_list": ["no_coma"]}'
    )
    run = project.live(server, *SUITE, "--ifeval", "mine.jsonl")
    assert run.ret == pytest.ExitCode.USAGE_ERROR
    assert "mine.jsonl, row 1: unknown kind" in run.stdout.str() + run.stderr.str()
    assert not server.requests


def test_gpt4_gets_the_reference_verdicts_and_the_papers_accuracies(project, shared_data):
    answers = shared_data / "ifeval/gpt4_answers.jsonl"
    prompts = shared_data / "ifeval/input_data.jsonl"
    project.use_bundled().run(*SUITE, f"--ifeval={prompts}", f"--responses={answers}", "--tb=no")
    reference = {row["case"]: row for row in map(json.loads, answers.read_bytes().splitlines())}
    results = project.results()
    assert len(results) == 834
    for mode, by_prompt, by_instruction in [("strict", 0.7689, 0.8357), ("loose", 0.7930, 0.8537)]:
        verdicts, matches = defaultdict(list), []
        for row in results:
            met = row["loose"] if mode == "loose" else row["outcome"] == "met"
            verdicts[row["case"]].append(met)
            if row["case"] not in ("1122", "1129"):  # the reference is random on these
                matches.append(met == reference[row["case"]][mode][int(row["criterion"].split("-")[0]) - 1])
        assert mean(matches) >= 0.99
        assert mean(map(all, verdicts.values())) == pytest.approx(by_prompt, abs=0.01)
        assert sum(map(sum, verdicts.values())) / 834 == pytest.approx(by_instruction, abs=0.01)
