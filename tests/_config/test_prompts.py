import re
from pathlib import Path

import pytest

from conftest import ROOT
from harness._config.prompts import Prompt, load_prompts
from harness._core.errors import UsageError

STRATEGIES = ROOT / "fixtures" / "prompts" / "strategies.yaml"
NAMES = ["baseline", "cot", "emotional", "plan_and_solve", "provocation"]


def load(*names, lang="en"):
    return load_prompts(names, lang, STRATEGIES)


@pytest.mark.parametrize("lang", ["en", "fr", "ko"])
def test_five_distinct_strategies_of_which_baseline_adds_nothing_outside_quizzes(lang):
    prompts = load("all", lang=lang)
    assert [prompt.name for prompt in prompts] == NAMES
    assert [bool(prompt.general) for prompt in prompts] == [False, True, True, True, True]
    assert len({prompt.quiz for prompt in prompts} - {""}) == 5
    assert not any(re.search("option|선택지", prompt.general) for prompt in prompts)


def test_each_language_has_its_own_wording():
    assert len({prompt.quiz for lang in ("en", "fr", "ko") for prompt in load("all", lang=lang)}) == 15


def test_names_keep_their_order_and_come_once():
    assert [prompt.name for prompt in load()] == ["baseline"]
    names = [prompt.name for prompt in load("CoT, Plan-and-Solve", "all", "cot")]
    assert names == ["cot", "plan_and_solve", "baseline", "emotional", "provocation"]


def test_a_file_is_the_system_prompt_everywhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a,b.txt").write_text("\ufeff Be brief.\n", encoding="utf-8")
    Path("none.txt").touch()
    assert load("a,b.txt", str(tmp_path / "a,b.txt"), "none.txt") == [
        Prompt("a,b.txt", "Be brief.", "Be brief."),
        Prompt("none.txt", "", ""),
    ]


def test_files_of_one_name_are_told_apart_by_their_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("old/p.txt", "new/p.txt", "new/cot"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(name)
    prompts = load("old/p.txt", "new/p.txt", "new/cot", "cot")
    assert [prompt.name for prompt in prompts] == ["old/p.txt", "new/p.txt", "new/cot", "cot"]
    assert prompts[1].general == "new/p.txt"


@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("emotionnal", "did you mean emotional?"),
        ("prompts/gone.txt", "no such file"),
        ("be kind " * 200, "neither a strategy nor a text file"),
    ],
    ids=["typo", "missing file", "pasted text"],
)
def test_an_unknown_prompt_is_one_line(name, says):
    with pytest.raises(UsageError, match=re.escape(says)):
        load(name)


def test_a_missing_language_names_those_there_are():
    with pytest.raises(UsageError, match=r"line \d+: 'cot' has no wording in 'de', only in: en, fr, ko"):
        load("cot", lang="de")
