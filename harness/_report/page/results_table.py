"""The rows of pytest-html's own table. Its script takes them as HTML, so everything is escaped here."""

import heapq
import json
from collections.abc import Callable, Sequence
from html import escape
from urllib.parse import quote_plus

from markupsafe import Markup

from harness._core.text import clip, dollars, one_line, plural
from harness._core.types import Completion, Json, Result, Run
from harness._core.usage import known_sum, replies_of, total_of
from harness._scoring.summary import Summary
from harness._scoring.wording import dollar_column

EVERY_ROW_UP_TO = 2500  # pytest-html draws all its rows at once, and again at each click
ROWS_OF_A_HUGE_RUN = 500
_ROOM = 3_000_000  # bytes
_REPLY_ROOM = 600_000  # characters, over all rows
_WORDS = {"error": "Error", "missed": "Failed", "skipped": "Skipped", "met": "Passed"}  # the worst first
_COLUMNS = {"result": "Result", "testId": "Test", "tokens": "Tokens", "cost": "Cost"}

HEAD = (
    *(f'<th class="sortable" data-column-type="{key}">{name}</th>' for key, name in _COLUMNS.items()),
    "<th>Evidence</th>",
)


def outcomes(summary: Summary) -> Json:
    """The whole run's totals. pytest-html's script needs a box for each of its outcomes."""
    met, scored, errors, skipped = (
        sum(getattr(entry, name) for entry in summary.scores)
        for name in ("met", "total", "errors", "skipped")
    )
    counts = {
        "failed": ("Failed", scored - met),
        "passed": ("Passed", met),
        "skipped": ("Skipped", skipped),
        "xfailed": ("Expected failures", 0),
        "xpassed": ("Unexpected passes", 0),
        "error": ("Errors", errors),
        "rerun": ("Reruns", 0),
    }
    return {key: {"label": label, "value": value} for key, (label, value) in counts.items()}


def table(run: Run, summary: Summary) -> tuple[Markup, str]:
    """The data as an attribute's value, and a sentence on what it holds."""
    total = len(run.results)
    most = total if total <= EVERY_ROW_UP_TO else ROWS_OF_A_HUGE_RUN
    places = {outcome: place for place, outcome in enumerate(_WORDS)}
    results = heapq.nsmallest(
        most, run.results, key=lambda r: (places[r.outcome], r.unit, r.criterion, r.model, r.prompt, r.sample)
    )
    longest = min(4000, _REPLY_ROOM // max(most, 1))
    while (size := len((data := _data(run, summary, results, longest)).encode(errors="replace"))) > _ROOM:
        if longest > 120:
            longest = max(120, longest // 3)
        else:
            results = results[: int(len(results) * 0.9 * _ROOM / size)]
    held = (
        plural(total, "result")
        if len(results) == total
        else f"The table lists {len(results):,} of {total:,} results, errors and misses first; "
        "the counts are of all of them, and results.jsonl has each one"
    )
    return data, (
        f"{held}. Every miss is shown as failed, even if the baseline has it. The criteria of a case "
        f"share its reply, tokens and cost. Replies are clipped here at {longest:,} characters."
    )


def _data(run: Run, summary: Summary, results: Sequence[Result], longest: int) -> Markup:
    labels = {(entry.model, entry.prompt): entry.label for entry in summary.scores}
    shown = {label: one_line(label, 120) for label in labels.values()}
    replies = {one.replies: replies_of(one.replies, run.replies) for one in results}
    money = dollar_column(total_of(each).cost_usd for each in replies.values())
    shared = {keys: _usage(each, longest, money) for keys, each in replies.items()}
    tests: dict[str, list[Json]] = {}
    for result in results:
        usage, cells = shared[result.replies]
        own = labels[result.model, result.prompt]
        name, word = _test_id(result, shown[own]), _WORDS[result.outcome]
        evidence = one_line(result.detail) if result.detail else ""
        if result.graded_by == "person":
            evidence += " (graded by a person)"
        row = [
            f"<td class=col-result>{word}</td>",
            f"<td><a href='#{_address(result, own, run.repeat > 1)}'>{escape(name, quote=False)}</a></td>",
            *cells,
            f"<td>{escape(evidence, quote=False)}</td>",
        ]
        tests.setdefault(name, []).append({"result": word, "testId": name, "resultsTableRow": row, **usage})
    facts = {"Run": run.name, "Started": run.started, "Paid by this run": dollars(run.spent_usd)}
    data = {
        "environment": {name: escape(value) for name, value in facts.items()},
        "tests": tests,
        "renderCollapsed": ["all"],
        "initialSort": "result",
    }
    return Markup.escape(json.dumps(data, ensure_ascii=False, check_circular=False, separators=(",", ":")))


def _address(result: Result, label: str, repeated: bool) -> str:
    """Of its case in the dashboard, as scripts/cases.js makes it."""
    suite, lang, case = result.unit
    sample = f"&sample={_quoted(f'{result.sample + 1}:{label}:{case}')}" if repeated else ""
    return f"case={_quoted(case)}&in={_quoted(suite)}&lang={_quoted(lang)}{sample}"


def _quoted(text: str) -> str:
    return text if text.isascii() and text.isalnum() else quote_plus(text, errors="replace")


def _test_id(result: Result, label: str) -> str:
    suite, lang, case = result.unit
    language = "" if lang == "en" else f"-{lang}"
    sample = f"-sample{result.sample + 1}" if result.sample else ""
    return one_line(f"{suite}::{case}::{result.criterion}") + f"[{label}{language}{sample}]"


def _usage(
    replies: Sequence[Completion], longest: int, money: Callable[[float | None], str]
) -> tuple[Json, list[str]]:
    """What the criteria of one case share: values to sort by with the reply, and the cells that show them."""
    usage = total_of(replies)
    tokens = known_sum((usage.input_tokens, usage.output_tokens))
    cost = usage.cost_usd and round(usage.cost_usd, 9)
    text = clip("\n\n[next turn]\n".join(reply.text for reply in replies), longest)
    # pytest-html paints a line that starts with E as an error.
    log = f"\n{escape(text, quote=False)}".replace("\nE", "\n&#69;")[1:]
    shown = ("unknown" if tokens is None else f"{tokens:,}", money(cost)) if replies else ("", "")
    values = {"tokens": -1 if tokens is None else tokens, "cost": -1 if cost is None else cost, "log": log}
    return values, [f"<td>{each}</td>" for each in shown]
