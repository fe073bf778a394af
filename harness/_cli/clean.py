"""`harness clean`: replaces the keys and passwords that recordings and baselines hold."""

import argparse

from harness._broker.locks import alone
from harness._broker.recordings import Recordings
from harness._config.project import load_project
from harness._config.settings import Settings, add_flags
from harness._core.files import read_text, write_text
from harness._core.secrets import hide
from harness._core.text import one_line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_flags(parser, ("recordings", "baselines"))


def run(args: argparse.Namespace) -> int:
    settings = Settings(vars(args), load_project())
    with alone(settings.recordings):
        cleaned = [*Recordings.of(settings).clean()]
    for path in sorted(settings.baselines.glob("*.ambr")):
        if hide(text := read_text(path, limit_mb=512)) != text:
            write_text(path, text)
            cleaned.append(path)
    for path in cleaned:
        print(one_line(f"Cleaned {path}", 1000))
    print(
        "Git keeps the old files, so revoke any key that was committed."
        if cleaned
        else "Found no value of a secret variable, and nothing that looks like a key."
    )
    return 0
