"""The plugin in somebody else's project, beside their tests, plugins and habits."""

import pytest
from evals_for_tests import numbered, outcomes, output

from conftest import SETTINGS

ASKED = "from harness import Scenario, ask\nHI = Scenario('hi', 'Hello?')\n"
THEIR_PLUGIN = """
import pytest

@pytest.fixture(scope="session")
def client():
    return "theirs"

@pytest.fixture(scope="module")
def session(client):
    return client

@pytest.fixture(params=[1, 2])
def options(request):
    return request.param
"""


def test_client_is_ours_wherever_nobody_else_has_one(project, server):
    project.write("tests/test_chat.py", "def test_talks(client):\n    assert client.ask('Hi').text\n")
    project.live(server, "tests").assert_outcomes(passed=1)
    assert project.run("tests").ret != 0  # with no model, it is not passed over in silence


def test_a_client_from_a_parameter_or_an_imported_fixture_makes_no_eval(project):
    project.write("shared.py", THEIR_PLUGIN)
    project.write("conftest.py", "from shared import client")
    project.write(
        "evals/test_plain.py",
        "import pytest\ndef test_imported(client): assert client == 'theirs'\n"
        "@pytest.mark.parametrize('client', [1])\ndef test_given(client): assert client == 1\n",
    )
    project.run().assert_outcomes(passed=2)


@pytest.mark.parametrize("file", ["their_plugin.py", "tests/conftest.py"])
def test_their_fixtures_win_outside_evals_and_ours_inside(project, server, file):
    project.write(file, THEIR_PLUGIN)
    project.write("conftest.py", "pytest_plugins = ['their_plugin']" if file == "their_plugin.py" else "")
    project.write("tests/test_web.py", "def test_it(session, options):\n    assert session == 'theirs'\n")
    project.write(
        "evals/test_own.py",
        ASKED + "@ask(HI)\ndef test_lang(reply, options):\n    assert options.lang == 'en'\n"
        "def test_talks(client):\n    assert client.ask('Hi').text\n",
    )
    project.live(server, "tests", "evals").assert_outcomes(passed=4)
    assert outcomes(project) == {("hi", "lang"): "met", ("talks", "talks"): "met"}


def test_beside_django_asyncio_and_coverage(project, server):
    project.beside("django").beside("asyncio").beside("pytest_cov")
    project.write("site_settings.py", "SECRET_KEY = 'x'\nROOT_URLCONF = 'site_settings'\nurlpatterns = []\n")
    project.write(
        "tests/test_web.py",
        "def test_home(client):\n    assert client.get('/').status_code == 404\n"
        "async def test_waits():\n    assert True\n",
    )
    project.write("evals/test_own.py", "def test_talks(client):\n    assert client.ask('Hi').text\n")
    flags = ("--ds=site_settings", "--asyncio-mode=auto", "--cov=site_settings")
    result = project.live(server, "tests", "evals", *flags)
    result.assert_outcomes(passed=3)
    assert outcomes(project) == {("talks", "talks"): "met"}
    assert "TOTAL" in output(result)


def test_a_suite_of_the_users_is_a_marker_and_a_listed_suite_must_exist(project, server):
    project.write(
        "evals/test_own.py", ASKED + "@ask(HI, suite='tickets')\ndef test_it(reply): assert reply.text"
    )
    project.write("fixtures/models.yaml", f"models:\n  m: {{base_url: '{server.url}'}}")
    project.run("--model=m", "-m", "tickets", "--strict-markers").assert_outcomes(passed=1)
    listed = SETTINGS + '[[tool.harness.default_run]]\nmodels = ["m"]\nsuites = ["tickets"]\n'
    project.write("pyproject.toml", listed)
    project.run().assert_outcomes(passed=1)
    project.write("pyproject.toml", listed.replace("tickets", "tikets"))
    result = project.run()
    assert result.ret == 4
    assert "did you mean tickets?" in output(result)


def test_a_crash_gets_pytests_own_report_and_debugger(project, server):
    body = "import json\n@ask(HI)\ndef test_it(reply):\n    print('I was here')\n    json.loads(reply.text)\n"
    project.write("evals/test_own.py", ASKED + body)
    project.write(
        "conftest.py", "def pytest_exception_interact(call):\n    print('debugs', call.excinfo.typename)\n"
    )
    result = project.live(server, "--tb=long", "-l")
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["*debugs JSONDecodeError", ">*json.loads(reply.text)", "I was here"])
    assert "crashed at test_own.py:7" in project.results()[0]["detail"]


def test_a_run_survives_the_loss_of_pytests_private_names(project, server):
    numbered(project, 2)
    project.write(
        "conftest.py",
        """
        import sys
        from harness._plugin import pytest_internals as internals

        sys.modules["_pytest.mark.expression"] = None
        for name in ("fixture_functions", "skip_idle_fixtures", "remember_hooks"):
            setattr(internals, name, lambda node, real=getattr(internals, name): real(object()))
        """,
    )
    server.reply = "yes"
    project.live(server, "-m", "business", "-k", "not installed").assert_outcomes(passed=4)


def test_an_edited_prompt_is_one_message_that_names_its_own_earlier_version(project, server):
    numbered(project, 5)
    project.write("a.txt", "Answer as a pirate would.")
    project.write("b.txt", "Be terse.")
    project.live(server, "--prompt=a.txt,b.txt")
    project.write("a.txt", "Answer as a parrot would.")
    (line,) = [
        one for one in project.live(server, "--prompt=a.txt,b.txt", "--replay").outlines if "ERROR" in one
    ]
    assert "pirate" in line
    assert "and 9 more" in line


def test_another_package_brings_a_suite_with_its_flags_and_measures(project, server):
    project.write("tone-1.dist-info/METADATA", "Name: tone\nVersion: 1\n")
    project.write("tone-1.dist-info/entry_points.txt", "[pytest_llm_bench.suites]\ntone = tone_suite\n")
    project.write(
        "tone_suite/__init__.py",
        """
        from harness import Figure, Flag, Measures, Suite

        def measure(results):
            return Measures({"count": len(results)}, [Figure("asked", str(len(results)))])

        SUITE: Suite = Suite("tone", "is polite", flags={"greeting": Flag("TEXT", "what to say")}, measure=measure)
        """,
    )
    source = "@ask(lambda options: [Scenario('hi', options.greeting)])\ndef test_it(reply): assert reply.text"
    project.write("tone_suite/test_tone.py", ASKED + source)
    assert "asked" in output(project.live(server, "-m", "tone", "--greeting=Ahoy", "-v"))
    assert server.requests[0]["messages"][0]["content"] == "Ahoy"
    assert project.summary()["scores"][0]["suites"]["tone"]["measures"]["values"] == {"count": 1}
