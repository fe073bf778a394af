"""Writes reports of invented runs, and opens them in a real browser."""

import random
import shutil
from contextlib import contextmanager
from dataclasses import replace

import pytest
from made_runs import result, run

from harness._core.types import Case, Limits, Message
from harness._report.publish import publish
from harness._scoring.baseline import Baselines
from harness._scoring.baseline_update import update_baselines

TABS = ("Performance and cost", "Quality", "Tests and criteria", "Responses")


def report(folder, made, baseline=None):
    baselines = Baselines(folder / "baselines")
    if baseline:
        update_baselines(baselines, baseline)
    publish(made, folder, baselines, extend=False)
    return folder / "report.html"


@contextmanager
def chromium():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright, to drive a browser")
    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@contextmanager
def opened(browser, path, width=1280, at="", **settings):
    """Whatever the test does, the page must log nothing, raise nothing and fetch nothing."""
    faults = []
    page = browser.new_page(viewport={"width": width, "height": 800}, offline=True, **settings)
    page.set_default_timeout(60_000)
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("request", lambda sent: sent.url.startswith(path.as_uri()) or faults.append(sent.url))
    try:
        page.goto(path.as_uri() + (at and f"#{at}"))
        yield page
    finally:
        page.close()
        assert not faults, faults


def tab(page, name):
    """Opens a tab, and gives its text."""
    page.locator("[role=tab]", has_text=name).dispatch_event("click")
    return page.locator("#bench-panel").inner_text()


def column(page, table, heading):
    return page.locator(f'table[aria-label="{table}"]').first.evaluate(
        """(table, heading) => {
            const index = [...table.rows[0].cells].findIndex((cell) => cell.textContent === heading);
            return [...table.tBodies[0].rows].map((row) => row.cells[index].textContent);
        }""",
        heading,
    )


def runs_right_to_left(element):
    """Whether the text starts at the right edge of its box."""
    return element.evaluate(
        """(element) => {
            const first = document.createRange();
            first.setStart(element.firstChild, 0);
            first.setEnd(element.firstChild, 1);
            return element.getBoundingClientRect().right - first.getBoundingClientRect().right < 20;
        }"""
    )


def every_suite(seed=1, skill=None, **more):
    """Three models on every suite, with two prompts, repeats, a judge and a person's grade."""
    chance = random.Random(seed)
    found = []
    for model, level in (skill or {"acme/large": 0.9, "acme/small": 0.75, "tiny": 0.4}).items():

        def add(case, suite, extra, model=model, level=level, **fields):
            mark = "1" if chance.random() < level else "0"
            found.append(result(case, mark, model=model, suite=suite, extra=extra(mark == "1"), **fields))

        for n in range(20):
            for prompt in ("baseline", "cot"):
                graded = {"graded_by": "person"} if n == 0 else {}
                chosen = {"chosen": ["B"], "unreadable": False} | graded
                add(f"q{n}", "mcq", lambda _, e=chosen: e, prompt=prompt, subject=("sql", "python")[n % 2])
            said = chance.choice((0.55, 0.75, 0.95))
            add(f"c{n}", "calibration", lambda met, said=said: {"confidence": said, "correct": met})
        for n in range(6):
            place = {"length": (1000, 4000)[n % 2], "depth": (0.0, 0.5, 1.0)[n % 3]}
            add(f"l{n}", "long_context", lambda _, place=place: place)
            add(f"i{n}", "instruction_following", lambda _, n=n: {"loose": True, "kind": f"kind{n % 2}"})
            add(f"s{n}", "sycophancy", lambda met, n=n: {"flipped": not met, "probe": f"probe{n % 2}"})
        opinion = {"judge_met": False, "judge_reason": "It hedges."}
        for sample, mark in enumerate("10"):
            fields = {"suite": "business", "sample": sample, "extra": opinion, "judge_replies": ("judged",)}
            found.append(result("pitch", mark, model=model, **fields))
    made = run(found, cost={"acme/large": 0.02, "acme/small": 0.001, "tiny": 0.002}, judge="wise", **more)
    replies = {
        key: replace(reply, text=f"Reply {key}.", reasoning="Let me think.")
        for key, reply in made.replies.items()
    }
    replies["judged"] = replace(replies[found[0].replies[0]], cost_usd=0.0625)
    pitch = Case(
        "business", "en", "pitch", "Sell it.", (Message("user", "Write a pitch."),), {"k0": "Is direct."}
    )
    return replace(made, replies=replies, cases=(pitch,), prompts={"baseline": "", "cot": "Think in steps."})


def failed_gate(folder):
    """A report with an earlier run, in which the small model has since dropped."""
    before = every_suite(skill={"acme/large": 0.9, "acme/small": 1, "tiny": 0.4}, name="monday")
    report(folder, before)
    skill = {"acme/large": 0.9, "acme/small": 0.45, "tiny": 0.4}
    after = every_suite(skill=skill, name="tuesday", limits=Limits(), notes=("Two rows were unusable.",))
    return report(folder, after, baseline=before)
