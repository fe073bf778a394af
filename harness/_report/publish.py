"""Turns a finished run into its summary, its verdict and its files."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib import import_module
from pathlib import Path

from harness._broker.recordings import Recordings
from harness._config.suites import SuitePackage
from harness._core.files import write_text
from harness._core.lock import locked
from harness._core.text import clip
from harness._core.types import Completion, Run
from harness._report.markdown import markdown
from harness._report.page import Dashboard, compile_templates
from harness._report.page.earlier import earlier_overviews, keep_overview
from harness._report.results import result_lines
from harness._scoring.baseline import Baselines, model_reply_digest, reply_reference
from harness._scoring.grades import digests_of
from harness._scoring.joining import add_to
from harness._scoring.runs import check_name, list_runs, run_folder, save_run, stored_run
from harness._scoring.summary import Summary, summarize
from harness._scoring.verdict import RunVerdict, decide


@dataclass(frozen=True)
class Published:
    run: Run  # with what it was added to
    summary: Summary
    verdict: RunVerdict
    dashboard: Dashboard


def prepare() -> None:
    """What `publish` needs for any run, so that a live run can do it while it waits."""
    import_module("filelock")
    compile_templates()


def publish(
    run: Run,
    report_dir: Path,
    baselines: Baselines,
    *,
    extend: bool,
    suites: Mapping[str, SuitePackage] | None = None,
    recordings: Recordings | None = None,
) -> Published:
    """With `extend`, the run is added to the stored run of the same name."""
    folder = run_folder(report_dir, check_name(run.name))
    with locked(report_dir / "runs"):  # so that the folder's files all come from one run
        if extend and (stored := stored_run(report_dir, run.name)):
            run = add_to(stored, run)
        save_run(run, report_dir)
        summary = summarize(run, suites)
        reply_before = cache(partial(_reply_before, recordings, baselines, summary))
        verdict = replace(
            decide(run, baselines, summary.scores),
            text_of=lambda reference: clip(one.text, 20_000) if (one := reply_before(reference)) else None,
        )
        compared = verdict.comparison_json() if verdict.groups or verdict.gated else None
        data = summary.to_json() | {
            "verdict": verdict.to_json(),
            "gate": compared if verdict.gated else None,
            "changes": None if verdict.gated else compared,
        }
        text = json.dumps(data, ensure_ascii=False) + "\n"
        digest = digests_of(run)
        write_text(folder / "results.jsonl", result_lines(run, digest))
        write_text(folder / "summary.json", text)
        write_text(report_dir / "results.jsonl", _copy_of(folder / "results.jsonl"), verbatim=True)
        write_text(report_dir / "summary.json", text)
        write_text(report_dir / "summary.md", markdown(run, summary, verdict))
        find_image = recordings.image if recordings else lambda digest: None
        dashboard = Dashboard(run, summary, verdict, find_image, reply_before, baselines, digest)
        keep_overview(folder, dashboard.overview)
        others = [name for name in list_runs(report_dir) if name != run.name]
        dashboard.write(
            report_dir / "report.html", earlier_overviews(report_dir, others, suites), len(others)
        )
    return Published(run, summary, verdict, dashboard)


def _reply_before(
    recordings: Recordings | None, baselines: Baselines, summary: Summary, reference: str
) -> Completion | None:
    key, _, rest = reference.partition(":")
    if key == "text":
        return Completion(rest)
    replies = recordings.replies(key) if recordings and re.fullmatch(r"[0-9a-f]+", key) else ()
    found = {
        model_reply_digest(key, one): one for one in replies if reply_reference(key, one.text) == reference
    }
    if len(found) < 2:
        return next(iter(found.values()), None)
    # A reference names the text alone, and replies that were asked for again may differ in their tool calls.
    accepted = [baselines.load(entry.model).replies(entry.prompt) for entry in summary.scores]
    return next((one for digest, one in found.items() if any(digest in own for own in accepted)), None)


def _copy_of(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8", newline="") as file:
        while block := file.read(2**20):
            yield block
