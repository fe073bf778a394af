"""Adds the gate's verdict to pytest's JUnit XML, as one more test case."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness._scoring.gate import GateVerdict


def add_gate_case(path: Path, verdict: "GateVerdict") -> None:
    from xml.etree.ElementTree import SubElement, parse

    tree, (*details, headline) = parse(path), verdict.lines()
    suite = next(tree.iter("testsuite"))
    case = SubElement(suite, "testcase", classname="harness", name="gate", time="0")
    SubElement(SubElement(case, "properties"), "property", name="verdict", value=headline)
    text = "\n".join([headline, *details])
    SubElement(
        case, *(("system-out", {}) if verdict.passed else ("failure", {"message": headline}))
    ).text = text
    for name, more in (("tests", 1), ("failures", int(not verdict.passed))):
        suite.set(name, str(int(suite.get(name, 0)) + more))
    tree.write(path, encoding="utf-8", xml_declaration=True)
