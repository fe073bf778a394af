"""What a suite tells the harness about itself. Built-in suites and other packages' do so alike."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from harness._core.flag import Flag
from harness._core.types import Result


@dataclass(frozen=True)
class Figure:
    """One cell of a table whose rows are the models."""

    column: str
    text: str
    table: str = ""  # the table's title; empty for the suite's main one
    row: str = ""  # for a table with several rows a model
    shade: float | None = None  # from 0 to 1, where the report should colour the cell


@dataclass(frozen=True)
class Curve:
    """Points of (x, y, weight), with x and y from 0 to 1. The report draws them beside the diagonal."""

    title: str
    x: str
    y: str
    points: Sequence[tuple[float, float, float]]


@dataclass(frozen=True)
class Measures:
    """What a suite makes of the results of one model and prompt."""

    values: Mapping[str, Any]  # for summary.json
    figures: Sequence[Figure] = ()  # for the terminal, summary.md and the report
    help: str = ""  # how to read them
    curves: Sequence[Curve] = ()


@dataclass(frozen=True)
class Suite:
    """Stands as `SUITE` in the `__init__.py` of a package of evals. Its name is the evals' marker."""

    name: str
    description: str
    _: KW_ONLY
    version: int = (
        1  # raise it when the rules change, so that an older baseline is not taken for a regression
    )
    flags: Mapping[str, Flag[Any]] = field(default_factory=dict)  # their values are attributes of `Options`
    measure: Callable[[Sequence[Result]], Measures | None] | None = None
    scored_under: Sequence[str] = ()  # for a package whose evals count towards these suites, not its own
    data: Sequence[str] = ()  # its paths under fixtures/, which `harness init --suites` copies with it
    common_words: Sequence[str] = ()  # its markers that a project may well use for its own tests
    generates: bool = False  # its sources heed `options.generate`, `options.level` and `options.seed`
    optimized_by_default: bool = False
