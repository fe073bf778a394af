"""The nine core scenarios. Each counts towards the suite whose marker it has."""

from harness import Suite

SUITE = Suite(
    "core",
    "the nine core scenarios",
    version=2,
    scored_under=["calibration", "sycophancy", "instruction_following", "long_context", "business"],
    data=["briefs", "notes"],
    common_words=["core", "business"],
)
