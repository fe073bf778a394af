import json
from dataclasses import replace
from pathlib import Path

import pytest
from made_runs import results, run

from harness._cli.main import main
from harness._core.types import Limits
from harness._report.publish import publish
from harness._scoring.baseline import Baselines
from harness._scoring.baseline_update import update_baselines


@pytest.fixture
def harness(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("pyproject.toml").write_text("[tool.harness]\n")

    def harness(words):
        status = main(words.split())
        return status, "".join(capsys.readouterr())

    return harness


def put(made, folder="reports"):
    return publish(made, Path(folder), Baselines(Path("fixtures/baselines")), extend=False)


def scored(right, **more):
    return results("1 " * right + "0 " * (20 - right), **more)


def test_two_models(harness):
    put(run(scored(18, model="big"), scored(10, model="small")[1:], cost={"big": 0.004, "small": 0.001}))
    status, text = harness("compare big small")
    assert status == 0
    for expected in ("19 cases", "different cases", "-42.1 points", "p = 0.008", "0.25x", "evidence for c10"):
        assert expected in text
    assert "Verdict: big is better than small" in text


def test_two_prompts_on_each_model(harness):
    put(run(*(scored(n, model=m, prompt=p) for m in "ab" for p, n in (("baseline", 10), ("cot", 12)))))
    text = harness("compare baseline cot")[1]
    assert text.count("cannot be told apart. About 97 cases") == text.count("corrected for 2") == 2
    assert harness("compare baseline cot --model b")[1].count("Verdict") == 1
    assert "+10.0 points" in harness("compare a b+cot")[1]


def test_runs_and_models_of_different_runs(harness):
    put(run(scored(10), name="baseline"))
    put(run(scored(17), name="new"))
    put(run(scored(17, model="org/x@1"), name="third"))
    for names in ("baseline new", "m@baseline m@new", "reports/runs/baseline reports", "m@baseline org/x@1"):
        assert "+35.0 points" in harness(f"compare {names}")[1], names


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("haiko m", "did you mean haiku?"),
        ("m m", "the same thing"),
        ("m haiku", "no scored case in common"),
        ("cot m+baseline", "write model:cot or prompt:cot"),
        ("m haiku --run rnu", "did you mean run?"),
        ("m haiku -m mqc", "did you mean mcq?"),
        ("a b --report-dir nowhere", "holds no run"),
    ],
)
def test_compare_explains(harness, words, message):
    put(run(scored(1), scored(1, model="haiku", suite="other"), scored(1, model="cot", prompt="cot")))
    status, text = harness(f"compare {words}")
    assert (status, len(text.splitlines())) == (4, 1)
    assert message in text


def split(whole):
    parts = (whole.results[::2], whole.results[1::2], ())
    for index, part in enumerate(parts, 1):
        shard = run(part, name=f"s{index}", shard=(index, 3), limits=whole.limits, spent_usd=0.25)
        put(shard, f"shards/{index}")


def test_merged_shards_equal_the_unsplit_run(harness):
    update_baselines(Baselines(Path("fixtures/baselines")), run(scored(20)))
    whole = run(scored(14), limits=Limits(min_score=10), spent_usd=0.75)
    verdict = put(whole, "whole").verdict
    split(whole)
    status, text = harness("merge shards/3 shards/1 shards/2 --run run")
    assert status == 1  # three lost cases in a shard prove nothing, but six in all do
    assert text.splitlines()[-1] == verdict.lines()[-1]
    for name in ("results.jsonl", "summary.json", "summary.md"):
        assert Path("reports", name).read_bytes() == Path("whole", name).read_bytes()


def test_merge_takes_limits_and_updates_baselines(harness):
    split(run(scored(14)))
    assert harness("merge shards")[0] == 1  # as an unsplit run, which has misses and no baseline
    assert json.loads(Path("reports/summary.json").read_text())["gate"] is None
    assert harness("merge shards --gate")[0] == 1
    assert "20 cases new" in harness("merge shards --snapshot-update")[1]
    assert harness("merge shards --gate")[0] == 0
    assert harness("merge shards --min-score 75%")[0] == 1


def test_an_incomplete_shard_fails_the_merge(harness):
    put(run(scored(20), shard=(1, 2)), "a")
    put(replace(run(), shard=(2, 2), complete=False), "b")
    status, text = harness("merge a b --min-score 0")
    assert status == 1
    assert "incomplete" in text.splitlines()[-1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("shards/1 shards/3", "missing shard 2/3"),
        ("shards shards/2", "shard 2/3 is given twice"),
        ("shards/1 gone", "gone: no such file"),
        ("shards --min-score high", "--min-score"),
        ("shards --run ../x", "--run"),
    ],
)
def test_merge_explains(harness, words, message):
    split(run(scored(14)))
    status, text = harness(f"merge {words}")
    assert (status, len(text.splitlines())) == (4, 1)
    assert message in text
    assert not Path("reports").exists()


def test_a_model_beside_its_own_prompt_means_its_baseline(harness):
    put(run(scored(10), name="before"))
    put(run(scored(17, prompt="best.txt"), name="after"))
    assert "+35.0 points" in harness("compare m m+best.txt")[1]
    assert "are both m+best.txt" in harness("compare m m+best.txt --run after")[1]


def test_a_folder_given_twice_is_merged_once(harness):
    put(run(scored(10), spent_usd=0.25), "one")
    harness("merge one one")
    assert json.loads(Path("reports/summary.json").read_text())["spent_usd"] == 0.25
