"""Cases in a real browser: what was sent, how a reader finds one, and grades that come back."""

import hashlib
import json
import re
from functools import partial

import PIL.Image
import pytest
from chat_server import Raw, completion
from made_runs import result, results, run
from report_pages import chromium, column, opened, report, tab

from harness._core.types import Completion, Limits

EVALS = """
    from harness import Image, Scenario, ask

    def look_up(order: str) -> str:
        "Finds an order."
        return f"{order} has shipped"

    @ask(Scenario("talk", "First?", "Second?", "Third?", system="x" * 3000 + " needle " + "x" * 3000))
    def test_talk(reply):
        assert "Third" in reply.text

    @ask(Scenario("receipt", "Where is it?", images=[Image("receipt.png")], tools=[look_up]))
    def test_tools(reply):
        assert reply.called("look_up")

    def test_as_it_goes(client):
        client.ask("Alpha?")
        client.follow_up("Beta?")
        assert client.ask("Gamma?").text
"""
BOT = """
    import json, os, urllib.request

    def ask(text):
        body = json.dumps({"model": "m", "messages": [{"role": "user", "content": text}]}).encode()
        request = urllib.request.Request(os.environ["BOT_URL"] + "/chat/completions", body)
        return json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]

    def answer(message):
        return {"text": ask("Use " + ask("Search " + message)) + os.environ["BOT_END"], "context": "page 7"}
"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def grades_in(path):
    """Without the empty fields, which stand for all."""
    lines = map(json.loads, path.read_text().splitlines())
    return [{name: value for name, value in sorted(line.items()) if value != ""} for line in lines]


def saved_grades(page, path=None):
    with page.expect_download() as saved:
        page.get_by_role("button", name="Save").click()
    if path:
        saved.value.save_as(path)
    return grades_in(saved.value.path())


def stand_in(body, order="A1"):
    last = body["messages"][-1]
    if body["model"] == "b" and last["content"] == "Second?":
        return Raw({"error": {"message": "cannot do that"}}, 400)
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "cost": 0.002}
    if "tools" in body and last["role"] != "tool":
        call = {
            "id": "1",
            "type": "function",
            "function": {"name": "look_up", "arguments": json.dumps({"order": order})},
        }
        choice = {"message": {"role": "assistant", "tool_calls": [call]}, "finish_reason": "tool_calls"}
        return Raw({"choices": [choice], "usage": usage})
    return completion(f"{body['model']} on {last['content']}", **usage)


def open_case(page, name):
    page.evaluate("(name) => { location.hash = `case=${name}` }", name)
    page.locator("#bench-panel:has(a:text('All cases')) h2", has_text=name).wait_for()
    return page.locator("#bench-panel .text").all_text_contents()


def test_a_case_is_the_conversation_that_was_sent(browser, project, server):
    server.reply = stand_in
    project.write("evals/test_own.py", EVALS)
    project.write("terse.txt", "Be terse.")
    PIL.Image.new("RGB", (30, 20), "red").save(project.path / "evals/receipt.png")
    project.live(server, "--prompt=terse.txt", "--repeat=2", models="a,b")
    with opened(browser, project.path / "reports/report.html") as page:
        system, *rest = open_case(page, "talk")
        assert system == "Be terse.\n\n" + "x" * 3000 + " needle " + "x" * 3000
        assert rest == [
            "First?",
            "a on First?",
            "b on First?",
            "Second?",
            "a on Second?",
            "Third?",
            "a on Third?",
        ]
        cells = page.locator(".turn")
        boxes = [cell.bounding_box() for cell in cells.all()]
        assert [box["y"] for box in boxes[::2]] == [box["y"] for box in boxes[1::2]]
        assert "10 in, 2 out · $0.0020" in cells.nth(1).inner_text()
        assert re.search("No reply: .*cannot do that", cells.nth(3).inner_text())
        page.get_by_label("Sample 2 of b").click()
        page.reload()
        assert page.locator(".answer [aria-pressed=true]").all_inner_texts() == ["1 ✓", "2 !"]

        steps = ['→ look_up({"order": "A1"})', "A1 has shipped"]
        texts = ["Be terse.", "Where is it?", *steps, "a on A1 has shipped", *steps, "b on A1 has shipped"]
        tool, *rest = open_case(page, "receipt")
        assert (tool.partition("\n")[0], rest) == ("look_up: Finds an order.", texts)
        assert (
            page.locator("#bench-panel img").evaluate("(one) => one.decode().then(() => one.naturalWidth)")
            == 30
        )

        asked = [text for text in open_case(page, "as_it_goes") if " on " not in text]
        assert asked == ["Be terse.", "Alpha?", "Beta?", "Be terse.", "Gamma?"]
        assert page.get_by_text("A new conversation.").count() == 1

        tab(page, "Responses")
        page.fill("input[type=search]", "needle")
        page.get_by_text("4 answers to 1 case").wait_for()


def test_an_applications_calls_and_the_baselines_reply(browser, project, server, monkeypatch):
    server.reply = stand_in
    monkeypatch.setenv("BOT_URL", server.url)
    monkeypatch.setenv("BOT_END", " Thanks!")
    project.write("bot.py", BOT)
    project.write("evals/faq.yaml", "id: faq\nprompt: hours\ncriteria:\n  polite: {contains: Thanks}\n")
    project.run("--app=bot:answer", "--snapshot-update")
    monkeypatch.setenv("BOT_END", " Go away.")
    project.run("--app=bot:answer")
    with opened(browser, project.path / "reports/report.html") as page:
        page.get_by_text("See the 1 regression").click()
        said = "m on Use m on Search hours"
        assert page.locator(".answer h3").all_inner_texts() == ["bot:answer in the baseline", "bot:answer"]
        before, now = (cell.locator(".text").all_text_contents() for cell in page.locator(".turn").all())
        assert before == [f"{said} Thanks!"]
        assert now[:-1] == [
            "Search hours",
            "m on Search hours",
            "Use m on Search hours",
            said,
            f"{said} Go away.",
        ]
        assert json.loads(now[-1]) == {"context": "page 7"}
        assert "20 in, 4 out · $0.0040" in page.locator(".turn").last.inner_text()


def test_marked_verdicts_come_back_as_grades_for_those_replies_alone(browser, project, server):
    rows = [{"id": n, "question": f"Q{n}?", "choices": ["x", "y"], "answer": "AB"[n % 2]} for n in range(8)]
    project.write("quiz.jsonl", "\n".join(map(json.dumps, rows)))
    flags, path = ("-m", "mcq", "--dataset=quiz.jsonl"), project.path / "reports/report.html"
    project.live(server, *flags, "--snapshot-update")
    with opened(browser, path, at="tab=responses&only=random") as page:
        marks = page.locator(".mark")
        missed = [n for n in range(8) if "the key is A" in marks.nth(n).inner_text()]
        assert len(missed) == 4
        for n in range(6):
            marks.nth(n).get_by_role("button", name="Wrong" if n == missed[0] else "Right").click()
        marks.nth(7).get_by_role("button", name="Right").dblclick()
        page.reload()
        with page.expect_download() as saved:
            page.get_by_text("Save 6 grades").click()
        saved.value.save_as(project.path / saved.value.suggested_filename)

    project.live(server, *flags, "--grades=grades.jsonl")
    summary = project.summary()
    (agreement,), (entry,) = summary["agreement"], summary["scores"]
    assert (agreement["graded"], agreement["agree"], entry["met"]) == (6, 5 / 6, 5)
    with opened(browser, path) as page:
        assert f"corrected by your grades: {entry['corrected'][0]:.1%}" in page.inner_text(".tiles")
        tab(page, "Quality")
        table = "The scorer against a person's grades"
        assert [column(page, table, name) for name in ("Agreement", "Kappa")] == [
            ["83.3%"],
            [f"{agreement['kappa']:.2f}"],
        ]
        tab(page, "Responses")
        assert page.get_by_text("Save 6 grades").is_visible()
        own = page.locator(".mark", has=page.get_by_label("Met"), has_text="the key is A")
        own.get_by_role("button", name="Right").click()
        assert own.locator("[aria-pressed=true]").inner_text() == "Right"
        assert sorted(saved_grades(page), key=str) == sorted(
            grades_in(project.path / "grades.jsonl"), key=str
        )

    server.reply = "ANSWER: A"
    project.live(server, *flags, "--grades=grades.jsonl", "--refresh")
    assert (project.summary()["agreement"], project.summary()["scores"][0]["person_graded"]) == ([], 0)
    with opened(browser, path, at="tab=responses&only=regressed") as page:
        assert page.locator(".reply").all_inner_texts() == ["ANSWER: B", "ANSWER: A"] * 4


def test_the_address_keeps_the_place(browser, tmp_path):
    made = run(*(results("1 0 " * 60, model=model) for model in ("gpt-x", "gpt-x-mini")))
    with opened(browser, report(tmp_path, made), at="tab=tests") as page:
        page.get_by_text("Next ›").click()
        page.click("#bench-theme")
        assert "13–24 of 120 cases" in page.inner_text(".pager")
        page.go_back()
        page.locator(".card", has=page.get_by_role("link", name="c1", exact=True)).get_by_text(
            "See the"
        ).click()
        for _ in range(2):
            assert page.locator("#bench-panel h2").all_inner_texts() == ["c1"]
            page.reload()
        page.get_by_text("All cases").click()
        assert page.inner_text(":focus") == "c1"
        page.select_option("select[aria-label=Page]", "11")
        page.get_by_text("Next ›").press("Enter")
        assert (page.inner_text(":focus"), page.inner_text(".pager span")) == (
            "Next ›",
            "111–120 of 120 cases",
        )
        page.fill("input[type=search]", "c11 EVIDENCE")
        page.get_by_text("12 answers to 6 cases").wait_for()
        page.reload()
        assert page.input_value("input[type=search]") == "c11 EVIDENCE"
        page.go_back()
        page.get_by_text("111–120 of 120 cases").wait_for()
        page.evaluate("location.hash = 'run=gone&tab=constructor&suite=x&case=c900&page.tests=-3'")
        page.get_by_text("This page holds no case c900").wait_for()
        assert "holds no run gone" in page.inner_text(".notices")


def test_all_regressions_are_listed_and_those_that_failed_the_gate_come_first(browser, tmp_path):
    before = run(results("1 " * 33), results("1 1 0", suite="chat"))
    after = run(results("0 " * 32 + "1 1 1"), results("0 1 1", suite="chat"), limits=Limits(), name="bad")
    with opened(browser, report(tmp_path, after, baseline=before)) as page:
        account = json.loads((tmp_path / "summary.json").read_text())["gate"]["account"]["line"]
        assert account == "compared 36 of 38; 2 new, all met"
        assert f"Criteria: {account}." in page.inner_text(".gate")
        page.get_by_text("See the 33 regressions").click()
        assert page.inner_text("[role=status]") == "33 answers to 33 cases"
        assert "Chat" not in page.inner_text("#bench-panel")
        page.select_option("select[aria-label=Suite]", "chat")
        assert "Criteria in this selection: compared 3 of 3." in page.inner_text(".gate")
    with opened(browser, report(tmp_path, before), at="run=bad&tab=quality") as page:
        cases = column(page, "Cases that got worse", "Case")
        assert (len(set(cases[:32])), cases[32:]) == (32, ["c0"])


DESK = """
    import os

    def answer(message, history, case):
        broken = os.environ.get("BROKEN")
        if not history:
            greeting = "Go away" if broken and case["id"] == "a" else "Good day"
            return f"{greeting}, Zoë’s café here. " + "We fix bikes. " * 150
        topic = "billing" if broken and case["id"] == "b" else case["topic"]
        return {"text": topic, "retrieved": ["x"] if case["id"] == "c" else ["fees", "x"]}
