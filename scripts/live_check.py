"""Records a few replies from a real Ollama over each protocol, stops it, and replays them.

Its own protocol is used by an application, which needs the `ollama` package.
Ollama and SmolLM2-135M are kept in a cache folder; everything else is temporary.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from serving import HOST, download, free_port, install, serving

OLLAMA = "ollama=0.24.0=cpu*"
MODEL = "smollm2-135m"
# Each has a recordings folder of its own, so that each has to ask.
WAYS = {
    "openai": ["--model=chat"],
    "openai-stream": ["--model=chat", "--stream"],
    "anthropic": ["--model=messages"],
    "anthropic-stream": ["--model=messages", "--stream"],
    "ollama-chat": ["--app=bot:chat"],
    "ollama-chat-stream": ["--app=bot:chat_stream"],
    "ollama-generate": ["--app=bot:generate"],
}
REQUESTS = 3

# The prices are made up, so that a live run spends something and a replay has something to save.
CATALOGUE = f"""\
format: 1
models:
  chat:
    provider: ollama
    id: {MODEL}
    temperature: 0
    max_tokens: 16
    prices: {{input: 1, output: 1}}
  messages:
    provider: anthropic
    id: {MODEL}
    temperature: 0
    max_tokens: 16
    prices: {{input: 1, output: 1}}
"""

BOT = f"""\
import ollama

ASKED = dict(model="{MODEL}", options=dict(temperature=0, num_predict=16))


def chat(message, history):
    return ollama.chat(messages=[*history, dict(role="user", content=message)], **ASKED).message.content


def chat_stream(message, history):
    pieces = ollama.chat(messages=[*history, dict(role="user", content=message)], stream=True, **ASKED)
    return "".join(piece.message.content for piece in pieces)


def generate(message):
    return "".join(piece.response for piece in ollama.generate(prompt=message, stream=True, **ASKED))
"""

EVALS = """\
import pytest
from harness import Scenario, ask

pytestmark = pytest.mark.business


@ask(
    Scenario("one_turn", "What is the capital of France?"),
    Scenario("two_turns", "Name a colour.", "What is the capital of Italy?"),
)
class TestLive:
    def test_names_paris(self, reply, record):
        record(said=reply.text)
        assert reply.mentions("Paris")
"""


def require(holds: object, problem: str) -> None:
    if not holds:
        raise SystemExit(f"Live check failed: {problem}")


def make_project(folder: Path) -> None:
    files = {"pyproject.toml": "[tool.harness]\n", "fixtures/models.yaml": CATALOGUE, "bot.py": BOT}
    for name, text in (files | {"evals/test_live.py": EVALS}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def run_pytest(project: Path, way: str, port: int, *flags: str) -> tuple[list[Any], dict[str, Any]]:
    """The verdicts with their replies, and the summary, of one run."""
    reports = Path(tempfile.mkdtemp(dir=project))
    command = [sys.executable, "-m", "pytest", "evals", "-q", *WAYS[way], *flags]
    command += [f"--recordings={project / 'recordings' / way}", f"--report-dir={reports}"]
    # No key of the user's goes to the local server, and none of their settings changes the run.
    ours = ("MODELS_OVERRIDE", "NUM_QUESTIONS", "SEED", "PYTEST_ADDOPTS")
    environ = {k: v for k, v in os.environ.items() if k not in ours and not k.endswith("_API_KEY")}
    environ |= dict.fromkeys(("OLLAMA_HOST", "ANTHROPIC_BASE_URL"), f"http://{HOST}:{port}")
    done = subprocess.run(command, cwd=project, env=environ, capture_output=True, timeout=300, check=False)
    output = (done.stdout + done.stderr).decode(errors="replace")
    require(done.returncode in (0, 1) and (reports / "summary.json").exists(), f"{way}:\n{output}")
    results = [json.loads(line) for line in (reports / "results.jsonl").read_bytes().splitlines()]
    require(len(results) == 2, f"{way} has {len(results)} results instead of 2:\n{output}")
    require(all(r["outcome"] in ("met", "missed") for r in results), f"{way} has errors:\n{output}")
    timed = [r["first_token_s"] is not None for r in results]
    require(timed == ["--stream" in WAYS[way]] * 2, f"{way} has a time to first token in {timed}")
    verdicts = sorted((r["case"], r["outcome"], r["said"]) for r in results)
    return verdicts, json.loads((reports / "summary.json").read_bytes())


def run_all(project: Path, port: int, *flags: str) -> dict[str, tuple[list[Any], dict[str, Any]]]:
    with ThreadPoolExecutor(4) as pool:
        return dict(
            zip(WAYS, pool.map(lambda way: run_pytest(project, way, port, *flags), WAYS), strict=True)
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    parser.add_argument("--cache", type=Path, default=caches / "pytest-llm-bench")
    cache = parser.parse_args().cache.resolve()
    ollama = install("ollama", OLLAMA, cache / "ollama")
    weights = download("135M", cache / MODEL)

    with tempfile.TemporaryDirectory() as temporary:
        folder, port = Path(temporary), free_port()
        project, log = folder / "project", folder / "ollama.log"
        make_project(project)
        (folder / "Modelfile").write_text(f'FROM "{weights}"\nPARAMETER num_thread 1\n', encoding="utf-8")
        environ = os.environ | {"HOME": temporary, "OLLAMA_HOST": f"{HOST}:{port}", "OLLAMA_NO_CLOUD": "1"}
        environ["OLLAMA_MODELS"] = str(folder / "models")
        with serving([ollama, "serve"], port, log, environ):
            create = [ollama, "create", MODEL, "-f", str(folder / "Modelfile")]
            created = subprocess.run(create, env=environ, capture_output=True, check=False)
            require(
                created.returncode == 0, f"ollama create: {created.stderr.decode(errors='replace')[-500:]}"
            )
            live = run_all(project, port)
        asked = len(re.findall(rb'POST +"/(v1/|api/chat|api/generate)', log.read_bytes()))
        require(asked == REQUESTS * len(WAYS), f"Ollama got {asked} requests, not {REQUESTS * len(WAYS)}")

        replays = run_all(project, port, "--replay")
        for way, (verdicts, summary) in live.items():
            score = summary["scores"][0]
            require(all(said.strip() for _, _, said in verdicts), f"{way} has an empty reply")
            require(score["input_tokens"] and score["output_tokens"], f"{way} counted no tokens")
            require(summary["spent_usd"], f"{way} was not priced")
            replayed, again = replays[way]
            require(replayed == verdicts, f"{way} replays {replayed}, but recorded {verdicts}")
            require(again["scores"][0]["cost_usd"] == score["cost_usd"], f"{way} replays another cost")
            require(again["spent_usd"] == 0, f"replaying {way} spent {again['spent_usd']}")
            print(f"{way}: {score['output_tokens']} tokens recorded and replayed; {verdicts[0][2]!r}")
    print("Live check passed")


if __name__ == "__main__":
    main()
