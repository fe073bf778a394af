"""`harness schema`: prints the JSON Schema of a YAML eval, for an editor."""

import argparse
import json

from harness._authoring.yaml_schema import eval_schema


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Save it as evals/schema.json, and start an eval with: # yaml-language-server: $schema=schema.json"
    )


def run(args: argparse.Namespace) -> int:
    print(json.dumps(eval_schema(), indent=1))
    return 0
