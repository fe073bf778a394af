"""Picks the subcommand and turns bad input into one line."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from harness._core.errors import UsageError
from harness._core.text import one_line

COMMANDS = {
    "init": "set up the evals, fixtures and settings in this folder",
    "models": "list the model catalogue",
    "analyze": "explain a pytest run or an optimizer run",
    "compare": "tell whether two models, prompts or runs really differ",
    "merge": "join the shards of a run",
    "optimize": "search for a better system prompt",
}
USAGE_ERROR, INTERRUPTED = 4, 2  # pytest's own codes


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see `{self.prog} --help`")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    parser = _Parser(prog="harness", description="Evals run with pytest; these commands do the rest.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose.capitalize() + ".")
        if name == words[0]:  # only the chosen command pays for its imports
            module = import_module(f"harness._cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run_command=module.run)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a pipe on Windows may not take Korean
    try:
        arguments = parser.parse_args(words)
        return int(arguments.run_command(arguments))
    except UsageError as error:
        print(f"ERROR: {one_line(str(error), 2000)}", file=sys.stderr)
        return USAGE_ERROR
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
