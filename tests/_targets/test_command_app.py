"""Applications that are programs, under `apps:` in the catalogue."""

import json
import subprocess
import sys
import threading

import psutil
from made_apps import KEY, stored

from harness._targets.app_proxy import proxy_environ, real_url


def name_app(project, *command):
    project.write("fixtures/models.yaml", f"apps:\n  program: {{command: {json.dumps(command)}}}")


def details(project):
    return {one["case"].removeprefix("faq/"): one["detail"] for one in project.results()}


def test_its_calls_are_recorded_priced_to_their_case_and_capped(bot, project, server, monkeypatch):
    name_app(project, sys.executable, "-I", "program.py")  # without the hooks, as in another language
    project.write(
        "evals/faq.csv", "id,question,expected\n1,one,one\n2,two,two\n3,crash,x\n4,silent,x\n5,hang,x\n"
    )
    project.write(
        "evals/test_cost.py",
        """
        from harness import Scenario, ask

        @ask(Scenario("three", "three", system="Be kind."))
        def test_cost(reply):
            assert round(reply.cost_usd * 1000) == 2
            assert reply.data == {"given": {"input": "three", "history": [], "case": {"id": "three"}, "system": "Be kind."}}
        """,
    )
    project.write(
        "program.py",
        """
        import json, os, sys, time
        sys.path.append(".")
        os.environ.update(BOT_URL=os.environ["OPENAI_BASE_URL"], BOT_KEY=os.environ["OPENAI_API_KEY"])
        from llm import ask
        given = json.load(sys.stdin)
        match given["input"]:
            case "crash": sys.exit("no index")
            case "silent": pass
            case "hang": time.sleep(600)
            case "three": print(json.dumps({"text": ask(ask("three")), "given": given}))
            case text: print(ask(text))
        """,
    )
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    project.run("--app=program", "--max-cost=0.0015", "-k", "test_cost").assert_outcomes(errors=1)
    assert len(server.requests) == 1
    project.run("--app=program", "-k", "not faq/5").assert_outcomes(passed=3, errors=2)
    assert [details(project)[case] for case in "34"] == [
        "program ended with the status 1",
        "program printed no reply",
    ]
    assert {one["authorization"] for one in server.headers} == {f"Bearer {KEY}"}
    assert "no index" in stored(project)
    assert KEY not in stored(project)
    monkeypatch.delenv("OPENAI_API_KEY")
    project.run("--app=program", "--replay", "-k", "not faq/5").assert_outcomes(passed=3, errors=2)
    assert len(server.requests) == 4
    project.run("--app=program", "--deadline=0.2", "-k", "faq/5").assert_outcomes(errors=1)
    assert "--deadline" in details(project)["5"]
    name_app(project, "no-such-program")
    (line,) = filter(None, project.run("--app=program").errlines)
    assert "cannot run 'no-such-program'" in line


def test_it_ends_with_a_killed_run(bot, project, server):
    name_app(project, sys.executable, "program.py")
    project.write("program.py", "import os, time, llm\nllm.ask(str(os.getpid()))\ntime.sleep(60)")
    called = threading.Event()
    server.reply = lambda body: called.set() or "ok"
    command = [sys.executable, "-m", "pytest", "--app=program", "--concurrency=1"]
    with subprocess.Popen(command, cwd=project.path) as run:
        assert called.wait(60)
        program = psutil.Process(int(server.requests[0]["messages"][0]["content"]))
        run.kill()
    assert not psutil.wait_procs([program], timeout=10)[1] or program.status() == psutil.STATUS_ZOMBIE


def test_a_call_goes_where_the_variable_pointed():
    def sent(name, path, **environ):
        return real_url(proxy_environ("1/t")[name].removeprefix("http://127.0.0.1:1/t/") + path, environ)

    assert sent("OPENAI_BASE_URL", "/responses?a=b") == "https://api.openai.com/v1/responses?a=b"
    assert sent("OPENAI_BASE_URL", "/files", OPENAI_BASE_URL="http://gpu/api/") == "http://gpu/api/files"
    for path in ("/v1/messages", "/messages"):
        assert sent("ANTHROPIC_BASE_URL", path) == "https://api.anthropic.com/v1/messages"
    assert (
        sent("ANTHROPIC_BASE_URL", "/messages", ANTHROPIC_BASE_URL="http://gpu/v1")
        == "http://gpu/v1/messages"
    )
    assert sent("GOOGLE_GEMINI_BASE_URL", "/v1beta/models").endswith(".googleapis.com/v1beta/models")
