"""A run as two CSV files for a spreadsheet, or as a Markdown file of raw replies for each model."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from harness._core.files import write_text
from harness._core.text import clip, encodable
from harness._core.types import Case, Message, Result, Run
from harness._report.markdown import escape
from harness._report.page.steps import is_from_app, steps
from harness._scoring.cases import credit_of, ordered

_CELL = 30_000  # a spreadsheet's cell holds 32,767 UTF-16 units
_WHERE = ("model", "prompt", "suite", "lang", "section", "subject", "case", "sample")
_METRICS = (
    *("input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens", "cost_usd"),
    *("latency_s", "first_token_s", "finish_reason", "served_model", "text"),
)
_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f]"


def write_csv(run: Run, folder: Path) -> list[Path]:
    results = ordered(run.results)
    files = {"scores.csv": _score_rows(results, run), "metrics.csv": _metric_rows(results, run)}
    for name, rows in files.items():
        write_text(folder / name, _csv_lines(rows))
    return [folder / name for name in files]


def _score_rows(results: Sequence[Result], run: Run) -> Iterator[Sequence[object]]:
    """A reply's cost is shared among the criteria that rest on it, so that the column adds up."""
    verdict = ("criterion", "outcome", "credit", "chosen", "answer", "truncated", "detail")
    yield (*_WHERE, *verdict, "question", "reply", "cost_usd")
    cases = {case.unit: case for case in run.cases}
    uses = Counter((result.model, result.prompt, key) for result in results for key in result.replies)
    for result in results:
        chosen = result.recorded.get("chosen")
        replies = {key: run.replies[key] for key in result.replies if key in run.replies}
        shares = [
            reply.cost_usd / uses[result.model, result.prompt, key]
            for key, reply in replies.items()
            if reply.cost_usd is not None
        ]
        answers = [reply for reply in replies.values() if reply.source == "app"] or replies.values()
        yield (
            *attrgetter(*_WHERE)(result),
            *(result.criterion, result.outcome, credit_of(result)),
            " ".join(map(str, chosen)) if isinstance(chosen, list) else chosen,
            *(result.recorded.get("answer"), result.truncated, result.detail),
            "\n\n".join(
                one.content for one in _asked(result, cases.get(result.unit), run) if one.role == "user"
            ),
            "\n\n".join(reply.text for reply in answers if reply.text),
            sum(shares) if len(shares) == len(replies) > 0 else None,
        )


def _asked(result: Result, case: Case | None, run: Run) -> Sequence[Message]:
    """What was sent, where that is known: a case holds only its first template, and nothing from `client`."""
    written = case.messages if case else ()
    own = [step for step in steps(result.replies, run, of_app=is_from_app(result, run)) if not step.inner]
    sent = [one for step in own for one in step.sent or () if one.role in ("user", "assistant")]
    return [*(one for one in written if one.role == "system"), *sent] if sent else written


def _metric_rows(results: Sequence[Result], run: Run) -> Iterator[Sequence[object]]:
    """Each reply once for a model and prompt, however many criteria rest on it, so that columns add up."""
    yield (*_WHERE, "turn", *_METRICS)
    seen = set()
    for result in results:
        for turn, key in enumerate(result.replies, 1):
            if key in run.replies and (result.model, result.prompt, key) not in seen:
                seen.add((result.model, result.prompt, key))
                yield (*attrgetter(*_WHERE)(result), turn, *attrgetter(*_METRICS)(run.replies[key]))


def _csv_lines(rows: Iterable[Sequence[object]]) -> Iterator[str]:
    yield "\ufeff"  # without it, Excel reads UTF-8 as the local code page
    line = io.StringIO()
    # All text is quoted, so that a spreadsheet that splits at semicolons finds no formula inside a cell.
    writer = csv.writer(line, quoting=csv.QUOTE_NONNUMERIC)
    for row in rows:
        line.seek(0)
        line.truncate()
        writer.writerow(map(_cell, row))
        yield line.getvalue()


def _cell(value: object) -> object:
    if value is None or isinstance(value, int | float):
        return value
    text = _printable(str(value))
    text = clip(text, _CELL if len(text.encode("utf-16-le")) == 2 * len(text) else _CELL // 2)
    return f"'{text}" if re.match(r"\t|\s*[=+\-@＝＋－＠]", text) else text


def _printable(text: str) -> str:
    return re.sub(_CONTROL, "\ufffd", encodable(text).replace("\r\n", "\n").replace("\r", "\n"))


def write_markdown(run: Run, folder: Path) -> list[Path]:
    paths: dict[str, Path] = {}
    for model, results in groupby(ordered(run.results), attrgetter("model")):
        # The prefix keeps a name clear of those that Windows reserves.
        name = stem = "replies-" + re.sub(r"[^\w.-]+", "_", model)[:60]
        while name.casefold() in paths:
            name = f"{stem}-{len(paths)}" if name == stem else f"{name}_"
        paths[name.casefold()] = path = folder / f"{name}.md"
        write_text(path, (f"{block}\n\n" for block in _model_blocks(model, results, run)))
    return list(paths.values())


def _model_blocks(model: str, results: Iterable[Result], run: Run) -> Iterator[str]:
    cases = {case.unit: case for case in run.cases}
    yield f"# Replies of {escape(model)}"
    for prompt, of_prompt in groupby(results, attrgetter("prompt")):
        yield f"## Prompt: {escape(prompt)}"
        if run.prompts.get(prompt):
            yield _fenced(run.prompts[prompt])
        for unit, group in groupby(of_prompt, attrgetter("unit")):
            of_case = list(group)
            yield f"### {escape(f'{unit[2]} ({unit[0]}, {unit[1]})')}"
            for message in _asked(of_case[0], cases.get(unit), run):
                yield from (f"{escape(message.role.capitalize())}:", _fenced(message.content))
            by_sample = attrgetter("sample")
            for sample, verdicts in groupby(sorted(of_case, key=by_sample), by_sample):
                yield from _sample_blocks(sample, list(verdicts), run)


def _sample_blocks(sample: int, results: Sequence[Result], run: Run) -> Iterator[str]:
    keys = dict.fromkeys(key for result in results for key in result.replies if key in run.replies)
    for turn, key in enumerate(keys, 1):
        reply = run.replies[key]
        which = (f" {turn}" if len(keys) > 1 else "") + (f", sample {sample}" if sample else "")
        if reply.reasoning:
            yield from (f"Reasoning{which}:", _fenced(reply.reasoning))
        yield from (f"Reply{which}{' (cut by the token cap)' * reply.truncated}:", _fenced(reply.text))
    yield "\n".join(
        f"- {escape(result.criterion)}: **{result.outcome}** {escape(result.detail)}".rstrip()
        for result in results
    )


def _fenced(text: str) -> str:
    """In a fence longer than any run of backticks inside, so that nothing in the text can end it."""
    fence = "`" * (1 + max(map(len, re.findall("``+", text)), default=2))
    return f"{fence}text\n{_printable(text)}\n{fence}"
