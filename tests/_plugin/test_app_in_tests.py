"""An application that runs in the test's own process: a fixture, or a function whose test has fixtures."""

import itertools
import os
import sys
import textwrap

import pytest
from chat_server import prompt_of
from made_apps import outcomes

from harness._core.scenario import Options
from harness._plugin.import_mocks import ImportMocks
from harness._session.selection import Selection

SHOP = """
    def charge_card(amount):
        raise SystemError("a real card was charged")

    def answer(message, top_k=1):
        if message == "two":
            charge_card(2)
        return ask(f"{message} of {top_k}")
"""
FIXTURES = """
    import pytest
    import bot as shop

    @pytest.fixture
    def charges(monkeypatch):
        monkeypatch.setattr(shop, "charge_card", (made := []).append)
        return made

    @pytest.fixture(params=[3, 5], scope="module")
    def top_k(request):
        return request.param

    @pytest.fixture
    def bot(top_k, charges):
        return lambda message: shop.answer(message, top_k)
"""
CHARGES = """
    import pytest
    from harness import ask, from_table

    @pytest.fixture
    def length(reply):
        return len(reply.text)

    @ask(from_table("faq.csv", "{{ question }}"))
    class TestShop:
        def test_charges_nothing(self, reply, charges):
            assert not charges

        def test_needs_no_reply(self, charges):
            assert not charges

        @pytest.mark.parametrize("most", [99])
        def test_short(self, length, charges, most):
            assert length < most
"""


@pytest.fixture
def shop(bot, project):
    bot(SHOP)
    project.write("conftest.py", FIXTURES)
    project.write("evals/test_shop.py", CHARGES)
    return project


def missed(project):
    return sorted(
        (one["model"], one["criterion"], one["case"]) for one in project.results() if one["outcome"] != "met"
    )


def test_a_fixtures_parameters_are_entries_and_each_case_is_paid_for_once(shop, server):
    assert shop.run("--app", "bot", "--snapshot-update").ret == 0
    criteria = ("charges_nothing", "needs_no_reply")
    assert missed(shop) == [(model, name, "faq/2") for model in ("bot[3]", "bot[5]") for name in criteria]
    assert {one["criterion"] for one in shop.results()} == {*criteria, "short[99]", "right"}
    assert (len(shop.results()), len(server.requests)) == (24, 6)
    assert {one["model"]: one["cost_usd"] for one in shop.summary()["scores"]} == {
        "bot[3]": 0.003,
        "bot[5]": 0.003,
    }

    assert (shop.run("--replay").ret, len(shop.results())) == (0, 24)
    shop.write("conftest.py", FIXTURES.replace("[3, 5]", "[3]"))
    result = shop.run("--replay")
    assert result.ret == 1
    assert "bot[5]" in result.stdout.str()
    shop.write("conftest.py", FIXTURES.replace("[3, 5]", "[3, 5, 7]"))
    assert shop.run("--record", "--snapshot-update").ret == 0
    assert (len(shop.results()), len(server.requests)) == (36, 9)


def test_what_conftest_imports_is_set_up_and_gets_a_dummy_key_in_the_default_run(shop, server, monkeypatch):
    shop.write("conftest.py", "from llm import ask\nINDEX = ask('index')\n" + textwrap.dedent(FIXTURES))
    result = shop.run("--app=bot", "--snapshot-update", "--max-cost=0.002", "-k", "right and faq/1")
    assert (outcomes(shop), len(server.requests)) == (["met", "error"], 2)
    result.stdout.fnmatch_lines(["*Set-up made 1 model call*"])
    monkeypatch.delenv("BOT_KEY")
    assert (shop.run("-k", "right and faq/1 and 3-bot").ret, len(server.requests)) == (0, 2)


