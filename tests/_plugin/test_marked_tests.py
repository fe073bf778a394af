"""Ordinary tests with the mark `llm`: recorded, replayed, priced and capped, with no evals."""

import shutil

import pytest
from chat_server import Raw, prompt_of
from made_apps import stored

SUMMARY = """
    import pytest
    from llm import ask

    @pytest.mark.llm
    def test_summary(model_calls):
        assert model_calls == []
        assert ask("a lamp") == "You said: a lamp"
        (call,) = model_calls
        assert (call.model, call.messages, call.cost_usd) == ("m", [{"role": "user", "content": "a lamp"}], 0.001)
        assert call.contains("lamp")

    def test_plain():
        import socket, urllib.request
        assert "harness" not in urllib.request.AbstractHTTPHandler.do_open.__code__.co_filename or REPLAY
"""


@pytest.fixture
def shop(bot, project):
    """A project with no evals, and nothing of ours in its pyproject.toml."""
    shutil.rmtree(project.path / "evals")
    project.write(
        "pyproject.toml", '[tool.pytest.ini_options]\npythonpath = ["."]\naddopts = "--strict-markers"\n'
    )
    project.write("tests/test_shop.py", SUMMARY.replace("REPLAY", "'--replay' in __import__('sys').argv"))
    return project


def test_one_mark_and_one_command_adopt_it(shop, server, monkeypatch):
    result = shop.run("--replay")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["no recording of tests/test_shop.py::test_summary*: pytest --record"])

    result = shop.run("--record")
    assert (result.ret, len(server.requests)) == (0, 1)
    result.stdout.fnmatch_lines(["*marked llm made 1 model call*$0.001*", "Paid by this run: $0.001*"])
    shop.run().assert_outcomes(passed=2)
    shop.run("--record").assert_outcomes(passed=2)
    monkeypatch.delenv("BOT_KEY")
    shop.run("--replay").assert_outcomes(passed=2)
    assert len(server.requests) == 1
    assert not (shop.path / "reports").exists()


def test_a_call_that_is_missing_or_unmarked_fails_even_if_caught(shop, server):
    shop.write(
        "tests/test_shop.py",
        """
        import contextlib, threading, unittest, pytest
        from llm import ask

        def careful():
            with contextlib.suppress(Exception):
                return ask("hello")

        @pytest.fixture(scope="session")
        def index():
            return careful()

        def test_unmarked():
            thread = threading.Thread(target=careful)
            thread.start()
            thread.join()

        @pytest.mark.llm
        class TestMarked(unittest.TestCase):
            def test_caught(self):
                careful()

        @pytest.mark.llm
        @pytest.mark.xfail
        def test_expected_to_fail():
            ask("hello")

        @pytest.mark.llm
        def test_skipped():
            careful() or pytest.skip("no model")

        @pytest.mark.llm
        @pytest.mark.parametrize("again", [1, 2])
        def test_with_a_broken_index(index, again):
            pass

        def test_untouched():
            pass
        """,
    )
    result = shop.run("--replay")
    result.assert_outcomes(passed=1, failed=4, errors=2)
    result.stdout.fnmatch_lines(
        ["--replay refuses the model calls of an unmarked test; add @pytest.mark.llm*"]
    )
    assert not server.requests


def test_set_up_is_recorded_whichever_test_comes_first_and_workers_share_one_budget(shop, server):
    shop.write("indexed.py", "from llm import ask\nINDEX = ask('at import')")
    shop.write(
        "tests/test_shop.py",
        """
        import pytest
        from llm import ask
        from indexed import INDEX

        @pytest.fixture(scope="session", autouse=True)
        def index():
            return ask("index")

        def test_plain():
            pass

        @pytest.mark.llm
        @pytest.mark.parametrize("number", range(12))
        def test_asks(number, model_calls):
            assert ask(f"question {number // 2}").startswith("You said")
            assert len(model_calls) == 1
        """,
    )
    result = shop.run("--record", "-n2", "--max-cost=0.004")
    assert (result.ret, len(server.requests)) == (1, 4)
    result.stdout.fnmatch_lines(["*budget reached*", "*Set-up made 2 model calls*$0.002*"])
    shop.run("--record", "-n2").assert_outcomes(passed=13)
    assert len(server.requests) == len({prompt_of(body) for body in server.requests}) == 8
    shop.run("--replay").assert_outcomes(passed=13)
    assert len(server.requests) == 8


