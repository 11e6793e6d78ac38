"""Settle's own processes."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import threading
import time
from dataclasses import dataclass, field
from multiprocessing.connection import wait
from pathlib import Path

from common import free_port


@dataclass
class Member:
    """A place in the deployment, which is filled again whenever its process ends."""

    name: str
    words: list[str]
    port: int = field(default_factory=free_port)
    variables: dict[str, str] = field(default_factory=dict)
    process: subprocess.Popen[bytes] | None = None
    #: The worker's id, in hexadecimal.
    id: str = ""
    #: When it was last continued after a SIGSTOP.
    thawed: float = 0
    #: Held by the fault that is at work on it.
    busy: threading.Lock = field(default_factory=threading.Lock)

    def signal(self, number: signal.Signals) -> None:
        assert self.process
        self.process.send_signal(number)

    def has_socket(self, port: int) -> bool:
        """Whether it has the connection that comes from this port."""
        rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:])
        sockets = {f"socket:[{row[9]}]" for row in rows if row[1].endswith(f":{port:04X}")}
        with contextlib.suppress(OSError):
            for link in Path(f"/proc/{self.process and self.process.pid}/fd").iterdir():
                with contextlib.suppress(OSError):
                    if os.readlink(link) in sockets:
                        return True
        return False


class Deployment:
    def __init__(self, folder: Path, database: str, variables: dict[str, str]) -> None:
        self.folder = folder
        self.variables = {"HOME": str(folder), "SETTLE_DATABASE": database, "SETTLE_LOG_FORMAT": "json", **variables}
        self.engines: list[Member] = []
        self.workers: list[Member] = []
        self.deaths: list[str] = []

    def add(self, command: str, *words: str, variables: dict[str, str] | None = None, port: int = 0) -> Member:
        peers = self.engines if command == "serve" else self.workers
        member = Member(f"{command}-{len(peers)}", [command, *words], port or free_port(), variables or {})
        peers.append(member)
        self.start(member)
        return member

    def start(self, member: Member) -> None:
        """Starts its process, again and again if need be, as a service manager would."""
        log = self.folder / f"{member.name}.log"
        command = [os.environ["SETTLE"], *member.words, f"--listen=127.0.0.1:{member.port}"]
        for _ in range(200):
            with log.open("ab") as file:
                start = file.tell()
                process = subprocess.Popen(command, env=self.variables | member.variables, stdout=subprocess.PIPE, stderr=file)
            member.process = process
            assert process.stdout
            with process.stdout:
                if wait([process.stdout.fileno()], 120) and process.stdout.readline():
                    with log.open() as lines:
                        lines.seek(start)
                        ready = next(json.loads(line) for line in lines if '"ready"' in line)
                    member.id = ready["fields"].get("worker", "").replace("-", "")
                    return
            process.kill()
            process.wait()
            time.sleep(0.5)
        raise RuntimeError(f"{member.name} does not start; see {log}")

    def end(self, member: Member, number: signal.Signals) -> int:
        assert member.process
        if member.process.poll() is not None:
            self.deaths.append(f"{member.name} has ended by itself, with {member.process.returncode}")
        member.signal(number)
        return member.process.wait(60)

    def doctor(self) -> str:
        """What `settle doctor` objects to."""
        ran = subprocess.run([os.environ["SETTLE"], "doctor"], env=self.variables, capture_output=True, text=True, check=False)
        return ran.stdout + ran.stderr if ran.returncode else ""

    def escaped(self) -> list[str]:
        """Ends every process, and gives the errors and the deaths that no fault accounts for."""
        self.close()
        lines = (line for log in self.folder.glob("*.log") for line in log.read_text().splitlines())
        return self.deaths + [line for line in lines if "panicked" in line or "unexpected error escaped" in line]

    def close(self) -> None:
        for member in self.engines + self.workers:
            if member.process:
                self.end(member, signal.SIGKILL)
                member.process = None
