"""Times the harness beside lm-eval against one stand-in server, and prints the ratios.

python benchmarks/speed.py --peer PYTHON   # a Python that has `lm-eval[api]==0.4.13`
python benchmarks/speed.py --scale         # 2,000, 20,000 and 200,000 questions, ours alone, with --bulk
python benchmarks/speed.py --scale --gate  # then also with a baseline
python benchmarks/speed.py --live          # where a live run's time over the limit goes
python benchmarks/speed.py --app           # what the harness adds to an application's model calls

Each run is made in a new project, with the package that this Python has installed.
"""

import argparse
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent.resolve()
LATENCY_S, CONCURRENCY = 0.5, 64
PRICED = "haiku"
# Both tools run as an installed program does, with cached bytecode.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    score: float | None  # None when the tool crashed


def questions(folder: Path, count: int) -> Path:
    """The server always answers B, and the keys go round A to D, so three in four are missed."""
    path = folder / f"questions{count}.jsonl"
    with path.open("w") as file:
        for n in range(count):
            choices = [f"{n + step} units" for step in range(4)]
            question = f"A tank holds {n} units and gains {n % 4}. How many does it hold now?"
            row = {"id": f"q{n}", "question": question, "choices": choices, "answer": "ABCD"[n % 4]}
            print(json.dumps(row), file=file)
    return path


@contextmanager
def stub(*options: str) -> Iterator[str]:
    command = [sys.executable, str(HERE / "stub_provider.py"), "--cost=0.00001", "--lifetime=86400", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def timed(command: list[str], folder: Path, scored: Path) -> Timing:
    scored.unlink(missing_ok=True)
    with (folder / "output.log").open("w") as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=log, stderr=log)
        *_, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    score = json.loads(scored.read_bytes())["scores"][0]["score"] if scored.exists() else None
    return Timing(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), score)


def ours(
    folder: Path,
    url: str,
    data: Path,
    concurrency: int = CONCURRENCY,
    *more: str,
    bulk: bool = False,
    priced: bool = False,
) -> Timing:
    flags = {"model": "stub", "base-url": url, "dataset": data, "concurrency": concurrency, "max-cost": 100}
    flags |= {name: folder / name for name in ("recordings", "baselines", "report-dir")}
    (folder / "pyproject.toml").write_text("[tool.harness]\n")
    if priced:  # a name from the shipped catalogue, so that the first request need not go alone
        flags |= {"model": PRICED}
    command = [sys.executable, "-m", "pytest", "-m", "mcq", "-o", f"cache_dir={folder / 'cache'}", *more]
    command += [f"--{name}={value}" for name, value in flags.items()] + ["--bulk"] * bulk
    return timed(command, folder, folder / "report-dir" / "summary.json")


def peer(python: str, folder: Path, url: str, data: Path, concurrency: int = CONCURRENCY) -> Timing:
    command = [python, str(HERE / "lm_eval_peer.py"), url, str(data), str(folder), str(concurrency)]
    return timed(command, folder, folder / "peer.json")


def compare(python: str, folder: Path, repeats: int) -> None:
    print(f"{'':38}{'ours':>9}{'lm-eval':>9}{'ratio':>7}  scores")
    with stub(f"--latency={LATENCY_S}") as url:
        many, few = questions(folder, 2000), questions(folder, 10)
        warm_up = folder / "warm-up"  # fills both tools' bytecode caches
        warm_up.mkdir()
        ours(warm_up, url, few)
        peer(python, warm_up, url, few)
        limit, theirs = math.ceil(2000 / CONCURRENCY) * LATENCY_S, peer(python, folder, url, many)
        for bulk in (False, True):
            shutil.rmtree(folder / "recordings", ignore_errors=True)
            both = ours(folder, url, many, bulk=bulk), theirs
            show("2,000 live" + ", --bulk" * bulk, *both)
            ratios = "".join(f"{one.seconds / limit:8.2f}x" for one in both)
            print(f"  against the limit of {limit:g} s".ljust(38) + ratios)
        for count, data, bulk in (("2,000", many, False), ("2,000", many, True), ("10", few, False)):
            pairs = [
                (ours(folder, url, data, bulk=bulk), peer(python, folder, url, data)) for _ in range(repeats)
            ]
            label = f"{count} from the cache" + ", --bulk" * bulk
            show(label, *(statistics.median_low(side) for side in zip(*pairs, strict=True)))
    faulty = folder / "faulty"
    faulty.mkdir()
    with stub("--latency=0.05", "--fault-every=7", "--max-in-flight=8") as url:
        data = questions(faulty, 300)
        show(
            "300 with faults (exact score 0.25)",
            ours(faulty, url, data, 16),
            peer(python, faulty, url, data, 16),
        )


def show(label: str, us: Timing, them: Timing) -> None:
    scores = " and ".join("crashed" if one.score is None else f"{one.score:.4g}" for one in (us, them))
    print(
        f"{label:38}{us.seconds:8.2f}s{them.seconds:8.2f}s{us.seconds / them.seconds:7.2f}  {scores}",
        flush=True,
    )