"""
DESK_EVAL = """
    id: desk
    cases: desk.csv
    turns: [Hello, "{{ question }}"]
    criteria:
      greets: {turn: 1, contains: Good day}
      topic: {label: "{{ topic }}"}
      sources: {retrieves: [fees, x]}
"""


def test_an_application_from_its_verdict_to_its_cases_and_grades(browser, project, monkeypatch):
    project.write("desk.py", DESK)
    project.write("evals/desk.yaml", DESK_EVAL)
    project.write("evals/desk.csv", "id,question,topic\na,Bill?,billing\nb,Stolen?,fraud\nc,Late?,delivery\n")
    path, grades = project.path / "reports/report.html", project.path / "grades.jsonl"
    project.run("--app=desk:answer", "--snapshot-update")
    monkeypatch.setenv("BROKEN", "1")
    assert project.run("--app=desk:answer").ret == 1
    with opened(browser, path, width=390) as page:

        def cases():
            return page.locator("#bench-panel h2 a").all_inner_texts()

        assert re.match(r"✗ Run FAILED\s+2 results fell.*--snapshot-update", page.inner_text(".gate"))
        assert page.locator("#bench-panel h2").all_inner_texts() == [
            "Metrics",
            "Confusion matrix",
            "Retrieval or generation",
            "Misses",
            "Scores over the stored runs",
        ]
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        metrics = {name: column(page, "Metrics", name) for name in ("Metric", "Value", "Baseline")}
        assert ("topic/recall/fraud", "0.000", "1.000") in zip(*metrics.values(), strict=True)
        assert column(page, "Scores over the stored runs", "desk:answer") == ["72.2%", "94.4%"]
        for link in (page.get_by_label("1: expected fraud, given billing"), page.get_by_text("2 answers")):
            link.press("Enter")
            assert cases()[-1] == "desk/b"
            page.go_back()

        page.get_by_text("See the cases").press("Enter")
        assert cases() == ["desk/a", "desk/b"]
        assert page.locator("del, ins").all_inner_texts() == ["Good day", "Go away", "fraud", "billing"]
        assert len(page.locator(".reply").first.text_content()) > 2000
        assert page.locator(".expected").all_inner_texts()[:2] == [
            'contains: "Good day"\nOn turn 1.',
            'label: "billing"\nOn the last reply.',
        ]

        page.locator("#results-table a", has_text="desk/c::sources").click()
        assert cases() == ["desk/c"]
        page.locator(".mark", has_text="Credit 0.5").get_by_text("Wrong").click()
        open_case(page, "desk/a")
        page.locator(".mark", has_text="greets").get_by_text("Right").click()
        assert [one["marked"] for one in saved_grades(page, grades)] == ["met", "missed"]

    # Release 0.2 saved a credit alone, and the digest of the last reply.
    digest = "r" + hashlib.sha256(b"delivery").hexdigest()[:11]
    old = {"model": "desk:answer", "case": "desk/c", "criterion": "topic", "reply": digest, "credit": 1}
    grades.write_text(grades.read_text() + json.dumps(old))

    def agreement(*flags):
        project.run("--app=desk:answer", "--grades=grades.jsonl", *flags)
        return {one["criterion"]: one["agree"] for one in project.summary()["agreement"]}

    assert agreement() == {"greets": 1, "sources": 0, "topic": 1}
    monkeypatch.delenv("BROKEN")  # which changes only the first turn of desk/a
    assert agreement("-k", "greets") == {}
    with opened(browser, path, at="tab=responses") as page:
        page.locator(".mark").last.get_by_text("Right").click()
        *earlier, _ = saved_grades(page)
        assert earlier == [{"random": False} | one for one in grades_in(grades)]


def test_samples_search_and_notes(browser, tmp_path):
    def samples(marks, **more):
        return [result(mark=mark, sample=sample, **more) for sample, mark in enumerate(marks)]

    said = {
        "m/baseline/mcq/en/c0/1": Completion("Zoë’s Café is fast", cost_usd=0),
        "u": Completion("", cost_usd=2),
    }
    made = run(
        samples("10", user_replies=("u",)),
        samples("11", model="fast"),
        [result("c1", model="fast")],
        replies=said,
        set_up_cost_usd=3,
        notes=("fast: the served model changed", "A row was blank"),
    )
    with opened(browser, report(tmp_path, made)) as page:
        assert "Plus the simulated user: $2.00 · Plus set-up: $3.00" in page.inner_text(".tiles")
        tab(page, "Responses")
        pressed = page.locator(".answer [aria-pressed=true]")
        assert pressed.all_inner_texts() == ["1 ✓", "2 ✗"]
        page.get_by_label("Sample 2 of fast").click()
        page.goto(page.locator("h2 a").first.evaluate("(link) => link.href"))
        page.get_by_text("All cases").wait_for()
        assert pressed.all_inner_texts() == ["2 ✓", "2 ✗"]
        page.goto(page.url.partition("#")[0] + "#tab=responses&hide=fast&q=fast “zoe's cafe”")
        page.get_by_text("1 answer to 1 case").wait_for()
        assert page.locator("mark").all_inner_texts() == ["Zoë’s Café", "fast"]
        assert page.locator(".notices details li").all_inner_texts()[-1:] == ["A row was blank"]
        assert "served model" not in page.inner_text(".notices")


def test_a_regression_shows_the_tool_call_that_the_baseline_accepted(browser, project, server):
    project.write("evals/test_own.py", EVALS.replace('called("look_up")', 'called("look_up", order="A1")'))
    PIL.Image.new("RGB", (30, 20), "red").save(project.path / "evals/receipt.png")
    # All three replies have the same recording key and no text.
    for order, flags in (("Z9", ()), ("A1", ("--snapshot-update",)), ("B2", ())):
        server.reply = partial(stand_in, order=order)
        project.live(server, "-k", "tools", "--refresh", *flags)
    with opened(browser, project.path / "reports/report.html", at="tab=responses") as page:
        assert page.locator(".code :is(del, ins)").all_inner_texts() == ["A1", "B2"]