def test_workers_share_the_samples_of_a_refresh_and_other_targets_ignore_the_fixture(shop, server):
    counter = itertools.count()
    server.reply = lambda body: f"{prompt_of(body)} #{next(counter)}"
    shop.run("--app=bot", "-k", "right and faq/1")
    shop.live(server, "--app=bot", "--refresh", "--repeat=2", "-n2", "-k", "faq/1")
    assert len(server.requests) == 2 + 2 * 3
    texts = {(one["model"], one["sample"], one["replies"][0]) for one in shop.results() if one["replies"]}
    assert sorted(one[:2] for one in texts) == [
        (model, n) for model in ("bot[3]", "bot[5]", "m") for n in (0, 1)
    ]
    assert shop.summary()["spent_usd"] == 0.006


def test_a_function_runs_where_its_tests_mocks_are(shop, server):
    shop.write(
        "evals/test_more.py",
        """
        import os
        from unittest import mock
        import bot
        from harness import Scenario, ask

        def test_client(client):
            with mock.patch("bot.charge_card") as charge:
                client.ask("two")
            charge.assert_called_once()

        @ask(Scenario("logged", "one"))
        def test_logs(reply, caplog, model_calls):
            assert "asked one" in caplog.text
            assert len(model_calls) == 1
        """,
    )
    path = shop.path / "bot.py"
    path.write_text(
        path.read_text().replace("    if ", "    __import__('logging').warning(f'asked {message}')\n    if ")
    )
    shop.run("--app=bot:answer")
    # The YAML eval has no fixture, so there the real function ran, in a worker.
    assert [(one["criterion"], one["outcome"]) for one in shop.results() if one["outcome"] != "met"] == [
        ("right", "error"),
        ("charges_nothing", "missed"),
        ("needs_no_reply", "missed"),
    ]
    shop.write(
        "conftest.py", FIXTURES.replace("fixture\n    def charges", "fixture(autouse=True)\n    def charges")
    )
    shop.run("--app=bot:answer", "--bulk", "evals/faq.yaml")
    assert (outcomes(shop), len(server.requests)) == (["met"] * 3, 3)


def test_a_function_answers_inside_the_tests_decorators(shop):
    decorated = """
        import functools, os, pytest
        from unittest import mock
        from harness import Scenario, ask

        @ask(Scenario("stacked", "two"))
        @mock.patch("bot.charge_card")
        @mock.patch.dict(os.environ, MODE="test")
        @mock.patch("bot.ask", side_effect=lambda text: os.environ["MODE"])
        def test_stacked(model, charge, reply):
            charge.assert_called_once_with(2)
            assert reply.text == "test"

        @ask(Scenario("first", "one"), Scenario("second", "two"))
        @mock.patch("bot.charge_card")
        class TestAll:
            def test_no_charge(self, charge):
                charge.assert_not_called()

            async def test_async(self, charge, reply):
                assert reply.contains("You said")

        @pytest.fixture
        def length(reply):
            return len(reply.text)
    """
    shop.write("evals/test_more.py", decorated)
    shop.run("--app=bot:answer", "evals/test_more.py").assert_outcomes(passed=4, failed=1)
    assert missed(shop) == [("bot:answer", "no_charge", "second")]

    # Here the reply is needed before the decorator starts.
    shop.write("evals/test_more.py", decorated.replace("charge, reply)", "charge, length)"))
    result = shop.run("--app=bot:answer", "evals/test_more.py")
    assert result.ret == 4
    result.stderr.fnmatch_lines(["*test_stacked*decorator*fixture*"])


EVAL = "\nfrom harness import Scenario, ask\n@ask(Scenario('two', 'two'))\ndef test_ok(reply): pass\n"
ORDINARY = """
    import logging, os, sys, threading, pytest
    from unittest import mock
    import bot, helpers
    from bot import answer

    sys.path.insert(0, "lib")
    os.environ["MODE"] = "test"
    logging.basicConfig()
    threading.Thread(target=print).start()
    helpers.cases()
    rows = []
    rows.append(bot.__name__)

    def pytest_configure(config):
        config.addinivalue_line("markers", "slow: slow")

    def pytest_runtest_makereport(item, call):
        setattr(item, call.when, call)

    @pytest.fixture
    def charges():
        bot.charge_card = helpers.fake()

    @mock.patch("bot.charge_card")
    def unused(charge): ...

    if __name__ == "__main__":
        bot.answer("one")
"""


