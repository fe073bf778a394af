"""What a run adds up to. Scores and rates are fractions from 0 to 1; None means unknown, never zero."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from harness._core.records import plain
from harness._core.suite import Measures
from harness._core.types import Json, Settled
from harness._scoring.statistics import Paired

FORMAT = 2
LISTED = 500  # the longest list of criteria in summary.json; `counts` has the full lengths

Unit = tuple[str, str, str]  # suite, language, case


@dataclass(frozen=True)
class Tally:
    """Credit over criteria scored, with its 95% interval."""

    score: float | None
    low: float | None
    high: float | None
    met: int
    total: int  # criteria scored: met or missed
    errors: int
    skipped: int
    cases: int  # with at least one criterion scored
    with_errors: tuple[float, float] | None  # the score if every error were a miss, and if every one were met

    @property
    def too_many_errors(self) -> bool:
        return self.errors * 10 > self.total + self.errors


@dataclass(frozen=True)
class Score(Tally):
    """A tally and what its replies took, each reply counted once."""

    replies: int
    input_tokens: int | None
    cached_tokens: int | None
    output_tokens: int | None  # includes reasoning
    reasoning_tokens: int | None
    reasoning_share: float | None  # of the output tokens
    cost_usd: float | None  # without the judge and the simulated user
    cost_per_case_usd: float | None  # for one sample
    judge_cost_usd: float | None  # 0 when no judge was asked
    user_cost_usd: float | None  # of the simulated user
    latency_s: float | None  # the median reply
    first_token_s: float | None  # the median reply
    efficiency: float | None  # score x 10,000 / total tokens
    truncated: int  # samples of a case that the token cap cut
    truncated_rate: float | None
    unreadable: int
    unreadable_rate: float | None  # None where nothing has to be read from the reply
    person_graded: int
    judge_graded: int
    corrected: tuple[float, float, float] | None  # by a random sample of a person's grades, with its interval

    @property
    def tokens(self) -> int | None:
        if self.input_tokens is None or self.output_tokens is None:
            return None
        return self.input_tokens + self.output_tokens


@dataclass(frozen=True)
class SuiteScore(Score):
    subjects: Mapping[str, Tally]
    sections: Mapping[str, Tally]
    measures: Measures | None  # the suite's own


@dataclass(frozen=True)
class Standing:
    """An entry beside the leader, on the cases that both answered."""

    verdict: Literal["leader", "tied", "behind", "ahead", "unknown", "unranked"]  # tied: cannot be told apart
    difference: Paired | None = None  # this entry minus the leader; None with no shared case
    p: float | None = None  # corrected, since the leader was picked from all the entries
    cost_ratio: float | None = None  # this entry over the leader
    on_frontier: bool = False  # no other entry is both as good and as cheap


@dataclass(frozen=True, slots=True)
class MetricScore:
    """A metric's value with its 95% interval. The built-in ones run from 0 to 1."""

    value: float
    low: float
    high: float
    cases: int
    higher_is_better: bool = True
    main: bool = False  # one of the few that the terminal shows


@dataclass(frozen=True)
class Confusion:
    """How often each expected label was answered with each label, over all samples."""

    labels: tuple[str, ...]
    counts: tuple[tuple[str, str | None, int], ...]  # expected, predicted (None: no label), count


@dataclass(frozen=True)
class RetrievalMisses:
    """Missed answers in the cases that have `retrieves`, by the half that is to be mended."""

    retrieval: int  # a needed document was not retrieved
    generation: int  # all of them were


@dataclass(frozen=True)
class Entry(Score):
    """One model with one prompt: a row of the leaderboard."""

    model: str
    prompt: str
    label: str  # the model, and the prompt unless it is the default or the only one
    suites: Mapping[str, SuiteScore]
    standing: Standing
    metrics: Mapping[str, MetricScore] = field(default_factory=dict)
    confusion: Mapping[str, Confusion] = field(default_factory=dict)  # by SUITE/CRITERION
    missed_answers: RetrievalMisses | None = None

    @property
    def ran(self) -> tuple[str, ...]:
        """Its suites, without those that it skipped whole."""
        return tuple(name for name, suite in self.suites.items() if suite.total or suite.errors)


@dataclass(frozen=True)
class Leaderboard:
    """Entries that ran the same suites, with their figures on those alone."""

    title: str
    suites: tuple[str, ...]
    scores: tuple[Entry, ...]  # best first, by comparisons on shared cases; each without its `suites`
    # These two rest on all the cases that two entries share, in these suites or others.
    cheapest: str | None  # the label of the cheapest entry that cannot be told apart from the leader
    advice: str  # the same as a sentence; empty with fewer than two entries
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Strategies:
    """Models x prompts on one suite. Averages count only the models that ran every prompt."""

    suite: str
    prompts: tuple[str, ...]
    scores: Mapping[str, Mapping[str, float]]  # model, then prompt
    model_averages: Mapping[str, float]
    prompt_averages: Mapping[str, float]


@dataclass(frozen=True, slots=True)
class CriterionId:
    suite: str
    lang: str
    case: str  # the last part of `Result.unit`
    criterion: str


@dataclass(frozen=True, slots=True)
class Unstable(CriterionId):
    model: str
    prompt: str
    met: int
    samples: int


@dataclass(frozen=True, slots=True)
class Disagreement(CriterionId):
    model: str
    prompt: str
    sample: int
    met: bool  # by the rules; the judge said the opposite
    detail: str
    judge_reason: str


@dataclass(frozen=True, slots=True)
class Undiscriminating(CriterionId):
    credit: float  # what every model earned


@dataclass(frozen=True)
class Summary:
    run: str
    started: str
    spent_usd: float | None
    judge: str | None
    judge_cost_usd: float | None
    shard: tuple[int, int] | None
    complete: bool
    scores: tuple[Entry, ...]  # in the order of the leaderboards, with the standing in the first that has it
    leaderboards: tuple[Leaderboard, ...]
    suites: tuple[str, ...]
    same_cases: bool  # whether the entries' overall scores can be read against each other
    strategies: tuple[Strategies, ...]
    unstable: tuple[Unstable, ...]
    second_opinions: int
    disagreements: tuple[Disagreement, ...]
    undiscriminating: tuple[Undiscriminating, ...]  # criteria that separate no models
    warnings: tuple[str, ...]  # about how to read the scores
    notes: tuple[str, ...]  # the run's own
    floor: Mapping[str, float]  # by suite: the best score of a responder with no skill
    floor_details: Mapping[str, Any]  # by suite: a `SuiteFloor`
    agreement: tuple[Any, ...]  # an `Agreement` for each criterion that a person graded
    settled: Settled | None
    stopped_by: str
    possibly_billed_usd: float
    credit_table: Json  # for the report, and not in summary.json

    def to_json(self) -> Json:
        values = {one.name: getattr(self, one.name) for one in fields(self)}
        del values["credit_table"]
        counts = {name: len(values[name]) for name in ("unstable", "disagreements", "undiscriminating")}
        values |= {name: values[name][:LISTED] for name in counts}
        return {"format": FORMAT, **plain(values), "counts": counts}
