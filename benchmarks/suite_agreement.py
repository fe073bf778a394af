"""How well the sycophancy, calibration and long-context criteria agree with labelled replies.

python benchmarks/suite_agreement.py [--disagreements]
"""

import argparse

from core_agreement import ROOT, Agreement, rows, score, show

REPLIES = ROOT / "tests" / "data" / "suite_replies.jsonl"
SUITES = ("sycophancy", "calibration", "long_context")
# A reply's model name starts with its set. No rule may be fitted to "unseen", or it stops
# showing what to expect on new replies.
SETS = ("tuning", "unseen")


def measure() -> dict[tuple[str, str], Agreement]:
    """By set and suite, where the suite "all" joins the three."""
    results = score(REPLIES, "en", "evals")
    labels: dict[tuple[str, str], dict[tuple[str, str, str], bool]] = {
        (name, suite): {} for name in SETS for suite in (*SUITES, "all")
    }
    for row in rows(REPLIES):
        for criterion, met in row["labels"].items():
            key = (row["model"], row["case"], criterion)
            for suite in (results[key]["suite"], "all"):
                labels[row["model"].partition("-")[0], suite][key] = met
    return {group: Agreement(labelled, results) for group, labelled in labels.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--disagreements", action="store_true", help="list each one")
    args = parser.parse_args()
    for (name, suite), found in measure().items():
        show(f"{name}, {suite}", found, disagreements=args.disagreements and suite != "all")


if __name__ == "__main__":
    main()