def test_a_mock_that_is_applied_on_import_takes_effect_and_other_projects_keep_their_workers(bot, project):
    bot(SHOP + "    os.sep = os.sep  # its own set-up runs in a worker too")
    project.write("helpers.py", "import bot\ndef cases(): return []\ndef fake(): bot.charge_card = print")
    project.write("conftest.py", "from unittest import mock\nmock.patch('bot.charge_card').start()")
    result = project.run("--app=bot:answer", "--bulk")
    assert (result.ret, outcomes(project)) == (0, ["met"] * 3)
    assert project.summary()["notes"][0].startswith("conftest.py:2 may mock something")

    project.write("conftest.py", "import bot\nold = bot.swap(print)")
    bot(SHOP + "    def swap(new): globals().update(charge_card=new)")
    assert (project.run("--app=bot:answer").ret, outcomes(project)) == (0, ["met"] * 3)

    # It also holds for the evals that were collected before it.
    project.write("conftest.py", "")
    project.write("evals/test_z.py", "import bot\nbot.charge_card = print" + EVAL)
    assert (project.run("--app=bot:answer").ret, outcomes(project)) == (0, ["met"] * 4)
    result = project.run("--app=bot:answer", "--bulk")
    assert result.ret == 4
    result.stderr.fnmatch_lines(
        ["*evals/test_z.py:2 may mock*move it to the top conftest.py, or drop --bulk"]
    )

    in_worker = "'pytest' not in __import__('sys').modules"
    bot(
        f"os.sep = os.sep\ndef answer(message): return f\"{{message}} {{os.getenv('MODE')}} {{{in_worker}}}\""
    )
    project.write(".env", "MODE=real")
    project.write("conftest.py", ORDINARY.replace("MODE", "OTHER"))
    says = "assert reply.text == 'two test True'"
    project.write("evals/test_z.py", textwrap.dedent(ORDINARY) + EVAL.replace("pass", says))
    project.run("--app=bot:answer").assert_outcomes(passed=4)
    # With xdist, what an eval's module sets is not in the environment of the main process.
    project.write(
        "evals/test_z.py", textwrap.dedent(ORDINARY) + EVAL.replace("pass", says.replace("True", "False"))
    )
    project.run("--app=bot:answer", "--dist=load", "--tx=popen").assert_outcomes(passed=4)


@pytest.mark.parametrize(
    "code",
    [
        "import shop; shop.DRY_RUN = True",
        "from shop import TOOLS; TOOLS['charge'] = print",
        "from shop import TOOLS; TOOLS.update(charge=print)",
        "import shop; shop.use_gateway(None)",
        "import shop as s; setattr(s, 'charge', print)",
        "import shop; settings = shop.settings(); settings.dry_run = True",
        "import pytest; shop = pytest.importorskip('shop'); shop.charge = print",
        "import sys; sys.modules['stripe'] = None",
        "import sys; sys.modules.setdefault('stripe', None)",
        "import smtplib; smtplib.SMTP = None",
        "import responses; responses.start()",
        "from freezegun import freeze_time; clock = freeze_time('2020').start()",
        "from unittest.mock import patch as p; charge = p.object(shop, 'charge').start()",
        "import pytest; pytest.MonkeyPatch().setattr('shop.charge', print)",
        "def pytest_configure(): import shop; shop.charge = print",
        "def install(): import shop; shop.charge = print\ndef pytest_sessionstart(): install()",
        "import mocks",
        "from . import mocks",
        "from helpers import install; undo = install()",
        "from helpers import install as go; go()",
    ],
)
def test_the_ways_to_write_a_mock_are_found(tmp_path, code):
    (tmp_path / "mocks.py").write_text("import shop\nshop.charge = print")
    (tmp_path / "helpers.py").write_text("import shop\ndef cases(): ...\ndef install(): shop.charge = print")
    (tmp_path / "conftest.py").write_text(code)
    (tmp_path / "ordinary.py").write_text(textwrap.dedent(ORDINARY))
    mocks = ImportMocks(tmp_path, Selection((), Options()))
    assert not mocks.find([tmp_path / "ordinary.py"])
    assert mocks.find([tmp_path / "conftest.py"]).endswith((".py:1", ".py:2", "helpers.py:3"))


