"""A large run keeps its cases and replies in a file. The tests make a few dozen count as large."""

import re

from harness._core.spill import IN_MEMORY, PART, SpillDict, SpillList
from harness._core.types import Message

SMALL_LIMITS = "from harness._core import spill\nspill.IN_MEMORY, spill.PART = 4, 3\n"
EVALS = """
    from harness import Scenario, Tool, ask, judge

    class Own:
        pass

    OWN, MADE = Own(), []

    def text():
        MADE.append(1)
        return f"made {len(MADE)}"

    def cases(options):
        for n in range(20):
            yield Scenario(str(n % 15), f"q{n}", "more", section=f"s{n // 15}", data=(n, OWN), tools=[Tool("t")])
        yield Scenario("late", text, data=(0, OWN))
        yield Scenario("last", prompts={"a": "A?", "b": "B?"}, data=(1, OWN))

    @ask(cases)
    def test_even(reply, scenario):
        assert scenario.data[1] is OWN and len(MADE) == 1, "copied"
        assert scenario.data[0] % 2 == 0

    @ask(cases)
    @judge("It is kind")
    def test_kind(verdict):
        assert verdict.met
"""
TABLE = """
    id: table
    cases: table.csv
    prompt: "{{ n }}"
    criteria: {has: {contains: "{{ n }}"}, short: {max_words: 9}}
"""


def test_values_come_back_from_the_file():
    own = object()
    values = [(Message("user", str(n)), own) for n in range(IN_MEMORY + 2 * PART + 1)]
    spilled, by_key = SpillList(values), SpillDict()
    for value in values:
        by_key.setdefault(value[0].content, value)
    assert list(spilled) == list(by_key.values()) == values
    assert list(spilled[IN_MEMORY - 1 :]) == values[IN_MEMORY - 1 :]
    assert by_key.setdefault(str(IN_MEMORY), "later") == values[IN_MEMORY]
    for copy in (spilled[IN_MEMORY], by_key[str(IN_MEMORY)]):
        assert copy is not values[IN_MEMORY]


def test_a_run_through_the_file_gives_the_same_results(project, server):
    project.write("evals/test_many.py", EVALS)
    project.write("evals/table.yaml", TABLE)
    project.write("evals/table.csv", "n\n" + "\n".join(f"row{n}" for n in range(20)))
    project.write("small.py", SMALL_LIMITS)
    server.reply = lambda body: "VERDICT: met" if body["model"] == "j" else "row1"

    def run(*flags):
        result = project.live(server, "--judge=j", "--bulk", "-v", *flags)
        stored = (project.path / "reports/runs" / project.summary()["run"] / "run.jsonl").read_text()
        misses = sorted(line for line in result.outlines if re.match(r"FAILED \S+\[m-", line))
        return (
            project.results(),
            project.summary()["scores"],
            misses,
            stored.partition('\n{"cases"')[2].split("\n")[0],
        )

    through_file = run("-p", "small")
    asked = len(server.requests)
    assert (len(through_file[0]), len(through_file[2])) == (86, 31)
    assert not any("copied" in one["detail"] for one in through_file[0])
    assert run() == through_file
    assert run("-p", "small", "-n2", "--replay")[:3] == through_file[:3]
    assert len(server.requests) == asked

    project.live(server, "--judge=j", "--bulk", "-p", "small", "--snapshot-update")
    assert project.run("--bulk", "-p", "small").ret == 0
