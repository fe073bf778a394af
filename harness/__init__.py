"""An LLM evaluation harness that is just pytest.

The names in `__all__`, the fixtures, the flags and the file formats are public. Modules that start
with an underscore are not.

PYTEST_DONT_REWRITE: the `harness` command imports this package before it starts pytest.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness._authoring.client import Client as Client
    from harness._authoring.marks import ask as ask, examples as examples, judge as judge
    from harness._authoring.tables import from_table as from_table
    from harness._checks.check import Check as Check, check as check
    from harness._checks.choice import read_choice as read_choice
    from harness._checks.reply import Reply as Reply
    from harness._checks.verdict import Verdict as Verdict, read_verdict as read_verdict
    from harness._config.project import data_file as data_file
    from harness._core.errors import UsageError as UsageError
    from harness._core.flag import Flag as Flag
    from harness._core.image import Image as Image
    from harness._core.parts import Call as Call
    from harness._core.scenario import Options as Options, Scenario as Scenario, User as User
    from harness._core.suite import Curve as Curve, Figure as Figure, Measures as Measures, Suite as Suite
    from harness._core.tool import Tool as Tool
    from harness._core.types import Result as Result
    from harness._kits.ifeval import Instruction as Instruction, load_instructions as load_instructions
    from harness._kits.notes import Notes as Notes
    from harness._kits.questions import (
        Grades as Grades,
        Question as Question,
        iter_questions as iter_questions,
        load_questions as load_questions,
    )
    from harness._plugin.attempt import Trial as Trial
    from harness._protocols.protocols import Protocol as Protocol, register_protocol as register_protocol
    from harness._protocols.wire import PartialReply as PartialReply
    from harness._scoring.metrics import metric as metric
    from harness._scoring.scores import tallies as tallies
    from harness._tables.row import Row as Row
    from harness._tables.table import load_rows as load_rows
    from harness._text.negation import has_negation as has_negation
    from harness._text.numbers import read_number as read_number
    from harness._text.prose import split_clauses as split_clauses

# Loaded on first use: pytest imports this package in every project, opted in or not.
_MODULES = {
    "_authoring.client": "Client",
    "_authoring.marks": "ask examples judge",
    "_authoring.tables": "from_table",
    "_checks.check": "Check check",
    "_checks.choice": "read_choice",
    "_kits.ifeval": "Instruction load_instructions",
    "_checks.reply": "Reply",
    "_checks.verdict": "Verdict read_verdict",
    "_config.project": "data_file",
    "_core.errors": "UsageError",
    "_core.flag": "Flag",
    "_core.image": "Image",
    "_core.parts": "Call",
    "_core.scenario": "Options Scenario User",
    "_core.suite": "Curve Figure Measures Suite",
    "_core.tool": "Tool",
    "_core.types": "Result",
    "_kits.questions": "Grades Question iter_questions load_questions",
    "_kits.notes": "Notes",
    "_tables.row": "Row",
    "_tables.table": "load_rows",
    "_text.negation": "has_negation",
    "_text.numbers": "read_number",
    "_text.prose": "split_clauses",
    "_plugin.attempt": "Trial",
    "_protocols.protocols": "Protocol register_protocol",
    "_protocols.wire": "PartialReply",
    "_scoring.metrics": "metric",
    "_scoring.scores": "tallies",
}

if not TYPE_CHECKING:
    __all__ = sorted(name for names in _MODULES.values() for name in names.split())

    def __getattr__(name: str) -> Any:
        for module, names in _MODULES.items():
            if name in names.split():
                return getattr(import_module(f"harness.{module}"), name)
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
