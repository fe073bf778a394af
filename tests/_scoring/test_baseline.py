import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from made_runs import result, results, run

from harness._core.errors import UsageError
from harness._core.types import Completion
from harness._scoring.baseline import Baselines, reply_reference
from harness._scoring.baseline_update import update_baselines


def key(case, criterion="k0", prompt="baseline", suite="mcq", lang="en"):
    return prompt, (suite, lang, case), criterion


def misses(folder, model="m"):
    prompts = Baselines(folder).load(model).items()
    return {(name, unit, one) for name, cases in prompts for unit in cases for one in cases[unit].misses}


def test_a_miss_in_any_sample_is_known(tmp_path):
    lines = update_baselines(Baselines(tmp_path), run(results("1 1 0"), results("1 0 0", sample=1)))
    assert misses(tmp_path) == {key("c1"), key("c2")}
    assert "3 cases new" in lines[0]
    assert [path.suffix for path in tmp_path.iterdir()] == [".ambr"]


def test_an_update_touches_only_what_was_run(tmp_path):
    others = [results("0", **{name: "x"}) for name in ("model", "prompt", "suite", "lang")]
    baselines = Baselines(tmp_path)
    update_baselines(baselines, run(results("00 0"), *others))
    update_baselines(baselines, run(results("1")))
    kept = {key("c0", "k1"), key("c1"), key("c0", prompt="x"), key("c0", suite="x"), key("c0", lang="x")}
    assert misses(tmp_path) == kept
    assert misses(tmp_path, "x") == {key("c0")}


def test_only_entries_that_the_run_could_have_loaded_can_be_gone(tmp_path):
    update_baselines(Baselines(tmp_path), run(results("1", suite="sycophancy"), results("1", suite="mcq")))
    update_baselines(
        Baselines(tmp_path), run(results("1", suite="own"), flags={"lang": "en", "dataset": ["a.csv"]})
    )
    unknown = Baselines(tmp_path).load("m").may_have_other_cases
    assert (unknown("sycophancy", {}, []), unknown("sycophancy", {}, ["sycophancy"])) == (False, True)
    assert unknown("mcq", {}, [])  # it has flags, and the baseline does not say which were given
    assert [unknown("own", flags, []) for flags in (None, {"dataset": ["a.csv"], "limit": 1}, {})] == [
        0,
        0,
        1,
    ]


def test_an_update_of_one_criterion_names_no_reply_that_the_others_were_not_given_for(tmp_path):
    def said(**replies):
        update_baselines(
            Baselines(tmp_path), run(results("1"), replies={"m/baseline/mcq/en/c0/0": Completion(**replies)})
        )
        return Baselines(tmp_path).load("m")["baseline"]["mcq", "en", "c0"].said

    update_baselines(Baselines(tmp_path), run(results("10")))
    assert said(text="text") == [[reply_reference("m/baseline/mcq/en/c0/0", "text")]]
    assert not said(text="other")
    assert misses(tmp_path) == {key("c0", "k1")}


def test_a_run_with_errors_overwrites_and_removes_nothing(tmp_path):
    baselines = Baselines(tmp_path)
    update_baselines(baselines, run(results("00 0")))
    before = baselines.path("m").read_bytes()
    (line,) = update_baselines(baselines, run(results("1e s")))
    assert "1 case left out for errors" in line
    assert baselines.path("m").read_bytes() == before


def test_a_run_with_errors_only_adds(tmp_path):
    baselines = Baselines(tmp_path)
    update_baselines(baselines, run(results("1 1")))
    update_baselines(baselines, run(results("e 0 0")))
    assert misses(tmp_path) == {key("c2")}


def test_any_name_survives(tmp_path):
    names = [
        "A",
        "a",
        "../up",
        "ollama:x/y:3b",
        "con",
        "모델",
        "x" * 400,
        "a\n# ---",
        "'''",
        "\u2028\x85\r",
        "",
    ]
    made = [result(name, "0", model=name, prompt=name, suite=name, criterion=name) for name in names]
    update_baselines(Baselines(tmp_path / "b"), run(made))
    assert len({path.name.lower() for path in (tmp_path / "b").iterdir()}) == len(names)
    assert Baselines(tmp_path / "b").models() == sorted(names)
    for name in names:
        assert misses(tmp_path / "b", name) == {key(name, name, name, name)}


def test_updates_at_once_are_all_kept(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda i: update_baselines(Baselines(tmp_path), run(results("0 " * 50, suite=str(i)))),
                range(4),
            )
        )
    assert len(misses(tmp_path)) == 200


def test_a_changed_verdict_is_one_line_of_diff(tmp_path):
    baselines = Baselines(tmp_path)
    update_baselines(baselines, run(results("1 1 1")))
    before = set(baselines.path("m").read_text().splitlines())
    update_baselines(baselines, run(results("1 0 1")))
    changed = set(baselines.path("m").read_text().splitlines()) - before
    reference = reply_reference("m/baseline/mcq/en/c1/0", "text")
    (line,) = changed
    assert f'{{"case": "c1", "missed": {{"k0": [0]}}, "cost_usd": 0.001, "said": [["{reference}"]]' in line


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    update_baselines(Baselines(tmp_path), run(results("1 0")))
    path = Baselines(tmp_path).path("m")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert misses(tmp_path) == {key("c1")}


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:-30], "end is missing"),
        (lambda text: "", "end is missing"),
        (lambda text: text.replace('  {"case": "c1"', '<<<<<<< HEAD\n  {"case": "c1"'), "line 15"),
        (lambda text: text.replace('"c1"', '"c0"'), "twice"),
        (lambda text: text.replace("[0]", '"no"'), "cannot be read"),
        (lambda text: text.replace('},\n  {"case": "c1"', '}\n  {"case": "c1"'), "cannot be read"),
        (lambda text: text.replace("}\n  ]", "}\n  ]]"), "cannot be read"),
        (lambda text: text.replace('"format": 3', '"format": 4'), "newer"),
    ],
)
def test_damage_gets_one_line_and_is_not_overwritten(tmp_path, damage, cause):
    update_baselines(Baselines(tmp_path), run(results("1 0")))
    path = Baselines(tmp_path).path("m")
    path.write_text(damaged := damage(path.read_text()))
    with pytest.raises(UsageError, match=cause) as caught:
        update_baselines(Baselines(tmp_path), run(results("1")))
    assert path.name in str(caught.value)
    assert path.read_text() == damaged


def test_no_file_means_no_slow_imports(tmp_path):
    code = (
        "import sys, pathlib, harness._report.publish as p, harness._report.terminal;"
        "p.Baselines(pathlib.Path('.')).load('m');"
        "print({'syrupy', 'rich', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).strip() == "set()"
