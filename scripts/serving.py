"""What the scripts share: fetching a model and a server, and running that server on loopback."""

import http.client
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

HOST = "127.0.0.1"
START_TIMEOUT_S = 60


def download(size: str, folder: Path, family: str = "SmolLM2") -> Path:
    """The weights and tokenizer of one model, from Hugging Face."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import snapshot_download  # comes with `datasets`

    files = ["*config.json", "tokenizer.json", "special_tokens_map.json", "model.safetensors"]
    snapshot_download(f"HuggingFaceTB/{family}-{size}-Instruct", local_dir=folder, allow_patterns=files)
    return folder


def install(program: str, package: str, prefix: Path) -> str:
    """The path of a program from conda-forge, which is installed under `prefix` the first time."""
    places = os.pathsep.join(str(prefix / folder) for folder in ("bin", "Library/bin"))
    if found := shutil.which(program, path=places):
        return found
    if not shutil.which("micromamba"):
        raise SystemExit(f"{program} is not installed; put it, or micromamba to fetch it, on PATH")
    print(f"Installing {package} from conda-forge into {prefix}", flush=True)
    subprocess.run(["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", package], check=False)
    if found := shutil.which(program, path=places):
        return found
    raise SystemExit(f"micromamba could not install {package}; put {program} on PATH another way")


def free_port(wanted: int = 0) -> int:
    try:
        with socket.create_server((HOST, wanted)) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError):
        raise SystemExit(f"port {wanted} cannot be used; choose another with --port") from None


@contextmanager
def serving(
    command: Sequence[str | Path], port: int, log: Path, environ: Mapping[str, str] | None = None
) -> Iterator["subprocess.Popen[bytes]"]:
    """Runs a server from the moment that it answers until the block ends, by Ctrl-C and SIGTERM too."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    with log.open("wb") as output:
        server = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environ
        )
    try:
        give_up = time.monotonic() + START_TIMEOUT_S
        while not _answers(port):
            if server.poll() is not None or time.monotonic() > give_up:
                ending = log.read_text(encoding="utf-8", errors="replace")[-2000:]
                raise SystemExit(f"{ending}\nThe server did not start; above is the end of {log}")
            time.sleep(0.2)
        yield server
    finally:
        server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(20)
        server.kill()
        server.wait()


def _answers(port: int) -> bool:
    connection = http.client.HTTPConnection(HOST, port, timeout=2)
    try:
        connection.request("GET", "/v1/models")
        return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False
    finally:
        connection.close()
