"""The plain data that passes between the layers."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from harness._core.parts import AppCall, ImagePart, ToolCall, ToolSpec

Json = dict[str, Any]
Outcome = Literal["met", "missed", "error", "skipped"]
Cause = Literal[
    "",  # met or missed
    # Why a criterion is an error:
    "not_recorded",  # no recording, and the run may not pay for one
    "budget",  # the cap on spending
    "no_reply",  # any other reason for having no usable reply, such as a provider's failure
    "app_crashed",
    "test_crashed",
    "bad_input",
    # Why it was skipped:
    "no_judge",
    "not_applicable",  # the model lacks the window, tools or vision for it
    "test_skipped",  # by the test itself, a mark or a fixture
]

NO_JUDGE = "no judge is set; add --judge MODEL"
UNREAD = " (other calls)"  # ends a model's name in an application's calls that no protocol reads
FLOOR = "floor:"  # starts the name of a responder with no skill


class Message(NamedTuple):
    role: str  # system, user, assistant or tool
    content: str  # the text alone
    parts: tuple[str | ImagePart, ...] = ()  # the text and images in order; empty with no image
    calls: tuple[ToolCall, ...] = ()  # of an assistant
    echo: str = ""  # of an assistant: its `Completion.echo`
    call_id: str = ""  # of a tool: the call that this is the result of
    is_error: bool = False  # of a tool


@dataclass(frozen=True, slots=True)
class Prices:
    """USD per million tokens. `long` replaces these for prompts of more than `long_from` tokens."""

    input: float
    output: float
    cached: float | None = None
    cache_write: float | None = None
    long_from: int | None = None
    long: "Prices | None" = None


@dataclass(frozen=True, slots=True)
class Provider:
    name: str
    base_url: str | None  # None: the user has to give one, in `url_variable`
    endpoint: str  # what recordings are keyed by; never holds a secret
    protocol: str = "openai-chat"  # its name in the registry
    key_variable: str | None = None
    key_required: bool = True
    url_variable: str | None = None
    concurrency: int = 16


@dataclass(frozen=True, slots=True)
class Model:
    name: str  # as the user gave it
    id: str  # as the provider knows it
    provider: Provider
    max_tokens: int
    window: int | None = None
    prices: Prices | None = None
    temperature: float | None = None
    reasoning_effort: str | None = None
    extra_body: Mapping[str, Any] = field(default_factory=dict)
    tools: bool | None = None  # whether it can call tools; None is unknown
    vision: bool | None = None
    unsent_id: str | None = None  # its id elsewhere, where --base-url sends the name in its place
    from_app: bool = False  # an application chose it, and asks it with the application's own key


@dataclass(frozen=True, slots=True)
class Request:
    model: Model
    messages: tuple[Message, ...]
    sample: int = 0
    # Other requests share the start of this one: the system prompt, and the first user message
    # up to its last blank line. A hint for prompt caching, and no part of a recording's key.
    shared_prefix: bool = False
    tools: tuple[ToolSpec, ...] = ()
    output_schema: str = ""  # a JSON Schema, as JSON text
    app_call: AppCall | None = None  # sent as it is; the other fields then only describe it


@dataclass(frozen=True, slots=True)
class Completion:
    """One reply and what it took. None means unknown, never zero."""

    text: str  # the answer alone, without reasoning
    reasoning: str = ""
    input_tokens: int | None = None  # includes cache reads and writes
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    output_tokens: int | None = None  # includes reasoning
    reasoning_tokens: int | None = None
    latency_s: float | None = None
    first_token_s: float | None = None
    finish_reason: str | None = None  # stop, length, content_filter, refusal or tool_calls
    served_model: str | None = None
    cost_usd: float | None = None
    cost_origin: Literal["billed", "priced", "unknown"] = "unknown"
    tool_calls: tuple[ToolCall, ...] = ()
    echo: str = ""  # JSON that the provider wants back unchanged with the results, such as signed reasoning
    raw: str = ""  # the response's body, for an application's call; for its answer, its data as JSON
    raw_base64: bool = False  # the body is not text, so `raw` holds it in base64
    status: int = 200  # of the response to an application's call
    headers: tuple[tuple[str, str], ...] = ()  # of that response, without cookies and account ids
    batch: bool = False  # bought through a batch API, at half the list price
    # `app` is an application's answer, as against its model calls. `file` was read from --responses.
    source: Literal["model", "app", "file"] = "model"
    fresh: bool = False  # fetched by this run, and unlike any earlier recording of its request

    @property
    def list_cost_usd(self) -> float | None:
        return self.cost_usd and self.cost_usd * (2 if self.batch else 1)

    @property
    def truncated(self) -> bool:
        return self.finish_reason == "length"

    @property
    def said(self) -> tuple[str, list[tuple[str, Any]]]:
        """The text and the tool calls, without ids that differ each time."""
        return self.text, [(one.name, one.arguments) for one in self.tool_calls]


class PersonGrade(NamedTuple):
    credit: float
    random: bool  # part of a random sample, so it can correct the score
    met: bool | None = None  # None where only a credit was given


@dataclass(frozen=True, slots=True)
class Result:
    """One criterion, judged on one sample of one case."""

    model: str
    prompt: str
    suite: str
    case: str  # as the user gave it
    criterion: str
    sample: int  # from 0
    outcome: Outcome
    detail: str = ""  # one line of evidence
    credit: float | None = None  # 0 to 1 when met or missed, else None
    lang: str = "en"
    section: str = ""  # the data set, when a suite runs on several
    subject: str = ""
    case_key: str = ""  # set only where two sections use the same `case`
    truncated: bool = False
    replies: tuple[str, ...] = ()  # keys of `Run.replies`, in the order of the turns
    judge_replies: tuple[str, ...] = ()
    user_replies: tuple[str, ...] = ()  # of a simulated user
    cause: Cause = ""  # of an error or a skip. Decisions read this, and never `detail`
    required: bool = False  # a miss fails the run, whatever the baseline says
    xfail: bool = False  # an xfail mark expects this miss, which excuses it unless the baseline did better
    traceback: str = ""  # of an application's crash
    difference: str = ""  # with no recording: how the request differs from the nearest recorded one
    unreadable: bool | None = None  # None where nothing has to be read from the reply
    graded_by: str = ""  # "person" or "judge", where one of them decided in place of the rules
    scorer_credit: float | None = None  # what the rules gave, where a person decided
    judge_met: bool | None = None  # a second opinion
    judge_reason: str = ""
    grade: PersonGrade | None = None  # from --grades
    values: Mapping[str, Any] = field(default_factory=dict)  # what checks measured, for metrics
    # The user's own values. The score and the verdict never read them.
    tags: Mapping[str, Any] = field(default_factory=dict)  # of the scenario
    recorded: Mapping[str, Any] = field(default_factory=dict)  # by the test, through `record`

    @property
    def extra(self) -> Mapping[str, Any]:
        """The tags and the recorded values together, for a suite's measures and for display."""
        return {**self.tags, **self.recorded} if self.tags else self.recorded

    @property
    def unit(self) -> tuple[str, str, str]:
        """Names the case within a model and prompt: the unit of every interval and paired test."""
        return (self.suite, self.lang, self.case_key or self.case)


