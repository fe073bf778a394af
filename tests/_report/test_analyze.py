"""`harness analyze` on both kinds of run."""

import csv
import json
import os
from dataclasses import replace

import pytest
from made_runs import result, results, run
from made_search import ScriptedBench, model, searched, stored

from harness._cli.main import main
from harness._core.types import Case, Completion, Message
from harness._optimizer import record
from harness._scoring.runs import save_run


@pytest.fixture
def analyze(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(*arguments, status=0):
        assert main(["analyze", *map(str, arguments)]) == status
        output = capsys.readouterr()
        return output.err if status else "\n".join(" ".join(line.split()) for line in output.out.splitlines())

    return call


@pytest.fixture
def reports(tmp_path):
    return tmp_path / "reports"


@pytest.fixture
def search_file(reports):
    bench = ScriptedBench(model({"Style 12": (1, 50)}), proposals=["B"])
    record.write(reports / record.FILE, stored(searched(bench)))
    return reports / record.FILE


def answer(name, case, chosen, **more):
    extra = {"chosen": list(chosen), "answer": "A"}
    return result(case, "1" if chosen == "A" else "0", model=name, extra=extra, **more)


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_an_optimizer_run(analyze, search_file):
    assert "Winner, w1-2: Style 12" in (overview := analyze())
    assert "wave 1 10 0 w1-2 30 100.0% 50 6.67" in overview
    assert "Real gain" in overview
    assert "Dropped, an answer, not an instruction: B" in (wave := analyze("--wave", 0))
    assert "w0-9 start" in wave
    assert "w1-" not in wave
    assert "wave 2 w1-2" in analyze(search_file, "--compare")
    assert "m+w1-2 (held out) 100.0%" in analyze("--subject", "S1")
    assert "Missed most: 3 of" in analyze("--worst", 3)
    assert "Missed most: 10 of" in analyze("--worst", search_file)
    full = analyze("--full")
    assert all(title in full for title in ("Wave 0", "Wave 2", "against the start", "Missed most"))


def test_the_latest_of_either_kind_is_the_default(analyze, reports, search_file):
    folder = save_run(run(results("1 0")), reports)
    os.utime(search_file, (1, 1))
    assert "pytest run" in analyze()
    assert "Optimizer run" in analyze(search_file)
    os.utime(folder / "run.jsonl", (0, 0))
    assert "Optimizer run" in analyze()
    assert "pytest run" in analyze("--run", "run")


def test_unknown_names_list_the_valid_ones(analyze, search_file):
    assert "use one of 0, 1, 2" in analyze("--wave", 7, status=4)
    assert "use one of s0, s1" in analyze("--subject", "s2", status=4)


def test_unusable_input_gets_one_line(analyze, reports, search_file):
    whole = search_file.read_text(encoding="utf-8")
    newer = json.dumps(json.loads(whole) | {"format": 99})
    for text, cause in ((whole[:500], "not a whole"), ("[]", "not a whole"), (newer, "newer")):
        search_file.write_text(text, encoding="utf-8")
        assert cause in analyze(status=4)
    search_file.unlink()
    assert "holds no run" in analyze(status=4)
    assert "no such file" in analyze("nowhere.json", status=4)
    save_run(run(results("1")), reports)
    assert "optimizer run" in analyze("--wave", 0, status=4)


def test_compare_calls_only_a_real_difference_real(analyze, reports):
    marks = {"a": "1 " * 12, "b": "1 " * 11 + "0", "c": "0 " * 12}
    save_run(run(*(results(each, model=name) for name, each in marks.items())), reports)
    lines = {line[:5]: line for line in analyze("--compare").splitlines()}
    assert lines["a - b"].endswith("could be chance")
    assert lines["a - c"].startswith("a - c 12 100.0% 0.0% +100.0")
    assert lines["a - c"].endswith("real")


def test_a_key_is_doubtful_only_when_all_of_several_models_choose_one_other_option(analyze, reports):
    choices = {"agreed": ("B", "B"), "split": ("B", "C"), "mute": ("", ""), "half": ("B", "A"), "easy": "AA"}
    answers = [answer(name, case, pair[at]) for case, pair in choices.items() for at, name in enumerate("ab")]
    answers += [answer("a", "alone", "B", prompt=prompt) for prompt in ("baseline", "cot")]
    save_run(run(answers, [result("broken", "e")]), reports)
    shown = analyze("--worst")
    assert [line.split()[0] for line in shown.splitlines() if "(mcq)" in line] == [
        *("agreed", "alone", "mute", "split", "half")
    ]
    assert shown.count("Doubtful key") == 1
    assert "all 2 models chose B, and the key is A" in shown.split("alone")[0]


def test_text_stays_text_in_the_terminal(analyze, reports):
    save_run(
        run([result("[red]x\x1b[2J", "0", model="m\x1b]0;", subject="s\x07", detail="\x1b[1m")]), reports
    )
    shown = analyze("--full")
    assert "[red]x" in shown
    assert not {"\x1b", "\x07"} & set(shown)


def test_csv_opens_in_a_spreadsheet(analyze, reports):
    texts = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " \r=1", '정답은 "B", 입니다\n끝', "x" * 40_000]
    made = run(results("10 " * len(texts), subject="한국어"))
    replies = {
        key: replace(made.replies[key], text=text) for key, text in zip(made.replies, texts, strict=True)
    }
    save_run(replace(made, replies=replies), reports)
    analyze("--export", "CSV")
    assert (reports / "scores.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    scores, metrics = rows(reports / "scores.csv"), rows(reports / "metrics.csv")
    assert [(row["subject"], row["credit"]) for row in scores] == [("한국어", "1.0"), ("한국어", "0.0")] * 8
    assert sum(int(row["input_tokens"]) for row in metrics) == 800  # a reply once, not once a criterion
    assert [row["text"][0] for row in metrics[:6]] == ["'"] * 6
    assert metrics[6]["text"] == texts[6]
    assert len(metrics[7]["text"]) < 32_767
    assert metrics[0]["cached_tokens"] == ""


def test_an_export_has_the_question_that_each_prompt_sent(analyze, reports):
    made = run(*(results("1", prompt=name) for name in ("terse", "warm")))
    sent = {one.replies[0]: (Message("user", f"Be {one.prompt}."),) for one in made.results}
    case = Case("mcq", "en", "c0", "", (Message("user", "Be terse."),), {})
    save_run(replace(made, cases=(case,), sent=sent), reports)
    analyze("--export", "csv")
    assert [row["question"] for row in rows(reports / "scores.csv")] == ["Be terse.", "Be warm."]


def test_an_export_follows_the_wave(analyze, reports, search_file):
    analyze("--export", "csv", "--wave", 1, "--subject", "s0")
    assert {(row["prompt"][:2], row["subject"]) for row in rows(reports / "scores.csv")} == {("w1", "s0")}


def test_markdown_has_a_file_for_each_model_and_replies_stay_text(analyze, reports):
    from markdown_it import MarkdownIt

    hostile = "```\n<script>alert(1)</script>\n````\n# 제목"
    made = run(*(results("0", model=name, detail="<b>x</b>") for name in ("../a", "..:a", "..:A")))
    case = Case("mcq", "en", "c0", "", (Message("user", "Why?"),), {})
    save_run(replace(made, replies=dict.fromkeys(made.replies, Completion(hostile)), cases=(case,)), reports)
    analyze("--export", "md")
    files = list(reports.glob("replies-*.md"))
    assert len({path.name.casefold() for path in files}) == 3
    tokens = MarkdownIt().parse(text := files[0].read_text(encoding="utf-8"))
    assert [token.content for token in tokens if token.type == "fence"] == ["Why?\n", hostile + "\n"]
    assert "<b>" not in MarkdownIt().render(text)
