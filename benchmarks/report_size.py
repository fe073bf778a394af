"""Measures report.html on invented runs: the time to write it, its size, and the time to open it.

python benchmarks/report_size.py [--no-browser]
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

from harness._core.types import Case, Completion, Message, Result, Run
from harness._report.page import Dashboard
from harness._scoring.summary import summarize

# Models, cases, and characters in a reply. Every result has a reply of its own, which is the costly way.
SIZES = ((1, 10, 800), (4, 500, 800), (10, 2000, 800), (10, 10_000, 800), (1, 500, 400_000))
FILLER = 'The option "B" holds, since the loop ends early.\n'


def invented_run(models: int, cases: int, length: int) -> Run:
    text = FILLER * (length // len(FILLER))
    results, replies = [], {}
    for model in range(models):
        for case in range(cases):
            key, met = f"{model}/{case}", (case * 7 + model) % 20 < 10 + model
            replies[key] = Completion(
                f"{key} {text}",
                input_tokens=200,
                output_tokens=180,
                latency_s=1.5,
                cost_usd=(model + 1) / 2000,
            )
            names = (f"model-{model}", "baseline", "mcq", f"q{case}", "correct")
            verdict = Result(
                *names,
                0,
                "met" if met else "missed",
                "" if met else "chose B, not C",
                replies=(key,),
                subject=f"subject-{case % 9}",
                unreadable=False,
                recorded={"chosen": ["B"], "answer": "B" if met else "C"},
            )
            results.append(verdict)
    asked = tuple(
        Case("mcq", "en", f"q{n}", "", (Message("user", f"{n} {FILLER * 8}"),), {"correct": "Picks the key."})
        for n in range(cases)
    )
    sent = {key: asked[int(key.partition("/")[2])].messages for key in replies}
    return Run("invented", "2026-01-01T00:00:00+00:00", tuple(results), replies, asked, sent=sent)


def time_to_open(path: Path) -> str:
    """Until the frame after loading is painted, and the CPU time of the page's process; the best of three."""
    from playwright.sync_api import sync_playwright

    painted = "new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
    waits, work = [], []
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(3):
            page = browser.new_page()
            session = page.context.new_cdp_session(page)
            session.send("Performance.enable")
            page.goto(path.as_uri())
            waits.append(page.evaluate(painted) / 1000)
            metrics = session.send("Performance.getMetrics")["metrics"]
            work += [each["value"] for each in metrics if each["name"] == "ProcessTime"]
            page.close()
    return f"opens in {min(waits):.1f} s ({min(work):.1f} s of CPU)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-browser", action="store_true", help="leave out the time to open")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "report.html")
        for models, cases, length in SIZES:
            run = invented_run(models, cases, length)
            summary = summarize(run)
            start = time.process_time()
            Dashboard(run, summary).write(path)
            line = f"{len(run.results):>7,} results of {length:>7,} characters: "
            line += (
                f"written in {time.process_time() - start:.3f} s of CPU, {path.stat().st_size / 1e6:.1f} MB"
            )
            print(line if args.no_browser else f"{line}, {time_to_open(path)}", flush=True)


if __name__ == "__main__":
    main()
