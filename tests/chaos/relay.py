"""A piece of network that can be cut."""

from __future__ import annotations

import contextlib
import socket
import threading
from collections.abc import Callable
from functools import partial

from common import background


class Relay:
    """Passes connections on to a port. While it is cut nothing passes, and nothing is refused."""

    def __init__(self, target: int) -> None:
        self.target = target
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self.listener.getsockname()[1]
        self.whole = threading.Event()
        self.whole.set()
        #: Called once, when a client has begun a transaction and sent its next message.
        self.in_transaction: Callable[[], None] | None = None
        background(self.accept)

    def accept(self) -> None:
        while True:
            background(partial(self.serve, self.listener.accept()[0]))

    def serve(self, client: socket.socket) -> None:
        with contextlib.suppress(OSError), client, socket.create_connection(("127.0.0.1", self.target)) as server:
            for end in client, server:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            back = background(partial(self.pump, server, client))
            self.pump(client, server)
            back.join()

    def pump(self, source: socket.socket, sink: socket.socket) -> None:
        begun = False
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                self.whole.wait()
                if begun and (hook := self.in_transaction):
                    self.in_transaction = None
                    hook()
                # On MySQL and MariaDB, a setting comes before it.
                begun = b"BEGIN" in data[:48]
                sink.sendall(data)
        self.whole.wait()
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
