"""Runs a command in a fork of a process that has its libraries imported, which saves most of a second."""

import multiprocessing
import os
import runpy
import signal
import sys
from pathlib import Path

_LIBRARIES = """
    pytest xdist.plugin xdist.dsession syrupy syrupy.extensions.amber pytest_html.plugin
    pytest_metadata.plugin httpcore dotenv filelock pdb unittest warm_process harness.plugin
    harness._report.publish harness._broker.fetcher
    harness._authoring.yaml_evals harness._checks.choice harness._kits.questions harness._cli.main
    genai_prices anyio._backends._asyncio anyio._core._synchronization platformdirs.pytest_plugin PIL.Image
    _pytest.junitxml harness._authoring.templates harness._targets.http_service
""".split()  # noqa: SIM905
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(_LIBRARIES)


def run_module(module, arguments, out, err, timeout=300):
    """The exit status of `python -m module arguments`. Its output goes to the two files."""
    process = _FORKS.Process(target=_child, args=(module, arguments, os.getcwd(), dict(os.environ), out, err))  # noqa: PTH109
    process.start()
    process.join(timeout)
    if process.exitcode is None:
        process.kill()
        raise TimeoutError(f"{module} {arguments} did not end")
    return process.exitcode


def _child(module, arguments, folder, environ, out, err):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environ)
    for number, path in ((1, out), (2, err)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), number)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if hasattr(signal, "SIGHUP"):  # under nohup it would be ignored
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
    sys.argv = [module, *arguments]
    sys.path[:] = [folder, *(path for path in sys.path if "tests" not in Path(path).parts)]
    sys.dont_write_bytecode = False
    # The plugins above are imported before pytest could rewrite their asserts.
    os.environ["PYTEST_ADDOPTS"] = environ.get("PYTEST_ADDOPTS", "") + " -W 'ignore:Module already imported'"
    runpy.run_module(module, run_name="__main__")
