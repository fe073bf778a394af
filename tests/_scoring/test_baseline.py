import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from made_runs import result, results, run

from harness._core.errors import UsageError
from harness._core.types import Absent
from harness._scoring.baseline import Baselines, entry_key, reply_reference


def key(case, criterion="k0", prompt="baseline", suite="mcq", lang="en"):
    return entry_key(prompt, (suite, lang, case), "", criterion)


def misses(folder, model="m"):
    return Baselines(folder).known_misses(model)


def test_a_miss_in_any_sample_is_known(tmp_path):
    lines = Baselines(tmp_path).update(run(results("1 1 0"), results("1 0 0", sample=1)))
    assert misses(tmp_path) == {key("c1"), key("c2")}
    assert "3 cases new" in lines[0]
    assert [path.suffix for path in tmp_path.iterdir()] == [".ambr"]


def test_an_update_touches_only_what_was_run(tmp_path):
    others = [results("0", **{name: "x"}) for name in ("model", "prompt", "suite", "lang")]
    baselines = Baselines(tmp_path)
    baselines.update(run(results("00 0"), *others))
    baselines.update(run(results("1")))
    kept = {key("c0", "k1"), key("c1"), key("c0", prompt="x"), key("c0", suite="x"), key("c0", lang="x")}
    assert baselines.known_misses("m") == kept
    assert baselines.known_misses("x") == {key("c0")}


@pytest.mark.parametrize(("suite", "kept"), [("sycophancy", False), ("mcq", True)])
def test_an_entry_of_unknown_origin_is_kept_only_where_it_may_be_from_other_data(tmp_path, suite, kept):
    Baselines(tmp_path).update(run(results("1 0", suite=suite)))
    gone = Absent("m", "baseline", (suite, "en", "c1"), "k0", "")
    Baselines(tmp_path).update(run(results("1", suite=suite), absent=(gone,)))
    assert bool(misses(tmp_path)) == kept


def test_a_run_with_errors_overwrites_and_removes_nothing(tmp_path):
    baselines = Baselines(tmp_path)
    baselines.update(run(results("00 0")))
    before = baselines.path("m").read_bytes()
    (line,) = baselines.update(run(results("1e s")))
    assert "1 case left out for errors" in line
    assert baselines.path("m").read_bytes() == before


def test_a_run_with_errors_only_adds(tmp_path):
    baselines = Baselines(tmp_path)
    baselines.update(run(results("1 1")))
    baselines.update(run(results("e 0 0")))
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
    Baselines(tmp_path / "b").update(run(made))
    assert len({path.name.lower() for path in (tmp_path / "b").iterdir()}) == len(names)
    assert Baselines(tmp_path / "b").models() == sorted(names)
    for name in names:
        assert misses(tmp_path / "b", name) == {key(name, name, name, name)}


def test_updates_at_once_are_all_kept(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: Baselines(tmp_path).update(run(results("0 " * 50, suite=str(i)))), range(4)))
    assert len(misses(tmp_path)) == 200


def test_a_changed_verdict_is_one_line_of_diff(tmp_path):
    baselines = Baselines(tmp_path)
    baselines.update(run(results("1 1 1")))
    before = set(baselines.path("m").read_text().splitlines())
    baselines.update(run(results("1 0 1")))
    changed = set(baselines.path("m").read_text().splitlines()) - before
    reference = reply_reference("m/baseline/mcq/en/c1/0", "text")
    assert changed == {
        '  {"case": "c1", "missed": {"k0": [0]}, "cost_usd": 0.001, "reply": "REPLY"},'.replace(
            "REPLY", reference
        )
    }


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    Baselines(tmp_path).update(run(results("1 0")))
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
        (lambda text: text.replace('"format": 2', '"format": 3'), "newer"),
    ],
)
def test_damage_gets_one_line_and_is_not_overwritten(tmp_path, damage, cause):
    Baselines(tmp_path).update(run(results("1 0")))
    path = Baselines(tmp_path).path("m")
    path.write_text(damaged := damage(path.read_text()))
    with pytest.raises(UsageError, match=cause) as caught:
        Baselines(tmp_path).update(run(results("1")))
    assert path.name in str(caught.value)
    assert path.read_text() == damaged


def test_no_file_means_no_slow_imports(tmp_path):
    code = (
        "import sys, pathlib, harness._report.publish as p, harness._report.terminal;"
        "p.Baselines(pathlib.Path('.')).known_misses('m');"
        "print({'syrupy', 'rich', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).strip() == "set()"