def test_failures_are_errors_and_the_debugger_stops_in_the_application(shop, server, bot):
    result = shop.run("--app=bto")
    assert result.ret == 4
    result.stderr.fnmatch_lines(["*--app bto: no eval sees a fixture*did you mean bot*"])
    assert "is no function; have it return a function" in shop.run("--app=charges").stdout.str()

    bot(
        "def charge_card(): ...\ndef answer(message, top_k):\n    try:\n        ask(message)\n    except Exception:\n        return message"
    )
    shop.run("--app=bot", "--replay", "evals/faq.yaml")
    assert {(one["outcome"], one["cause"]) for one in shop.results()} == {("error", "not_recorded")}

    bot(
        "def charge_card(): ...\ndef answer(message, top_k):\n    print('thinking'); local = 'in the app'\n    assert not message"
    )
    command = [sys.executable, "-m", "pytest", "--app=bot", "-k", "right", "-s", "--pdb"]
    result = shop.pytester.run(*command, stdin=b"p local\nq\n")
    result.stdout.fnmatch_lines(["*thinking", "bot raised at bot.py:6: AssertionError*", "*'in the app'*"])
    assert not server.requests


def test_fastapi_django_asyncio_and_coverage(bot, project, server, monkeypatch):
    project.beside("django").beside("asyncio").beside("pytest_cov")
    project.write("django_settings.py", """
        SECRET_KEY = "for tests"
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
        INSTALLED_APPS = ["django.contrib.contenttypes", "django.contrib.auth"]
    """)  # fmt: skip
    bot("""
        from fastapi import FastAPI
        api = FastAPI()

        @api.get("/")
        def chat(message: str):
            return ask(message)
    """)
    project.write(
        "conftest.py",
        """
        import asyncio, pytest, pytest_asyncio
        from fastapi.testclient import TestClient
        from llm import ask

        @pytest.fixture
        def web():
            from bot import api
            with TestClient(api) as client:
                yield lambda message: client.get("/", params={"message": message}).json()

        @pytest.fixture
        def orm(db, django_user_model):
            def answer(message):
                django_user_model.objects.create(username="only once")
                return ask(message)
            return answer

        @pytest_asyncio.fixture(scope="session", loop_scope="session")
        async def on_loop():
            loop = asyncio.get_running_loop()
            async def answer(message):
                assert asyncio.get_running_loop() is loop
                return await asyncio.to_thread(ask, message)
            return answer
        """,
    )
    project.write(
        "evals/test_async.py",
        """
        import pytest
        from harness import Scenario, ask

        @pytest.mark.asyncio
        @ask(Scenario("hello", "one"))
        async def test_on_another_loop(reply):
            assert reply.contains("one")
        """,
    )
    monkeypatch.setenv("PYTHONPATH", str(project.path), prepend=os.pathsep)
    result = project.run("--app=web,orm,on_loop", "--ds=django_settings", "--cov=bot")
    assert (result.ret, outcomes(project), len(server.requests)) == (0, ["met"] * 12, 3)
    assert {one["cost_usd"] for one in project.results()} == {0.001}
    result.stdout.fnmatch_lines(["bot.py * 100%"])
