"""An LLM evaluation harness that is just pytest.

The names in `__all__`, the fixtures, the flags and the file formats are public. Modules that start
with an underscore are not.

PYTEST_DONT_REWRITE: the `harness` command imports this package before it starts pytest.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness._authoring.client import Client
    from harness._authoring.marks import ask, examples, judge
    from harness._checks.check import Check
    from harness._checks.choice import read_choice
    from harness._checks.ifeval import Instruction, load_instructions
    from harness._checks.reply import Reply
    from harness._checks.verdict import Verdict
    from harness._errors import UsageError
    from harness._notes import Notes
    from harness._plugin.task import Trial
    from harness._questions import Grades, Question, load_questions
    from harness._scenario import Options, Scenario

__all__ = [
    "Check",
    "Client",
    "Grades",
    "Instruction",
    "Notes",
    "Options",
    "Question",
    "Reply",
    "Scenario",
    "Trial",
    "UsageError",
    "Verdict",
    "ask",
    "examples",
    "judge",
    "load_instructions",
    "load_questions",
    "read_choice",
]

# Loaded on first use: pytest imports this package in every project, opted in or not.
_HOMES = {
    "_authoring.client": ("Client",),
    "_authoring.marks": ("ask", "examples", "judge"),
    "_checks.check": ("Check",),
    "_checks.choice": ("read_choice",),
    "_checks.ifeval": ("Instruction", "load_instructions"),
    "_checks.reply": ("Reply",),
    "_checks.verdict": ("Verdict",),
    "_errors": ("UsageError",),
    "_notes": ("Notes",),
    "_plugin.task": ("Trial",),
    "_questions": ("Grades", "Question", "load_questions"),
    "_scenario": ("Options", "Scenario"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"harness.{home}"), name)
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
