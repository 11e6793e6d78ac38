"""What every part of the suite uses."""

from __future__ import annotations

import contextlib
import shutil
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Json = Any

_taken: set[int] = set()


def free_port() -> int:
    """A port below the range of outgoing connections, so that none takes it while its server is down."""
    for port in range(24000, 25000):
        if port not in _taken:
            with contextlib.suppress(OSError), socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
                _taken.add(port)
                return port
    raise OSError("no port is free")


def until(what: str, holds: Callable[[], object], seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.1)


def background(work: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    """A folder that is kept, for its logs, only if something fails. From here on SIGTERM unwinds."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = Path(tempfile.mkdtemp(prefix="settle-chaos-"))
    folder.chmod(0o755)
    try:
        yield folder
    except BaseException:
        print(f"the logs are in {folder}")
        raise
    shutil.rmtree(folder)
