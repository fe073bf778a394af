"""Downloads, converts and serves the small models of the bundled recordings, until Ctrl-C."""

import argparse
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from serving import HOST, download, free_port, install, serving

MODELS = {
    "smollm2-135m": ("SmolLM2", "135M"),
    "smollm2-360m": ("SmolLM2", "360M"),
    "smollm2-1.7b": ("SmolLM2", "1.7B"),
    "smolvlm-256m": ("SmolVLM", "256M"),
}
WINDOW = 8192
LLAMA_CPP = "llama.cpp=9222=cpu*"  # the build that made the bundled recordings
GGUF = "gguf==0.19.0"
HERE = Path(__file__).resolve().parent


def alias_of(typed: str) -> str:
    for alias, (_, size) in MODELS.items():
        if typed.casefold() in (alias, size.casefold()):
            return alias
    raise argparse.ArgumentTypeError(f"unknown model {typed!r}; use {', '.join(MODELS)}")


def prepare(alias: str, folder: Path) -> bool:
    """Whether the model is ready to serve. One that fails does not hold up the others."""
    target = folder / "gguf" / f"{alias}.gguf"
    if target.exists():
        return True
    print(f"Downloading and converting {alias}", flush=True)
    family, size = MODELS[alias]
    try:
        convert(download(size, folder / "downloads" / alias, family), target, folder)
    except Exception as error:  # the hub's client has many kinds of its own
        print(f"Going on without {alias}: {' '.join(str(error).split())[:300]}", file=sys.stderr)
        return False
    return True


def convert(source: Path, target: Path, folder: Path) -> None:
    # The converter's packages go into a folder of their own, and the user's environment stays as it is.
    packages = folder / f"converter-{sys.implementation.cache_tag}"
    if not (packages / "gguf").is_dir():
        subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--target", packages, GGUF], check=True)
    target.parent.mkdir(exist_ok=True)
    draft = target.with_suffix(".draft")
    environ = os.environ | {"PYTHONPATH": str(packages)}
    subprocess.run([sys.executable, HERE / "to_gguf.py", source, draft], env=environ, check=True)
    draft.replace(target)
    shutil.rmtree(source)


def preset(alias: str, folder: Path) -> str:
    """The model's section in llama-server's list of models."""
    model = folder / "gguf" / f"{alias}.gguf"
    encoder = model.with_suffix(".mmproj")
    extra = f"mmproj = {encoder}" if encoder.exists() else f"chat-template-file = {HERE / 'smollm2.jinja'}"
    return f"[{alias}]\nmodel = {model}\n{extra}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=alias_of, help="135M, 360M, 1.7B or 256M (default: all)")
    parser.add_argument("--port", type=int, default=0, help="default: a free one")
    parser.add_argument("--threads", type=int, default=max(1, (os.cpu_count() or 2) // 2))
    parser.add_argument("--folder", type=Path, default=HERE.parent / ".local-models")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    free_port(arguments.port)  # a busy port is reported before the downloads
    program = shutil.which("llama-server") or install("llama-server", LLAMA_CPP, folder / "llama.cpp")
    ready = [alias for alias in dict.fromkeys(arguments.models or MODELS) if prepare(alias, folder)]
    if not ready:
        raise SystemExit("No model could be prepared; check the connection to Hugging Face")

    port = free_port(arguments.port)
    presets = folder / "models.ini"
    presets.write_text("".join(preset(alias, folder) for alias in ready), encoding="utf-8")
    command = [program, "--models-preset", str(presets), "--host", HOST, "--port", str(port), "--offline"]
    command += ["--ctx-size", str(WINDOW), "--threads", str(arguments.threads)]
    # One request at a time and no prompt cache, so that temperature 0 gives the same reply again.
    command += ["--parallel", "1", "--no-cache-prompt", "--cache-ram", "0"]
    log = folder / "llama-server.log"
    with serving(command, port, log) as server:
        print(
            f"Serving until Ctrl-C. Put this line in .env:\n\n    LLAMA_SERVER_URL=http://{HOST}:{port}/v1\n"
        )
        print(f"Then, in another terminal: pytest -m core --model {ready[0]}", flush=True)
        server.wait()
    raise SystemExit(f"llama-server stopped by itself; see {log}")


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main()