def test_the_users_own_mocks_answer_first(shop, server):
    shop.write(
        "tests/test_shop.py",
        """
        import os, httpx, pytest, requests, responses, respx

        pytestmark = pytest.mark.llm
        URL = os.environ["BOT_URL"] + "/chat/completions"
        BODY = {"model": "m", "messages": [{"role": "user", "content": "hello"}]}

        def test_without_sockets(monkeypatch, request):  # as under pytest-socket
            if request.config.getoption("--replay"):
                client = httpx.Client()
                monkeypatch.setattr("socket.socket", None)
                assert "You said" in client.post(URL, json=BODY).text

        @respx.mock
        def test_respx(model_calls):
            route = respx.post(URL).respond(json="mocked")
            assert httpx.post(URL, json=BODY).json() == "mocked"
            route.pass_through()
            assert "You said" in httpx.post(URL, json=BODY).text
            assert (len(model_calls), route.call_count) == (1, 2)

        @respx.mock
        def test_respx_is_for_another_service():
            assert "You said" in requests.post(URL, json=BODY | {"seed": 1}).text

        @responses.activate
        def test_responses(model_calls):
            responses.post(URL, json="mocked")
            assert requests.post(URL, json=BODY).json() == "mocked"
            assert not model_calls

        def test_transport(model_calls):
            client = httpx.Client(transport=httpx.MockTransport(lambda request: httpx.Response(204)))
            assert client.post(URL, json=BODY).status_code == 204
            assert not model_calls
        """,
    )
    shop.run("--record").assert_outcomes(passed=5)
    shop.run("--replay").assert_outcomes(passed=5)
    assert len(server.requests) == 2


def test_a_frozen_clock_stops_no_retry_and_is_not_recorded(shop, server):
    shop.write(
        "tests/test_shop.py",
        """
        import freezegun, pytest
        from llm import ask

        @pytest.mark.llm
        @freezegun.freeze_time("2001-01-01")
        def test_frozen(model_calls):
            assert ask("hello") == "hi"
            assert model_calls[0].latency_s > 0
        """,
    )
    replies = iter([Raw({"error": {"message": "busy"}}, 429, {"retry-after": "0.01"}), "hi"])
    server.reply = lambda body: next(replies)
    shop.run("--record").assert_outcomes(passed=1)
    assert "2001-01-01" not in stored(shop)


def test_a_failed_call_is_no_pass(shop, server):
    server.reply = Raw({"error": {"message": "down"}}, 500)
    result = shop.run("--record", "--retries=0")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*down*"])


def test_prune_keeps_what_marked_tests_read(shop, server):
    test = "import pytest\nfrom llm import ask\n@pytest.mark.llm\ndef test_it():\n    ask({!r})"
    shop.write("pyproject.toml", '[tool.pytest.ini_options]\npythonpath = ["."]\ntestpaths = ["tests"]\n')
    shop.write("slow/test_other.py", test.format("old"))
    assert shop.run("--record", "tests", "slow").ret == 0
    shop.write("slow/test_other.py", test.format("newer"))
    assert "nothing is pruned" in shop.harness("prune", "--yes").stderr.str()
    assert shop.run("--record", "slow").ret == 0
    shop.write("slow/test_other.py", test.format("newer").replace("@pytest", "@pytest.mark.skip\n@pytest"))
    assert "test_it" in shop.harness("prune", "--yes").stderr.str()
    shop.write("slow/test_other.py", test.format("newer"))
    shop.harness("prune", "--yes").stdout.fnmatch_lines(["m: 1 unused recording*"])
    shop.run("--replay", "tests", "slow").assert_outcomes(passed=3)
