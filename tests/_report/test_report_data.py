import base64
import html
import io
import json
import random
import re
import shutil
from dataclasses import replace
from pathlib import Path

import PIL.Image
import pytest
from made_runs import result, results, run
from report_pages import every_suite, report

from harness._core.parts import ImagePart
from harness._core.types import Case, Completion, Message
from harness._report.page import Dashboard
from harness._report.page.cases import Sources, cases_json
from harness._report.page.texts import Texts
from harness._scoring.baseline import Baselines
from harness._scoring.baseline_update import update_baselines
from harness._scoring.grades import digests_of
from harness._scoring.summary import summarize
from harness._scoring.verdict import decide

LIMIT = 10_000_000


def written(tmp_path, made):
    Dashboard(made, summarize(made)).write(tmp_path / "report.html")
    return tmp_path / "report.html"


def embedded(path, name):
    return json.loads(re.search(f'id="bench-{name}">(.*?)</script>', path.read_text(encoding="utf-8"))[1])


def packed(made, room, verdict=None):
    sources = Sources(lambda digest: None, lambda reference: None, digests_of(made))
    return b"".join(cases_json(made, summarize(made), verdict, room, sources))


def table_rows(path):
    blob = re.search('data-jsonblob="(.*?)"', path.read_text(encoding="utf-8"))[1]
    return [row for rows in json.loads(html.unescape(blob))["tests"].values() for row in rows]


def test_pytest_htmls_table_has_each_result_with_its_tokens_cost_and_reply(tmp_path):
    made = run(results("10 e s"), [result("free", "1", replies=("r",))], replies={"r": Completion("a < b")})
    rows = table_rows(written(tmp_path, made))
    assert [[re.sub("<.*?>", "", cell) for cell in row["resultsTableRow"]] for row in rows] == [
        ["Error", "mcq::c1::k0[m]", "", "", "HTTP 500"],
        ["Failed", "mcq::c0::k1[m]", "120", "$0.0010", "evidence for c0"],
        ["Skipped", "mcq::c2::k0[m]", "", "", ""],
        ["Passed", "mcq::c0::k0[m]", "120", "$0.0010", ""],
        ["Passed", "mcq::free::k0[m]", "unknown", "unknown", ""],
    ]
    assert rows[-1]["log"] == "a &lt; b"


def test_the_order_of_results_changes_nothing(tmp_path):
    made = every_suite()
    shuffled = replace(made, results=tuple(random.Random(0).sample(made.results, len(made.results))))
    one, other = written(tmp_path / "a", made), written(tmp_path / "b", shuffled)
    assert embedded(one, "cases") == embedded(other, "cases")
    assert table_rows(one) == table_rows(other)


