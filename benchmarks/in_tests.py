"""Times what the plugin adds to a project's own tests.

python benchmarks/in_tests.py calls      # a replayed model call in a test marked llm
python benchmarks/in_tests.py ordinary   # 5,000 ordinary tests, with the plugin and without
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from speed import ENVIRONMENT, stub

CALLS = """
import os, statistics, time
import httpx2, pytest
from openai import OpenAI

def timed(client):
    seconds = []
    for number in range(500):
        messages = [{"role": "user", "content": f"Question {number}"}]
        started, cpu = time.perf_counter(), time.process_time()
        client.chat.completions.create(model="stub", messages=messages)
        seconds.append((time.perf_counter() - started, time.process_time() - cpu))
    return "{:.2f} ms ({:.2f} ms of CPU)".format(*(statistics.median(one) * 1000 for one in zip(*seconds)))

@pytest.mark.llm
def test_calls():
    replayed = timed(OpenAI(base_url=os.environ["APP_URL"], api_key="unused"))
    reply = {"choices": [{"message": {"role": "assistant", "content": "B"}}]}
    mocked = httpx2.Client(transport=httpx2.MockTransport(lambda request: httpx2.Response(200, json=reply)))
    own = timed(OpenAI(base_url=os.environ["APP_URL"], api_key="unused", http_client=mocked))
    print(f"A replayed call: {replayed}, of which the openai package takes {own}")
"""
# A test that does next to nothing is the worst case for the plugin's share.
ORDINARY = """
def test_{number}(monkeypatch):
    assert sorted([{number}, -1]) == [-1, {number}]
"""
# Only pytest's own plugins and those that are installed with ours, whatever else this environment has.
PLUGINS = ["-p", "xdist.plugin", "-p", "syrupy", "-p", "pytest_html.plugin", "-p", "pytest_metadata.plugin"]
OURS = ["-p", "harness._entry"]


def run(folder: Path, *arguments: str, **environ: str) -> tuple[str, float]:
    """What it printed, and its CPU seconds."""
    command = [sys.executable, "-m", "pytest", "-q", *PLUGINS, *arguments]
    environ |= ENVIRONMENT | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    before = os.times()
    done = subprocess.run(command, cwd=folder, env=environ, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)
    return done.stdout, sum(os.times()[2:4]) - sum(before[2:4])


def calls(folder: Path) -> None:
    (folder / "test_calls.py").write_text(CALLS)
    with stub("--latency=0") as url:
        run(folder, *OURS, "--record", APP_URL=url)
    print(run(folder, *OURS, "--replay", "-s", APP_URL=url)[0].splitlines()[0])


def ordinary(folder: Path, repeats: int) -> None:
    for file in range(50):
        tests = (ORDINARY.format(number=number) for number in range(100))
        (folder / f"test_{file}.py").write_text("".join(tests))
    ways = {"without the plugin": [], "with it": OURS, "with it, and --replay": [*OURS, "--replay"]}
    run(folder, *OURS)  # compiles the bytecode
    rounds = [[run(folder, *arguments)[1] for arguments in ways.values()] for _ in range(repeats)]
    for place, name in enumerate(ways):
        added = statistics.median(one[place] / one[0] - 1 for one in rounds)
        print(f"{name:24}{statistics.median(one[place] for one in rounds):6.2f} s of CPU {added:+7.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["calls", "ordinary"])
    parser.add_argument("--repeats", type=int, default=9)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "pyproject.toml").write_text("[tool.harness]\n")
        calls(Path(name)) if arguments.what == "calls" else ordinary(Path(name), arguments.repeats)


if __name__ == "__main__":
    main()
