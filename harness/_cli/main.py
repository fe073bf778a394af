"""Picks the subcommand and turns bad input into one line."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from harness._core.errors import UsageError
from harness._core.secrets import hide_on
from harness._core.text import one_line

COMMANDS = {
    "init": "set up an example eval, the settings and a workflow in this folder",
    "models": "list the model catalogue",
    "analyze": "explain a pytest run or an optimizer run",
    "compare": "tell whether two models, prompts or runs really differ",
    "merge": "join the shards of a run",
    "optimize": "search for a better system prompt",
    "prune": "list or delete the recordings that nothing reads",
    "clean": "replace the keys and passwords that recordings and baselines hold",
    "schema": "print the schema of YAML evals, for an editor",
}
USAGE_ERROR, INTERRUPTED = 4, 2  # pytest's own codes


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see `{self.prog} --help`")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    parser = _Parser(prog="harness", description="Evals run with pytest; these commands do the rest.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a pipe on Windows may not take Korean
    hide_on(sys.stdout, sys.stderr)
    try:
        for name, purpose in COMMANDS.items():
            command = commands.add_parser(name, help=purpose, description=purpose.capitalize() + ".")
            if name == words[0]:  # only the chosen command pays for its imports
                module = import_module(f"harness._cli.{name}")
                module.add_arguments(command)
        arguments = parser.parse_args(words)
        status = int(module.run(arguments))
        sys.stdout.flush()
        return status
    except UsageError as error:
        print(f"ERROR: {one_line(str(error), 2000)}", file=sys.stderr)
        return USAGE_ERROR
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
