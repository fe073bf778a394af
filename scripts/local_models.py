"""Downloads, converts and serves the SmolLM2 models of the bundled recordings, until Ctrl-C."""

import argparse
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from serving import HOST, download, free_port, install, serving

SIZES = {"smollm2-135m": "135M", "smollm2-360m": "360M", "smollm2-1.7b": "1.7B"}
WINDOW = 8192
LLAMA_CPP = "llama.cpp=9222=cpu*"  # the build that made the bundled recordings
GGUF = "gguf==0.19.0"
HERE = Path(__file__).resolve().parent


def alias_of(typed: str) -> str:
    alias = "smollm2-" + typed.casefold().removeprefix("smollm2-")
    if alias not in SIZES:
        raise argparse.ArgumentTypeError(f"unknown model {typed!r}; use {', '.join(SIZES.values())}")
    return alias


def prepare(alias: str, folder: Path) -> bool:
    """Whether the model is ready to serve. One that fails does not hold up the others."""
    target = folder / "gguf" / f"{alias}.gguf"
    if target.exists():
        return True
    print(f"Downloading and converting {alias}", flush=True)
    try:
        convert(download(SIZES[alias], folder / "downloads" / alias), target, folder)
    except Exception as error:  # the hub's client has many kinds of its own
        print(f"Going on without {alias}: {' '.join(str(error).split())[:300]}", file=sys.stderr)
        return False
    return True


def convert(source: Path, target: Path, folder: Path) -> None:
    # The converter's packages go into a folder of their own, and the user's environment stays as it is.
    packages = folder / f"converter-{sys.implementation.cache_tag}"
    if not (packages / "gguf").is_dir():
        subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--target", packages, GGUF], check=True)
    draft = folder / f"{target.stem}.draft"
    environ = os.environ | {"PYTHONPATH": str(packages)}
    subprocess.run([sys.executable, HERE / "to_gguf.py", source, draft], env=environ, check=True)
    target.parent.mkdir(exist_ok=True)
    draft.replace(target)
    shutil.rmtree(source)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=alias_of, help="135M, 360M or 1.7B (default: all three)")
    parser.add_argument("--port", type=int, default=0, help="default: a free one")
    parser.add_argument("--threads", type=int, default=max(1, (os.cpu_count() or 2) // 2))
    parser.add_argument("--folder", type=Path, default=HERE.parent / ".local-models")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    free_port(arguments.port)  # a busy port is reported before the downloads
    program = shutil.which("llama-server") or install("llama-server", LLAMA_CPP, folder / "llama.cpp")
    ready = [alias for alias in dict.fromkeys(arguments.models or SIZES) if prepare(alias, folder)]
    if not ready:
        raise SystemExit("No model could be prepared; check the connection to Hugging Face")

    port = free_port(arguments.port)
    command = [
        program,
        "--models-dir",
        str(folder / "gguf"),
        "--host",
        HOST,
        "--port",
        str(port),
        "--offline",
    ]
    command += ["--ctx-size", str(WINDOW), "--threads", str(arguments.threads)]
    # One request at a time and no prompt cache, so that temperature 0 gives the same reply again.
    command += ["--parallel", "1", "--no-cache-prompt", "--cache-ram", "0"]
    log = folder / "llama-server.log"
    with serving(command, port, log) as server:
        print(
            f"Serving until Ctrl-C. Put this line in .env:\n\n    LLAMA_SERVER_URL=http://{HOST}:{port}/v1\n"
        )
        print(f"Then, in another terminal: pytest -m core --model {','.join(ready)}", flush=True)
        server.wait()
    raise SystemExit(f"llama-server stopped by itself; see {log}")


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main()