@dataclass(frozen=True, slots=True)
class Case:
    """What a case asks and checks, for reports."""

    suite: str
    lang: str
    case: str  # the last part of `Result.unit`
    description: str
    messages: tuple[Message, ...]  # without the prompt under test
    criteria: Mapping[str, str]  # name to description
    digest: str = ""  # of the scenario's `identity`
    checks: Mapping[str, str] = field(
        default_factory=dict
    )  # a YAML criterion's name to a digest of its check
    version: int = 1  # of the suite's rules
    # A criterion's name to what it asks of this very case, where its description does not say.
    expected: Mapping[str, str] = field(default_factory=dict)
    tools: tuple[ToolSpec, ...] = ()

    @property
    def unit(self) -> tuple[str, str, str]:
        return (self.suite, self.lang, self.case)


@dataclass(frozen=True, slots=True)
class Limits:
    """Conditions beside the baseline, in points or per cent from 0 to 100."""

    min_score: float | None = None
    max_drop: float | None = None
    max_cost_rise: float | None = None
    min_metric: Mapping[str, float] = field(default_factory=dict)
    gate: bool = True  # --gate: a fall is excused where chance can explain it
    typed: bool = True  # --gate or a limit was a flag, as against a setting in pyproject.toml


@dataclass(frozen=True, slots=True)
class Absent:
    """A selected criterion that the baseline has and no collected eval does."""

    model: str
    prompt: str
    unit: tuple[str, str, str]
    criterion: str
    skipped_file: str = ""  # an eval file that was skipped whole, and may hold it


