"""pytest's own features and authors' slips must not bend a score or spend money."""

import pytest
from evals_for_tests import numbered, outcomes, output


def write(project, body):
    head = "import datetime, pytest\nfrom harness import Scenario, ask\nHI = Scenario('hi', 'Hello?')\n"
    project.write("evals/test_own.py", head + body)


@pytest.mark.parametrize("flag", ["--setup-plan", "--setup-only"])
def test_set_up_alone_asks_nothing(project, server, flag):
    numbered(project, 2)
    assert project.live(server, flag).ret == 0
    assert server.requests == []


def test_a_criterion_counts_once_however_often_it_reports(project, server):
    write(
        project,
        """
@ask(HI)
def test_parts(reply, subtests):
    for word in ("yes", "absent", "yes"):
        with subtests.test():
            assert reply.mentions(word)
""",
    )
    numbered(project, 1)
    server.reply = "yes"
    for workers in ([], ["-n2", "--dist=each"]):
        project.live(server, *workers)
        assert sorted(one["outcome"] for one in project.results()) == ["met", "met", "missed"]


@pytest.mark.parametrize(
    ("mark", "asked"),
    [("skipif(False, reason='-')", 1), ("skipif(True, reason='-')", 0), ("xfail(run=False)", 0)],
)
def test_only_what_a_mark_lets_run_is_planned(project, server, mark, asked):
    write(project, f"@pytest.mark.{mark}\n@ask(HI)\ndef test_it(reply): assert reply.text")
    assert ("Asking for 1 new reply" in output(project.live(server))) == bool(asked)
    assert len(server.requests) == asked


def test_xfail_does_not_hide_an_error(project, server):
    write(project, "@pytest.mark.xfail\n@ask(HI)\ndef test_it(reply): assert reply.text")
    project.live(server, "--replay").assert_outcomes(errors=1)


def test_a_criterion_that_returns_its_check_is_an_error(project, server):
    write(project, "@ask(HI)\ndef test_it(reply): return reply.mentions('absent')")
    project.live(server)
    assert outcomes(project) == {("hi", "it"): "error"}


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        ("Scenario('a', lambda: 1 / 0)", "scenario 'a': making its text crashed"),
        ("Scenario('a', lambda: None)", "returned NoneType"),
        ("Scenario('a', 'Hi', history=['a', 'b'])", "cannot read the message"),
        ("Scenario('a', 'Hi', tags={'on': datetime.date.today()})", "its tags must be"),
    ],
)
def test_an_authors_slip_is_one_line(project, server, scenario, message):
    write(project, f"@ask({scenario})\ndef test_it(reply): assert reply.text")
    result = project.live(server)
    (line,) = filter(None, result.errlines)
    assert (result.ret, server.requests) == (4, [])
    assert message in line


@pytest.mark.parametrize("flags", [[], ["--stream"]], ids=["plain", "stream"])
def test_the_brokers_thread_makes_no_logger(project, server, monkeypatch, flags):
    """pytest walks through all loggers around each test, and crashes if one is added meanwhile."""
    project.write(
        "conftest.py",
        """
        import logging, threading

        class Watched(logging.Logger):
            def __init__(self, name):
                super().__init__(name)
                assert threading.current_thread() is threading.main_thread(), name

        logging.setLoggerClass(Watched)
        """,
    )
    write(project, "def test_talks(client): assert client.ask('Hello?').text")
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    project.run("--model=ollama:m", *flags).assert_outcomes(passed=1)


def test_an_interrupt_at_an_instruction_with_no_line_ends_as_any_other(project, server):
    write(
        project,
        """
def interrupt():
    raise KeyboardInterrupt

# Each entry of this table says that eight instructions have no line.
interrupt.__code__ = interrupt.__code__.replace(co_linetable=bytes([255] * 4))

@ask(HI)
def test_it(reply):
    interrupt()
""",
    )
    result = project.live(server)
    assert (result.ret, result.errlines) == (2, [])
