"""Streams of events that nobody reads, and what they cost the database."""

from __future__ import annotations

import contextlib
import resource
import socket
import struct
import time
from collections.abc import Iterator

from driver import Run, Target, Wrong
from report import at_most, row
from services import settle
from workloads import TEST, many_stacks

WATCHERS, STACKS, WATCHED = 1000, 100, 10


def allow_many_sockets() -> None:
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def watch(target: Target, stack: str) -> socket.socket:
    """A call of WatchEvents on a connection of its own, in as little HTTP/2 as that takes."""

    def frame(kind: int, flags: int, stream: int, body: bytes) -> bytes:
        return len(body).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + body

    def short(text: str) -> bytes:
        return bytes([len(text)]) + text.encode()

    path, host = "/settle.v1.Orchestration/WatchEvents", f"127.0.0.1:{target.port}"
    fields = {":method": "POST", ":scheme": "http", ":path": path, ":authority": host, "content-type": "application/grpc", "te": "trailers"}
    headers = b"".join(b"\0" + short(name) + short(value) for name, value in fields.items())
    message = b"\x0a" + short(target.project) + b"\x12" + short(stack)
    call = frame(1, 4, 1, headers) + frame(0, 1, 1, struct.pack(">BI", 0, len(message)) + message)
    client = socket.create_connection(("127.0.0.1", target.port), timeout=60)
    client.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(4, 0, 0, b"") + frame(4, 1, 0, b"") + call)
    # Each event names its resource.
    heard = b""
    while b"attachment" not in heard:
        if not (more := client.recv(1 << 16)):
            raise Wrong("a stream has ended before its events")
        heard += more
    return client


@contextlib.contextmanager
def watching(target: Target, count: int) -> Iterator[Run]:
    allow_many_sockets()
    run = Run(target, many_stacks(TEST, STACKS))
    run.time("CREATE", "old")
    with contextlib.ExitStack() as streams:
        for at in range(count):
            streams.enter_context(watch(target, run.stacks[at % STACKS].name))
        yield run


def main() -> None:
    with settle("PostgreSQL") as service:
        database = service.postgres
        assert database
        database.query("ALTER SYSTEM SET shared_preload_libraries = 'pg_stat_statements'")
        database.crash()
        database.start()
        database.query("CREATE EXTENSION pg_stat_statements")

        def rate() -> float:
            database.query("SELECT pg_stat_statements_reset()")
            time.sleep(WATCHED)
            [(calls,)] = database.query("SELECT sum(calls) FROM pg_stat_statements") or []
            return float(calls) / WATCHED

        row("statements a second, with none", rate())
        with watching(service.target(), WATCHERS):
            time.sleep(2)
            at_most(f"statements a second with {WATCHERS} idle watchers of {STACKS} stacks", rate(), 50)