def scale(folder: Path, counts: list[int], *, gate: bool) -> None:
    steps: dict[str, list[str]] = {"live, no latency": [], "from the cache": []}
    steps |= {flag: [flag] for flag in ("--snapshot-update", "--gate") if gate}
    with stub() as url:
        few = questions(folder, 10)
        alone = min(ours(folder, url, few) for _ in range(4))
        for count in counts:
            shutil.rmtree(folder / "recordings")
            data = questions(folder, count)
            for step, flags in steps.items():
                run = ours(folder, url, data, CONCURRENCY, *flags, bulk=True)
                figures = f"{run.seconds:8.1f} s {run.megabytes:5.0f} MB  score {run.score}"
                print(f"{count:10,} {step:18}{figures}", flush=True)
            shutil.rmtree(folder / "baselines", ignore_errors=True)
        shutil.rmtree(folder / "cache")  # pytest's own list of every test id is no recording
        piled = min(ours(folder, url, few) for _ in range(4))
    print(f"10 from the cache: {alone.seconds:.2f} s alone, {piled.seconds:.2f} s beside that store")


def live(folder: Path) -> None:
    """The stand-in notes its first request and its last reply, on a clock that all processes share."""
    data, limit = questions(folder, 2000), math.ceil(2000 / CONCURRENCY) * LATENCY_S
    with stub() as url:
        ours(folder, url, questions(folder, 10), priced=True)  # fills the bytecode cache
    print(f"{'':22}{'start':>8}{'asking':>8}{'end':>8}  against the limit of {limit:g} s")
    for priced, bulk in ((False, False), (False, True), (True, False), (True, True)):
        shutil.rmtree(folder / "recordings")
        with stub(f"--latency={LATENCY_S}") as url:
            started, seconds = time.monotonic(), ours(folder, url, data, bulk=bulk, priced=priced).seconds
            with urllib.request.urlopen(url.removesuffix("v1") + "stats") as response:
                served = json.load(response)
        start, asking = served["first_at"] - started, served["busy_s"]
        label = ("known price" if priced else "no price") + ", --bulk" * bulk
        print(
            f"{label:22}{start:7.2f}s{asking:7.2f}s{seconds - start - asking:7.2f}s  {seconds / limit:.2f}x"
        )


def app(folder: Path) -> None:
    (folder / "evals").mkdir()
    shutil.copy(HERE / "timed_app.py", folder)
    (folder / "pyproject.toml").write_text("[tool.harness]\n")
    (folder / "evals/calls.yaml").write_text(
        "{id: calls, cases: calls.csv, prompt: '{{ id }}', criteria: {short: {max_words: 9}}}"
    )

    def run(url: str, cases: int, *flags: str) -> float:
        (folder / "evals/calls.csv").write_text("\n".join(["id", *map(str, range(cases))]))
        command = ["env", f"APP_URL={url}", sys.executable, "-m", "pytest", "--app=timed_app:answer", *flags]
        found = timed(command, folder, folder / "reports/summary.json")
        assert found.score == 1, (folder / "output.log").read_text()
        return found.seconds

    def call_ms() -> float:
        took = statistics.median(map(float, (folder / "seconds.txt").read_text().split()))
        (folder / "seconds.txt").unlink()
        return 1000 * took

    with stub() as url:
        subprocess.run(
            [sys.executable, "timed_app.py"], cwd=folder, env=ENVIRONMENT | {"APP_URL": url}, check=True
        )
        print(f"A call, without the harness: {call_ms():.1f} ms")
        for label in ("recorded", "replayed"):
            run(url, 200, "--concurrency=1")
            print(f"A call, {label}: {call_ms():.1f} ms")
    with stub(f"--latency={LATENCY_S}") as url:
        seconds, limit = run(url, 500), math.ceil(500 / 16) * 2 * LATENCY_S
        print(f"500 cases of two calls, 16 at once: {seconds:.1f} s, {seconds / limit:.2f} times the limit")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--peer", default=sys.executable, metavar="PYTHON", help="the Python that has lm-eval"
    )
    parser.add_argument(
        "--repeats", type=int, default=3, help="cached runs of each tool; the median is shown"
    )
    parser.add_argument("--scale", type=int, nargs="*", metavar="N", help="time ours alone at these sizes")
    parser.add_argument("--gate", action="store_true", help="with --scale, also make and use a baseline")
    parser.add_argument("--app", action="store_true", help="time an application on the openai package")
    parser.add_argument("--live", action="store_true", help="time the start and the end of a live run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if options.app:
            app(Path(name))
        elif options.live:
            live(Path(name))
        elif options.scale is not None:
            scale(Path(name), options.scale or [2000, 20_000, 200_000], gate=options.gate)
        elif subprocess.run([options.peer, "-c", "import lm_eval"], capture_output=True).returncode:
            sys.exit(
                "lm-eval is not there: pip install 'lm-eval[api]==0.4.13' in an environment, then give --peer"
            )
        else:
            compare(options.peer, Path(name), options.repeats)


if __name__ == "__main__":
    main()
