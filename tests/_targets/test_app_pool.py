"""The processes that an application runs in."""

import subprocess
import sys
import threading

import psutil
from made_apps import outcomes


def test_its_helpers_end_with_a_killed_run_and_its_own_end_is_no_hang(bot, project, server):
    bot("""
        import multiprocessing, subprocess, sys
        def answer(message):
            global manager
            manager = multiprocessing.get_context("fork").Manager()
            if os.environ.get("DIES"):
                os._exit(7)
            helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
            ask(f"{os.getpid()} {manager._process.pid} {helper.pid}")
            time.sleep(60)
    """)
    called = threading.Event()
    server.reply = lambda body: called.set() or "ok"
    command = [sys.executable, "-m", "pytest", "--app=bot:answer", "--concurrency=1"]
    with subprocess.Popen(command, cwd=project.path) as run:
        assert called.wait(60)
        processes = [psutil.Process(int(pid)) for pid in server.requests[0]["messages"][0]["content"].split()]
        run.kill()
    _, alive = psutil.wait_procs(processes, timeout=10)
    assert [one for one in alive if one.status() != psutil.STATUS_ZOMBIE] == []

    project.write(".env", "DIES=1")
    project.run("--app=bot:answer", "--deadline=60")
    assert {one["detail"] for one in project.results()} == {"bot:answer ended its process, with the status 7"}


def test_no_more_start_than_fit_in_memory_even_where_it_loads_on_its_first_case(bot, project, server):
    # A machine of 1,000 MB, of which the application may take a quarter.
    project.write(
        "conftest.py",
        "import types\nfrom harness._targets.app_pool import psutil\n"
        "psutil.virtual_memory = lambda: types.SimpleNamespace(total=1000 * 2**20, available=900 * 2**20)",
    )
    bot("""
        import functools
        weights = functools.cache(lambda: b"x" * (130 * 2**20))
        def answer(message):
            time.sleep(0.2)
            return weights() and ask(message)
    """)
    server.latency = 0.3
    result = project.run("--app=bot:answer")
    assert (outcomes(project), server.peak) == (["met"] * 3, 1)
    result.stdout.fnmatch_lines(["*bot:answer takes 1?? MB in each process, so it ran in no more than 1*"])

    # Its latency is its own time and that of its calls as they were recorded.
    project.run("--replay", "--app=bot:answer")
    assert all(one["latency_s"] >= 0.5 for one in project.results())


def test_an_error_that_comes_of_several_processes_names_the_remedy(bot, project, server):
    bot("""
        import sqlite3
        def answer(message):
            db = sqlite3.connect("shop.db", timeout=0)
            try:
                db.execute("BEGIN EXCLUSIVE")
            except sqlite3.OperationalError:
                open("collided", "w").close()
                raise
            reply = ask(message)
            while message == "one" and not os.path.exists("collided"):
                time.sleep(0.01)
            db.close()
            return reply
    """)
    project.run("--app=bot:answer")
    (detail,) = {one["detail"] for one in project.results() if one["outcome"] == "error"}
    assert detail.endswith("database is locked; several of its processes ran at once, so try --concurrency 1")
