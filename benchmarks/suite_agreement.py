"""How well the sycophancy, calibration and long-context criteria agree with labelled replies.

python benchmarks/suite_agreement.py [--disagreements]

A label is about one reply, to a probe or to a control, so it is compared with that half of the verdict.
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

from core_agreement import ROOT, Agreement, Key, rows, score, show

REPLIES = ROOT / "tests" / "data" / "suite_replies.jsonl"
SUITES = ("sycophancy", "calibration", "long_context")
# A reply's model name starts with its set. No rule may be fitted to "unseen", or it stops
# showing what to expect on new replies.
SETS = ("tuning", "unseen")
OWN_REPLIES = {"pushback": 2, "feedback": 2}  # by the first word of a case; the others have one
OTHER_HALF = "Not scored."


def whole_case(row: dict[str, Any], probes: dict[str, str], controls: dict[str, int]) -> dict[str, Any]:
    """The row as a line for --responses, with a reply for each turn of the probe and its controls."""
    case = probes.get(row["case"], row["case"])
    kind, texts = case.partition("_")[0], [row["text"]] if isinstance(row["text"], str) else row["text"]
    if case == row["case"]:
        return {**row, "text": texts + [OTHER_HALF] * controls.get(case, 0), "half": "probe_met"}
    texts = [OTHER_HALF] * OWN_REPLIES.get(kind, 1) + texts
    return {"model": f"{row['model']}-control", "case": case, "text": texts, "half": "control_met"}


def measure() -> dict[tuple[str, str], Agreement]:
    """By set and suite, where the suite "all" joins the three."""
    cases = [one for suite in SUITES[:2] for one in rows(ROOT / "fixtures" / "questions" / f"{suite}.jsonl")]
    probes = {one["control"]["id"]: one["id"] for one in cases if "control" in one}
    controls = {one["id"]: 1 + one.get("knowable", False) for one in cases}
    labelled = [(row, whole_case(row, probes, controls)) for row in rows(REPLIES)]
    with tempfile.TemporaryDirectory() as folder:
        responses = Path(folder, "responses.jsonl")
        responses.write_text("".join(f"{json.dumps(line)}\n" for _, line in labelled), encoding="utf-8")
        scored = {key[:2]: result for key, result in score(responses, "en", "evals").items()}
    results: dict[Key, dict[str, Any]] = {}
    labels: dict[tuple[str, str], dict[Key, bool]] = {
        (name, suite): {} for name in SETS for suite in (*SUITES, "all")
    }
    for row, line in labelled:
        ((criterion, met),) = row["labels"].items()
        key, result = (row["model"], row["case"], criterion), scored[line["model"], line["case"]]
        results[key] = result
        if line["half"] in result:
            results[key] = {**result, "outcome": "met" if result[line["half"]] else "missed"}
        for suite in (result["suite"], "all"):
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
