"""The processes that an application runs in."""

import subprocess
import sys
import threading

import psutil
import pytest
from made_apps import outcomes

from harness._targets import app_pool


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
    # A container of 1,000 MB, of which the application may take a quarter.
    project.write("own", "0::/\n")
    project.write("groups/memory.max", f"{1000 * 2**20}\n")
    project.write("groups/memory.stat", "anon 0\n")
    project.write(
        "conftest.py",
        "from pathlib import Path\nfrom harness._targets import app_pool\n"
        "app_pool._OWN_CGROUPS, app_pool._CGROUPS = Path('own'), Path('groups')",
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


V1, V2 = "memory/{}memory.limit_in_bytes", "{}memory.max"


@pytest.mark.parametrize(
    ("own", "files", "limits"),
    [
        ("0::/ci/job", {V2.format("ci/job/"): "max", V2.format("ci/"): "900"}, [(900, 800)]),
        ("5:cpu:/other\n4:memory:/docker/hidden\n0::/", {V1.format(""): "500"}, [(500, 300)]),
        ("4:memory:/a", {V1.format("a/"): "700", V1.format("b/"): "1"}, [(700, 500)]),
        (None, {}, []),
    ],
)
def test_the_limit_of_each_cgroup_around_the_run_counts(tmp_path, monkeypatch, own, files, limits):
    monkeypatch.setattr(app_pool, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(app_pool, "_CGROUPS", tmp_path)
    if own:
        (tmp_path / "own").write_text(own + "\n")
    for name, limit in files.items():
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(limit + "\n")
        path.with_name("memory.stat").write_text("anon 100\nfile 300\nrss 1\ntotal_rss 200\n")
    machine, *groups = app_pool._memory_limits()
    assert (machine[0], groups) == (psutil.virtual_memory().total, limits)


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