@pytest.mark.parametrize("filler", ["word ", '<"&\x01한😀'], ids=["plain", "costly to escape"])
def test_500_replies_of_400_kb_are_clipped(tmp_path, filler):
    made = run(results("1 " * 500))
    body = filler * (400_000 // len(filler.encode()))
    made = replace(made, replies={key: Completion(key + body) for key in made.replies})
    path = written(tmp_path, made)
    about = embedded(path, "cases")["about"]
    assert path.stat().st_size < LIMIT
    assert about["results"] == {"shown": 500, "all": 500}
    assert about["clipped"]["texts"] == 500
    assert about["clipped"]["limit"] > 2000


def test_20000_results_all_fit(tmp_path):
    made = run(*(results("1 0 " * 1000, model=f"model{n}") for n in range(10)))
    replies = {key: replace(reply, text=f"{key} " * 40) for key, reply in made.replies.items()}
    cases = [
        Case("mcq", "en", f"c{n}", "", (Message("user", f"Question {n}? " * 40),), {}) for n in range(2000)
    ]
    path = written(tmp_path, replace(made, replies=replies, cases=tuple(cases)))
    assert path.stat().st_size < LIMIT
    assert embedded(path, "cases")["about"]["results"] == {"shown": 20_000, "all": 20_000}


def test_cases_that_do_not_fit_give_way_to_regressions_errors_and_misses(tmp_path):
    business = results("1 " * 300, suite="business")
    update_baselines(Baselines(tmp_path), run(results("1 " * 290 + "0 " * 9 + "1")))
    made = run(results("1 " * 290 + "0 " * 10 + "e"), business)
    data = packed(made, 2000, decide(made, Baselines(tmp_path)))
    found = json.loads(data)
    kept = {(found["names"][row[0]], found["names"][row[2]]) for row in found["rows"]}
    assert len(data) < 2500
    assert found["about"]["cases"] == {"shown": len(kept), "all": 601}
    assert kept >= {("mcq", "c299"), ("mcq", "c300"), ("mcq", "c290"), ("business", "c0")}


def test_one_case_larger_than_the_page_keeps_its_first_samples():
    made = run([result(sample=sample) for sample in range(300)])
    (row,) = json.loads(packed(made, 2000))["rows"]
    samples = [answer[1] for answer in row[-1]]
    assert 0 < len(samples) < 300
    assert samples == list(range(len(samples)))


@pytest.mark.parametrize("seed", range(20))
def test_fitted_texts_keep_to_their_room_and_account_for_every_character(seed):
    chance = random.Random(seed)
    texts = Texts()
    for number in range(1, 30):
        assert texts[f"{number}" + "".join(chance.choices("a <é\n😀", k=chance.randrange(2000)))] == number
    room = chance.randrange(20_000, 120_000)
    data, clipped = texts.fitted(room)
    assert len(data) <= room
    assert b"<" not in data
    shown = json.loads(data)
    assert clipped["texts"] == sum(isinstance(each, list) for each in shown)
    for whole, each in zip(texts, shown, strict=True):
        start, missing, end = each if isinstance(each, list) else (each, 0, "")
        assert whole == start + whole[len(start) : len(start) + missing] + end


def test_earlier_runs_of_any_release_are_offered_and_a_damaged_one_is_counted(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "data/formats/1/reports/runs", tmp_path / "runs")
    for name in ("lost", "torn"):
        report(tmp_path, run(results("1 0"), name=name))
    for name in ("lost", "torn"):
        (tmp_path / "runs" / name / "overview.json").write_text('{"format":2,"run":"</script>')
    (tmp_path / "runs/lost/run.jsonl").write_text("oops")
    found = embedded(report(tmp_path, run(results("1"))), "overview")
    assert [each["run"] for each in found["runs"]] == ["run", "torn", "first"]
    assert found["runs_left_out"] == 1
    stored = json.loads((tmp_path / "runs/first/summary.json").read_text())
    assert [each["score"] for each in found["runs"][2]["scores"]] == [
        one["score"] for one in stored["scores"]
    ]


def test_large_images_are_scaled_down_and_the_page_holds_as_many_as_fit(tmp_path):
    noise = PIL.Image.frombytes("RGB", (700, 700), random.Random(0).randbytes(700 * 700 * 3))
    noise.save(tmp_path / "large.jpg")
    (tmp_path / "script.png").write_text("<svg onload=alert(1)>")
    made = run(results("1 " * 14 + "0"))
    sent = {key: (Message("user", "", (ImagePart(key, "image/png", 700, 700),)),) for key in made.replies}
    made = replace(made, sent=sent)
    first, *_, missed = sent

    def find(digest):
        return tmp_path / ("script.png" if digest == first else "large.jpg")

    Dashboard(made, summarize(made), None, find).write(tmp_path / "report.html")
    images = embedded(tmp_path / "report.html", "cases")["images"]
    assert first not in images
    assert 5 < len(images) < 14
    assert PIL.Image.open(io.BytesIO(base64.b64decode(images[missed].partition(",")[2]))).size == (640, 640)


def test_thousands_of_subjects_are_cut_and_counted(tmp_path):
    made = run([result(f"c{n}", subject=f"subject {n}") for n in range(1000)])
    (entry,) = embedded(report(tmp_path, made), "overview")["runs"][0]["scores"]
    subjects = entry["suites"]["mcq"]["parts"]["subject"]
    assert (len(subjects["rows"]), subjects["count"]) == (200, 1000)
