"""Keeps a test's HTTP mocks from the broker's own requests, whose replies are recorded as the model's.

respx, pytest-httpx and VCR replace these methods on the classes, and so for every thread of the process.
"""

from types import MethodType
from typing import Any

import httpcore
import httpx

_CLASSES: tuple[Any, ...] = (
    httpx.AsyncHTTPTransport,
    httpcore.AsyncConnectionPool,
    httpcore.AsyncHTTPConnection,
)
_REAL = {kind: kind.handle_async_request for kind in _CLASSES}


def unmocked(transport: httpx.AsyncHTTPTransport) -> httpx.AsyncHTTPTransport:
    pool: Any = _pinned(transport._pool)
    create = pool.create_connection
    pool.create_connection = lambda origin: _pinned(create(origin))
    _pinned(transport)
    return transport


def _pinned(instance: Any) -> Any:
    for kind, method in _REAL.items():
        if isinstance(instance, kind):
            instance.handle_async_request = MethodType(method, instance)
    return instance
