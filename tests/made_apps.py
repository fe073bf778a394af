"""A small application and its project, for the tests of applications."""

import json

from chat_server import Raw, prompt_of

FAQ = """
    id: faq
    cases: faq.csv
    prompt: "{{ question }}"
    criteria:
      right: {contains: "{{ expected }}"}
"""
ASK = """
import json, os, urllib.request

def ask(text, **more):
    body = {"model": "m", "messages": [{"role": "user", "content": text}], **more}
    headers = {"Authorization": "Bearer " + os.environ["BOT_KEY"], "Content-Type": "application/json"}
    request = urllib.request.Request(os.environ["BOT_URL"] + "/chat/completions", json.dumps(body).encode(), headers)
    return json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]
"""
KEY = "sk-very-secret-0123456789"


def make_bot(project, server, monkeypatch):
    """A project with three cases. Calling it writes the application, which has `ask`."""
    monkeypatch.setenv("BOT_URL", server.url)
    monkeypatch.setenv("BOT_KEY", KEY)
    server.reply = lambda body: f"You said: {prompt_of(body)}"
    project.write("evals/faq.yaml", FAQ)
    project.write("evals/faq.csv", "id,question,expected\n1,one,one\n2,two,two\n3,three,three\n")
    project.write("llm.py", ASK)

    def write(code):
        path = project.write("bot.py", code)
        path.write_text("import os, time\nfrom llm import ask\n" + path.read_text())
        for cached in project.path.glob("__pycache__/bot.*"):
            cached.unlink()

    write("def answer(message):\n    return ask(message)")
    return write


def outcomes(project):
    return [one["outcome"] for one in project.results()]


def stored(project):
    files = [
        path
        for name in ("fixtures", "reports")
        for path in (project.path / name).rglob("*")
        if path.is_file()
    ]
    return b"".join(path.read_bytes() for path in files).decode(errors="replace")


def events(*data):
    lines = (f"event: {one.get('type', 'message')}\ndata: {json.dumps(one)}\n\n" for one in data)
    return Raw("".join(lines), headers={"Content-Type": "text/event-stream"})


def write_app(project, code):
    """Each function named `by_NAME` is the case NAME, which must return "ok"."""
    path = project.write("bot.py", code)
    names = [
        line.split("by_")[1].split("(")[0] for line in path.read_text().splitlines() if "def by_" in line
    ]
    start = (
        "import asyncio, json, os, subprocess, sys\nURL = os.getenv('URL')\n"
        "def body(text): return dict(model='m', messages=[dict(role='user', content=text)])\n"
        "def answer(message): return globals()['by_' + message]()\n"
    )
    path.write_text(start + path.read_text())
    project.write("evals/ways.csv", "id\n" + "\n".join(names))
    project.write(
        "evals/ways.yaml", "{id: ways, cases: ways.csv, prompt: '{{ id }}', criteria: {ok: {equals: ok}}}"
    )
    return len(names)


def run_app(project, *flags):
    return project.run("--app=bot:answer", "--concurrency=1", *flags)
