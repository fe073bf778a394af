"""One verifiable instruction, checked strictly or loosely."""

from collections.abc import Iterator, Mapping
from typing import Any

from harness._checks.check import Check, check
from harness._core.errors import UsageError
from harness._core.text import one_line, suggest
from harness._core.types import Completion
from harness._kits.ifeval.arguments import clean_arguments
from harness._kits.ifeval.kinds import KINDS, quoted


class Instruction:
    """An IFEval instruction, such as `Instruction("number_words", relation="less than", num_words=50)`.

    `kind` is the full id ("length_constraints:number_words") and `name` its last part; either is accepted.
    """

    def __init__(self, kind: str, /, **arguments: Any) -> None:
        typed = str(kind).strip().lower()
        self.name = typed.rpartition(":")[2]
        known = KINDS.get(self.name)
        if known is None or typed not in (self.name, known.id):
            names = [entry.id for entry in KINDS.values()] if ":" in typed else KINDS
            raise UsageError(f"unknown kind of instruction {one_line(typed, 80)!r}; {suggest(typed, names)}")
        self.kind = known.id
        self.arguments = clean_arguments(known, arguments)

    def check(self, reply: Completion | str, *, loose: bool = False) -> Check:
        """Whether the reply follows it. `loose` forgives a first line, a last line and asterisks."""
        text = (reply if isinstance(reply, str) else reply.text).replace("\r\n", "\n")
        if not text.strip():
            return Check(False, "the reply is empty")
        verify = KINDS[self.name].check
        strict = verify(text, **self.arguments)
        if loose and not strict:
            for change, form in _loose_forms(text):
                if form != text and form.strip() and (found := verify(form, **self.arguments)):
                    return Check(True, f"without its {change}: {found.evidence}")
        return strict

    def __str__(self) -> str:
        shown = {name: _show(name, value) for name, value in self.arguments.items()}
        return KINDS[self.name].description.format_map(shown)

    def __repr__(self) -> str:
        arguments = "".join(f", {name}={value!r}" for name, value in self.arguments.items())
        return f"Instruction({self.name!r}{arguments})"


def _instructions(typed: Any) -> list[Instruction]:
    if isinstance(typed, list):
        return [one for each in typed for one in _instructions(each)]
    kinds = typed if isinstance(typed, Mapping) else {str(typed): None}
    if not kinds or not all(isinstance(arguments or {}, Mapping) for arguments in kinds.values()):
        raise UsageError("write each instruction's arguments as {name: value}")
    return [
        Instruction(kind, **{name: _argument(name, value) for name, value in (arguments or {}).items()})
        for kind, arguments in kinds.items()
    ]


def _argument(name: str, value: Any) -> Any:
    counts = name.startswith(("num_", "nth_")) or name.endswith("frequency")
    return int(value) if counts and isinstance(value, str) and value.isdecimal() else value


@check(kind="as_typed", validate=_instructions)
def follows(reply: Completion, instructions: Any) -> Check:
    """Follows these IFEval instructions, as in `{number_words: {relation: at least, num_words: 3}}`."""
    return min((one.check(reply) for one in _instructions(instructions)), key=bool)


def _show(name: str, value: int | str | list[str]) -> str:
    if isinstance(value, int) or name.endswith("relation"):
        return str(value)
    return quoted([value] if isinstance(value, str) else value)


def _loose_forms(text: str) -> Iterator[tuple[str, str]]:
    """The seven forms besides the reply itself."""
    yield "asterisks", text.replace("*", "")
    lines = text.split("\n")
    cuts = {"first line": lines[1:], "last line": lines[:-1], "first and last lines": lines[1:-1]}
    for change, kept in cuts.items():
        form = "\n".join(kept).strip()
        yield change, form
        yield f"{change} and asterisks", form.replace("*", "")
