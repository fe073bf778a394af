"""A large run keeps its cases and replies in a file. The tests make a few dozen count as large."""

import random
import re
from itertools import groupby
from operator import itemgetter

import pytest

from harness._core import spill
from harness._core.spill import SpillDict, SpillList, adjacent, gathered, grouped, sorted_by
from harness._core.types import Message, Result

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


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(spill, "IN_MEMORY", 7)
    monkeypatch.setattr(spill, "PART", 3)


def test_values_come_back_from_the_file_as_frozen_copies(small_limits):
    own = object()
    values = [
        (Result("m", "p", "s", str(n), "c", 0, "met"), Message("user", "\ud800"), own) for n in range(20)
    ]
    for copy in (SpillList(values)[0], SpillDict(enumerate(values))[0]):
        assert copy == values[0]
        assert [type(one) for one in copy] == [Result, Message, object]
        assert copy[0] is not values[0][0]
        with pytest.raises(AttributeError):
            copy[0].credit = 1


def test_lists_in_a_file_behave_as_lists(small_limits):
    rng, first = random.Random(0), itemgetter(0)
    for size in range(40):
        values = [(rng.randrange(4), rng.random()) for _ in range(size)]
        kept, part = gathered(values), slice(rng.randint(-5, 40), rng.randint(-5, 45))
        assert (len(kept), list(kept), list(kept[part][1:])) == (size, values, values[part][1:])
        assert [kept[at] for at in range(-size, size)] == values * 2
        assert list(sorted_by(kept, first)) == sorted(values, key=first)
        for ours, source in ((adjacent, values), (grouped, sorted(values, key=first))):
            expected = [(key, list(own)) for key, own in groupby(source, first)]
            assert [(key, list(own)) for key, own in ours(kept, first)] == expected


def test_a_mapping_in_a_file_behaves_as_a_dict(small_limits):
    rng, ours, usual = random.Random(0), SpillDict(), {}
    for step in range(1500):
        key = rng.choice([str(number := rng.randrange(20)), number, ("é\ud800", str(number))])
        act = rng.choice(["__setitem__", "setdefault", "get", "pop"])
        assert getattr(ours, act)(key, step) == getattr(usual, act)(key, step)
        assert (len(ours), key in ours) == (len(usual), key in usual)
    assert list(ours.items()) == list(usual.items())
    assert (list(ours.values()), list(reversed(ours))) == (list(usual.values()), list(reversed(usual)))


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


LABELS = """
    id: sort
    cases: labels.csv
    prompt: "{{ n }}"
    criteria: {right: {label: "{{ label }}"}, short: {max_words: 1}}
"""


def write_labels(project, count):
    project.write("evals/labels.yaml", LABELS)
    rows = (f"{n},{'ab'[n % 2]},subject{n % 3}" for n in range(count))
    project.write("evals/labels.csv", "\n".join(["n,label,subject", *rows]))
    project.write("small.py", SMALL_LIMITS)


def test_a_baseline_two_models_samples_and_shards_give_the_same_through_the_file(project, server):
    def reply(body, wrong):
        n = int(body["messages"][-1]["content"])
        return "ab"[(n + (n % wrong[body["model"]] == 0)) % 2]

    def published():
        summary = project.summary()
        text = (project.path / "reports/summary.md").read_text().replace(summary["run"], "")
        page = (project.path / "reports/report.html").read_text()
        cases = re.search('id="bench-cases">(.*?)</script>', page)[1]
        return summary | {"run": "", "started": ""}, project.results(), text, cases

    write_labels(project, 30)
    flags = ("--bulk", "--repeat=2", "--limit=27")
    server.reply = lambda body: reply(body, {"m": 9, "n": 5})
    project.live(server, *flags, "--snapshot-update", "-p", "small", models="m,n")
    baselines = {one: one.read_text() for one in (project.path / "fixtures/baselines").iterdir()}
    project.live(server, *flags, "--snapshot-update", models="m,n")
    assert {one: one.read_text() for one in baselines} == baselines

    server.reply = lambda body: reply(body, {"m": 2, "n": 5})
    project.live(server, *flags, "--refresh", models="m,n")
    runs = []
    for small in ((), ("-p", "small")):
        result = project.live(server, *flags, "--gate", "-v", *small, models="m,n")
        runs.append((*published(), [line for line in result.outlines if line.startswith("FAILED")]))
    assert runs[0] == runs[1]
    assert runs[0][0]["verdict"]["causes"][0]["kind"] == "significant_drop"
    assert runs[0][-1]

    for shard in (1, 2):
        own = (f"--shard={shard}/2", f"--report-dir=parts/{shard}")
        project.live(server, *flags, "--gate", "-p", "small", *own, models="m,n")
    merge = f"{SMALL_LIMITS}from harness._cli.main import main\nraise SystemExit(main(['merge', 'parts']))"
    assert project.pytester.runpython_c(merge).ret == 1
    assert (project.summary()["scores"], project.results()) == (runs[0][0]["scores"], runs[0][1])


def test_results_and_answers_leave_memory_as_they_are_graded(project):
    write_labels(project, 150)
    project.write("bot.py", "def answer(text):\n    return 'a'")
    counting = """
        import gc
        from collections import Counter
        import pytest
        from harness._plugin import chunks
        from harness._session import run_plan

        chunks.SIZE = run_plan.PART = 3

        @pytest.hookimpl(wrapper=True)
        def pytest_runtestloop():
            gc.unfreeze()
            yield
            kinds = Counter(type(one).__name__ for one in gc.get_objects())
            print("held", *(kinds[name] for name in ("Result", "Answer", "Case", "Row", "Scenario")))
    """
    project.write("conftest.py", counting)
    result = project.run("--app=bot:answer", "--concurrency=1", "--bulk", "-p", "small", "-s")
    assert len(project.results()) == 300
    held = re.search(r"held ([\d ]+)", result.stdout.str())[1].split()
    assert max(map(int, held)) < 40, held


def test_a_full_disk_stops_the_run_in_one_line(project, server):
    write_labels(project, 30)
    filling = """
        from harness._core.spill_file import SpillFile

        def pytest_runtest_logstart(run=SpillFile._run):
            SpillFile._run = lambda self, statement, *values: run(
                self, "INSERT INTO nowhere VALUES (?, ?)" if statement.startswith("INSERT") else statement, *values
            )
    """
    project.live(server)
    project.write("conftest.py", filling)
    result = project.live(server, "--bulk", "-p", "small")
    assert result.ret == 2
    result.stdout.fnmatch_lines(["*cannot keep its cases in a temporary file*TMPDIR*"])
    result.stdout.no_fnmatch_line("*Traceback*")


def test_a_tool_shares_data_with_its_test_and_an_enum_may_name_a_criterion(project, server):
    evals = """
        import enum
        from harness import Scenario, ask

        class Kind(enum.StrEnum):
            LOGGED = "logged"

        def cases(options):
            for n in range(12):
                log = []

                def look(log=log):
                    "Looks."
                    log.append(1)

                yield Scenario(str(n), f"q{n}", data=log, tools=[look], criteria={Kind.LOGGED: 1})

        @ask(cases)
        def test_shared(reply, scenario, criterion):
            scenario.tools[0]()
            assert scenario.data
    """
    project.write("evals/test_shared.py", evals)
    project.write("small.py", SMALL_LIMITS)
    assert project.live(server, "--bulk", "-p", "small").ret == 0
    assert [one["criterion"] for one in project.results()] == ["logged"] * 12
