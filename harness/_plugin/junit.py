"""Puts the gate's verdict into pytest's JUnit XML, as one more test case."""

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from harness._scoring.gate import GateVerdict


def add_gate_case(config: pytest.Config, verdict: "GateVerdict") -> None:
    lines = verdict.lines()
    for writer in config.pluginmanager.get_plugins():
        if type(writer).__name__ != "LogXML":  # pytest registers it with no name
            continue
        for when in ("call", "teardown"):
            failed = when == "call" and not verdict.passed
            report = pytest.TestReport(
                "harness::gate",
                ("harness", None, "gate"),
                keywords={},
                outcome="failed" if failed else "passed",
                longrepr="\n".join([lines[-1], *lines[:-1]]) if failed else None,
                when=when,
                user_properties=[("verdict", lines[-1])],
            )
            writer.pytest_runtest_logreport(report)
