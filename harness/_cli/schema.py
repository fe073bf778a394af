"""`harness schema`: prints the JSON Schema of a YAML eval, for an editor."""

import argparse
from importlib.resources import files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Save it as evals/schema.json, and start an eval with: # yaml-language-server: $schema=schema.json"
    )


def run(args: argparse.Namespace) -> int:
    print(files("harness._authoring").joinpath("eval.schema.json").read_text("utf-8"), end="")
    return 0
