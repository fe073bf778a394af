"""Lets an xdist worker on another machine reach the broker's loopback port, over xdist's own connection."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from harness._targets.app_hooks import OWN_THREADS


def listen(channel: Any) -> int:
    """In the worker: opens a port on its own loopback, and sends a channel for each connection to it."""
    server = socket.create_server(("127.0.0.1", 0))

    def accept() -> None:
        with server, suppress(OSError):
            while True:
                connection, _ = server.accept()
                channel.send(own := channel.gateway.newchannel())
                _join(own, connection)

    _in_thread(accept)
    return int(server.getsockname()[1])


def connect(channel: Any, port: int) -> None:
    """In the main process: joins such a channel to the broker."""
    _in_thread(lambda: _join(channel, socket.create_connection(("127.0.0.1", port))))


def _join(channel: Any, connection: socket.socket) -> None:
    def write(data: bytes | None) -> None:
        with suppress(OSError):
            connection.sendall(data) if data else connection.shutdown(socket.SHUT_RDWR)

    def read() -> None:
        with connection, suppress(OSError):
            while data := connection.recv(2**16):
                channel.send(data)
            channel.close()

    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    channel.setcallback(write, endmarker=None)
    _in_thread(read)


def _in_thread(work: Callable[[], None]) -> None:
    threading.Thread(target=work, name=f"{OWN_THREADS}relay", daemon=True).start()
