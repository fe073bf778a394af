"""Multiple-choice questions: the built-in ones, or those that --dataset names."""

from harness import Flag, Suite


def _base(typed: str) -> int:
    if typed not in ("0", "1"):
        raise ValueError("give 0 or 1")
    return int(typed)


SUITE = Suite(
    "mcq",
    "multiple-choice knowledge",
    version=1,
    generates=True,
    flags={
        "dataset": Flag(
            "SOURCE",
            "questions: a file, a folder, codemmlu[:SUBJECT] or hf:OWNER/NAME",
            repeatable=True,
        ),
        "subject": Flag("NAME", "only the questions on this subject", repeatable=True),
        "answer_base": Flag("0|1", "whether numeric answer keys count from 0 or from 1", _base),
        "half_credit": Flag(None, "0.5 for several options with the right one, or for right reasoning"),
    },
    data=["questions/mcq.jsonl"],
    optimized_by_default=True,
)
