"""Brings pytest's JUnit XML into line with the run's verdict."""

from collections.abc import Mapping
from pathlib import Path

from harness._scoring.verdict import RunVerdict


def add_verdict(path: Path, verdict: RunVerdict, failed_late: Mapping[str, str]) -> None:
    """`failed_late` has the message of each test that failed only with the whole run, by CLASSNAME.NAME.

    The verdict is one more test case where a gate was asked for, or where no test shows one of its causes.
    """
    if not (failed_late or verdict.gated or verdict.has_causes_beyond_tests):
        return
    from xml.etree.ElementTree import SubElement, parse

    tree = parse(path)
    suite = next(tree.iter("testsuite"))

    def count(name: str, more: int) -> None:
        suite.set(name, str(int(suite.get(name, 0)) + more))

    for case in suite.iter("testcase"):
        if message := failed_late.get(f"{case.get('classname')}.{case.get('name')}"):
            for skipped in case.findall("skipped"):
                case.remove(skipped)
                count("skipped", -1)
            SubElement(case, "failure", message=message).text = message
            count("failures", 1)
    if verdict.gated or verdict.has_causes_beyond_tests:
        *details, headline = verdict.lines()
        name = "gate" if verdict.gated else "verdict"
        case = SubElement(suite, "testcase", classname="harness", name=name, time="0")
        SubElement(SubElement(case, "properties"), "property", name="verdict", value=headline)
        told = (
            SubElement(case, "system-out")
            if verdict.passed
            else SubElement(case, "failure", message=headline)
        )
        told.text = "\n".join([headline, *details])
        count("tests", 1)
        count("failures", not verdict.passed)
    tree.write(path, encoding="utf-8", xml_declaration=True)
