"""Waits for the threads, tasks and pool jobs that a case leaves running, whose model calls count for it."""

import asyncio
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from harness._core import clock
from harness._targets.app_hooks import OWN_THREADS, waits_for_broker
from harness._targets.user_function import RunCoroutine

_PATIENCE_S = 0.5  # how long such work may go on without a model call


@contextmanager
def background_work(
    run: RunCoroutine, loop: asyncio.AbstractEventLoop, *, daemons: bool = True
) -> Iterator[None]:
    """`run` runs `loop`. Without `daemons`, those threads are left out: a test client starts idle ones."""
    jobs: set[Future[Any]] = set()
    real: Any = ThreadPoolExecutor.submit

    def submit(*arguments: Any, **options: Any) -> Any:
        job = real(*arguments, **options)
        if not threading.current_thread().name.startswith(OWN_THREADS):
            jobs.add(job)
            job.add_done_callback(jobs.discard)
        return job

    def running() -> set[object]:
        # A pool's threads stay when its jobs are done.
        pooled = sys.modules[ThreadPoolExecutor.__module__]._threads_queues
        threads = (one for one in threading.enumerate() if one not in pooled and (daemons or not one.daemon))
        return {*threads, *jobs.copy(), *asyncio.all_tasks(loop)}

    before = running()
    ThreadPoolExecutor.submit = submit  # type: ignore[method-assign]
    try:
        yield
        last_call = clock.seconds()
        while running() - before and clock.seconds() - last_call < _PATIENCE_S:
            time.sleep(0.002) if loop.is_running() else run(asyncio.sleep(0.002))
            last_call = clock.seconds() if waits_for_broker() else last_call
    finally:
        ThreadPoolExecutor.submit = real  # type: ignore[method-assign]
