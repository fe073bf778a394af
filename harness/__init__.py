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
    from harness._checks.check import Check as Check
    from harness._checks.choice import read_choice as read_choice
    from harness._checks.ifeval import Instruction as Instruction, load_instructions as load_instructions
    from harness._checks.reply import Reply as Reply
    from harness._checks.verdict import Verdict as Verdict
    from harness._config.project import data_file as data_file
    from harness._core.errors import UsageError as UsageError
    from harness._core.flag import Flag as Flag
    from harness._core.scenario import Options as Options, Scenario as Scenario
    from harness._core.suite import Curve as Curve, Figure as Figure, Measures as Measures, Suite as Suite
    from harness._core.types import Result as Result
    from harness._datasets import Grades as Grades, Question as Question, load_questions as load_questions
    from harness._datasets.notes import Notes as Notes
    from harness._plugin.task import Trial as Trial
    from harness._scoring.scores import tallies as tallies

# Loaded on first use: pytest imports this package in every project, opted in or not.
_MODULES = {
    "_authoring.client": "Client",
    "_authoring.marks": "ask examples judge",
    "_checks.check": "Check",
    "_checks.choice": "read_choice",
    "_checks.ifeval": "Instruction load_instructions",
    "_checks.reply": "Reply",
    "_checks.verdict": "Verdict",
    "_config.project": "data_file",
    "_core.errors": "UsageError",
    "_core.flag": "Flag",
    "_core.scenario": "Options Scenario",
    "_core.suite": "Curve Figure Measures Suite",
    "_core.types": "Result",
    "_datasets": "Grades Question load_questions",
    "_datasets.notes": "Notes",
    "_plugin.task": "Trial",
    "_scoring.scores": "tallies",
}

if not TYPE_CHECKING:
    __all__ = sorted(name for names in _MODULES.values() for name in names.split())

    def __getattr__(name: str) -> Any:
        for module, names in _MODULES.items():
            if name in names.split():
                return getattr(import_module(f"harness.{module}"), name)
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