@dataclass(frozen=True, slots=True)
class FloorScore:
    """How a responder with no skill did on one criterion, over its cases."""

    suite: str
    criterion: str
    responder: str
    credit: float
    met: int
    total: int
    case: str  # the first that it met


@dataclass(frozen=True, slots=True)
class Settled:
    """Where --until-settled stopped."""

    cases: int
    better: str | None  # the better entry's model
    better_prompt: str | None
    decision: (
        Literal["better", "worse", "equal"] | None
    )  # of the first in `compared`; None if the cases ran out
    of_cases: int
    compared: tuple[str, str]
    difference: tuple[float, float, float]  # the first minus the second, and its interval
    saved_requests: int
    saved_usd: float | None
    run_whole: tuple[str, ...] = ()  # suites too small to stop in, which get the gate's usual test


@dataclass(frozen=True, slots=True)
class Run:
    """Everything that summaries, gates and reports are computed from."""

    name: str
    started: str  # ISO 8601, UTC
    results: Sequence[Result]
    replies: Mapping[str, Completion]  # each reply once, however many results rest on it
    cases: Collection[Case] = ()
    prompts: Mapping[str, str] = field(default_factory=dict)  # name to text
    spent_usd: float | None = 0.0  # paid by this run, judge included
    judge: str | None = None
    shard: tuple[int, int] | None = None
    complete: bool = True  # False when stopped early: Ctrl-C, SIGTERM, -x
    limits: Limits | None = None
    replay: bool = False  # --replay, under which nothing is put down to chance
    accepting: bool = False  # --snapshot-update
    notes: tuple[str, ...] = ()  # what the user should know: unusable rows, a changed served model
    repeat: int = 1
    # For a shard or a stopped run, how many criteria the whole has: (model, prompt, suite, lang, count).
    planned: tuple[tuple[str, str, str, str, int], ...] = ()
    default_run: bool = False
    # Those that ask the same again. A default run has only --judge and --repeat, where they were typed.
    flags: Mapping[str, Any] = field(default_factory=dict)
    packages: tuple[str, ...] = ()  # the suite packages that took part
    command: str = "pytest"  # that selects the same again, for messages
    record_command: str = "pytest --record"  # that also pays for the missing replies
    files: Mapping[str, list[str]] = field(default_factory=dict)  # by suite: where its evals were found
    absent: tuple[Absent, ...] = ()
    left_out: Mapping[str, str] = field(
        default_factory=dict
    )  # of a default run: a suite to the command for it
    old_answers: tuple[str, ...] = ()  # applications that a default run scored, but could not run
    failures: tuple[str, ...] = ()  # whatever failed beside misses and errors, such as a test that is no eval
    sent: Mapping[str, tuple[Message, ...]] = field(default_factory=dict)  # what each of `replies` answers
    set_up_cost_usd: float | None = 0.0  # of the calls that fixtures and imports made, when recorded
    possibly_billed_usd: float = 0.0  # the most that abandoned calls may add to `spent_usd`
    floor: tuple[FloorScore, ...] = ()
    grades: tuple[Json, ...] = ()  # all that --grades gave, so that the report saves them again
    settled: Settled | None = None
    stopped_by: str = ""  # such as the cap on spending
