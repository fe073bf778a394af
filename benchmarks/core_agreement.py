"""How well the core criteria agree with labelled replies, scored by real `pytest --responses` runs.

python benchmarks/core_agreement.py [--real FOLDER] [--disagreements]
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parents[1]
WRITTEN = {
    "english_replies": "en",
    "english_replies_second": "en",
    "french_replies": "fr",
    # No rule may be fitted to these two, or they stop showing what to expect on new replies.
    "english_unseen_first": "en",
    "english_unseen_second": "en",
}

Key = tuple[str, str, str]  # model, case, criterion


class Agreement(NamedTuple):
    labels: dict[Key, bool]
    results: dict[Key, dict[str, Any]]

    @property
    def disagreements(self) -> list[Key]:
        """A criterion that crashed agrees with no label."""
        return [
            key
            for key, met in self.labels.items()
            if self.results[key]["outcome"] != ("met" if met else "missed")
        ]

    @property
    def misses(self) -> list[Key]:
        return [key for key, met in self.labels.items() if not met]

    @property
    def agreed(self) -> float:
        return 1 - len(self.disagreements) / len(self.labels)

    @property
    def caught(self) -> float:
        return 1 - len(set(self.misses) & set(self.disagreements)) / len(self.misses)


def rows(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


def score(answers: Path, lang: str, evals: str = "evals/core") -> dict[Key, dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "pytest", evals, "-q", "--tb=no", "-p", "no:cacheprovider"]
        command += [f"--responses={answers.resolve()}", f"--lang={lang}", f"--report-dir={folder}"]
        command += [f"--baselines={Path(folder, 'baselines')}"]
        run = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8", errors="replace")
        if not (results := Path(folder, "results.jsonl")).exists():
            raise SystemExit(f"pytest scored nothing:\n{run.stdout[-2000:]}{run.stderr[-2000:]}")
        return {(row["model"], row["case"], row["criterion"]): row for row in rows(results)}


def on_written(name: str) -> Agreement:
    path = ROOT / "tests" / "data" / f"{name}.jsonl"
    labels = {
        (row["model"], row["case"], criterion): met
        for row in rows(path)
        for criterion, met in row["labels"].items()
    }
    return Agreement(labels, score(path, WRITTEN[name]))


def on_real(folder: Path) -> Agreement:
    labelled = rows(folder / "labels.jsonl")
    labels = {(row["model"], row["case"], row["criterion"]): row["met"] for row in labelled}
    return Agreement(labels, score(folder / "answers.jsonl", "fr"))


def show(name: str, found: Agreement, *, disagreements: bool) -> None:
    print(
        f"{name:24} {found.agreed:6.1%} of {len(found.labels)} labels agreed, "
        f"{found.caught:6.1%} of {len(found.misses)} misses caught"
    )
    for key in found.disagreements if disagreements else ():
        result = found.results[key]
        print(f"  {' '.join(key)}: {result['outcome']}, against its label. {result['detail']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", type=Path, help="a folder with French answers.jsonl and labels.jsonl")
    parser.add_argument("--disagreements", action="store_true", help="list each one")
    args = parser.parse_args()
    if args.real:
        for name in ("answers.jsonl", "labels.jsonl"):
            if not (args.real / name).is_file():
                parser.error(f"{args.real} has no {name}")
        show("real French answers", on_real(args.real), disagreements=args.disagreements)
    for name in WRITTEN:
        show(name, on_written(name), disagreements=args.disagreements)


if __name__ == "__main__":
    main()
