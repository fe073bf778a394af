"""The only HTTP code: a module for each wire protocol, and a connection that makes one attempt."""

from harness._providers.connection import Connection, load_transport

__all__ = ["Connection", "load_transport"]
