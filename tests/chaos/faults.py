"""What is done to a deployment, and how long it takes to recover."""

from __future__ import annotations

import contextlib
import os
import random
import signal
import threading
import time
from collections import Counter
from collections.abc import Iterator

from caller import Client
from common import until
from databases import Server
from deployment import Deployment, Member
from ledger import POISON, Ledger
from load import network, template
from relay import Relay

#: The seconds in which the claims of a dead worker must be taken.
TAKEOVER = 10
#: Longer than a lease and the eviction that follows it.
PAST_THE_LEASE = 9


class Faults:
    """The first worker reaches the database, and is reached by its peers, through relays."""

    def __init__(self, deployment: Deployment, server: Server, ledger: Ledger, relays: tuple[Relay, Relay], seed: int) -> None:
        self.deployment, self.server, self.rng = deployment, server, random.Random(seed)
        self.to_database, self.from_peers = relays
        self.counts: Counter[str] = Counter()
        self.wrong: list[str] = []
        #: The seconds from each kill until the worker's last claim was taken.
        self.takeovers: list[float] = []
        #: The workers that have been killed, and when. A database outage empties it.
        self.dead: dict[str, float] = {}
        #: When each of the other faults began.
        self.turns: list[tuple[float, str]] = []
        self.database_is_well = True
        ledger.is_late, ledger.poisoned = self.is_late, self.poisoned

    def is_late(self, port: int) -> bool:
        return any(time.monotonic() - it.thawed < 3 and it.has_socket(port) for it in self.deployment.workers)

    @contextlib.contextmanager
    def victim(self, *among: Member) -> Iterator[Member]:
        """One that no other fault is at work on."""
        while not (member := self.rng.choice(among or self.deployment.workers[1:])).busy.acquire(timeout=0.05):
            pass
        try:
            yield member
        finally:
            member.busy.release()

    def holders(self) -> set[str] | None:
        rows = self.server.query("SELECT DISTINCT holder FROM sync_points WHERE due_at IS NULL AND holder IS NOT NULL")
        return None if rows is None else {bytes(holder).hex() for (holder,) in rows}

    def watch_takeovers(self) -> None:
        """Call it often."""
        dead, holders = dict(self.dead), self.holders()
        for worker in dead.keys() - holders if holders is not None else []:
            if self.dead.pop(worker, None):
                self.took(dead[worker])

    def took(self, killed: float) -> None:
        """Notes a takeover, and if it was late tells what else was going on."""
        self.takeovers.append(wait := time.monotonic() - killed)
        if wait > TAKEOVER:
            faults = ", ".join(f"{name} at {time - killed:+.0f} s" for time, name in self.turns if time > killed - 30)
            print(f"  a takeover after {wait:.1f} s, beside: {faults}", flush=True)

    def kill(self, *among: Member) -> None:
        with self.victim(*among) as worker:
            when = time.monotonic()
            self.deployment.end(worker, signal.SIGKILL)
            self.counts["worker kills"] += 1
            if self.database_is_well and worker.id in (self.holders() or ()):
                self.dead[worker.id] = when
            self.deployment.start(worker)

    def terminate(self) -> None:
        with self.victim() as worker:
            code = self.deployment.end(worker, signal.SIGTERM)
            if code or self.has_row(worker):
                self.wrong.append(f"after SIGTERM {worker.name} exits with {code}, or its work waits for its lease")
            self.counts["SIGTERMs"] += 1
            self.deployment.start(worker)

    def has_row(self, worker: Member) -> bool:
        return worker.id in {bytes(row[0]).hex() for row in self.server.query("SELECT id FROM workers") or []}

    def kill_engine(self) -> None:
        with self.victim(*self.deployment.engines) as engine:
            self.deployment.end(engine, signal.SIGKILL)
            self.counts["engine kills"] += 1
            self.deployment.start(engine)

    def thaw(self, worker: Member) -> None:
        time.sleep(PAST_THE_LEASE)
        worker.thawed = time.monotonic()
        worker.signal(signal.SIGCONT)

    def freeze(self) -> None:
        with self.victim() as worker:
            worker.signal(signal.SIGSTOP)
            self.counts["SIGSTOPs"] += 1
            self.thaw(worker)

    def freeze_in_transaction(self) -> None:
        with self.victim(self.deployment.workers[0]) as worker:
            frozen = threading.Event()

            def stop() -> None:
                worker.signal(signal.SIGSTOP)
                frozen.set()

            def is_caught() -> bool:
                worker.signal(signal.SIGCONT)
                frozen.clear()
                self.to_database.in_transaction = stop
                until("a transaction", frozen.is_set)
                time.sleep(0.5)
                return self.server.query(self.server.idle_transactions) not in (None, [(0,)])

            until("a worker to be stopped in a transaction", is_caught)
            self.counts["SIGSTOPs in a transaction"] += 1
            self.thaw(worker)

    def cut(self, relay: Relay, what: str) -> None:
        with self.victim(self.deployment.workers[0]):
            relay.whole.clear()
            self.counts[what] += 1
            time.sleep(PAST_THE_LEASE)
            relay.whole.set()

    def cut_from_database(self) -> None:
        self.cut(self.to_database, "cuts from the database")

    def cut_from_peers(self) -> None:
        self.cut(self.from_peers, "cuts from peers")

    @contextlib.contextmanager
    def outage(self, what: str) -> Iterator[None]:
        """A takeover needs the database, so one that is still in time is not followed further."""
        self.database_is_well = False
        for killed in list(self.dead.values()):
            if time.monotonic() - killed > TAKEOVER:
                self.took(killed)
        self.dead.clear()
        yield
        self.server.start()
        self.counts[what] += 1
        self.database_is_well = True

    def crash_database(self) -> None:
        with self.outage("database crashes"):
            self.server.crash()
            time.sleep(self.rng.uniform(1, PAST_THE_LEASE))

    def fill_disk(self) -> None:
        ballast, log = self.server.data.parent / "ballast", self.server.home / "log"
        with self.outage("full disks"):
            seen = log.stat().st_size
            with ballast.open("wb", buffering=0) as file:

                def refuses_writes() -> bool:
                    room = os.statvfs(ballast)
                    with contextlib.suppress(OSError):
                        os.posix_fallocate(file.fileno(), ballast.stat().st_size, room.f_bavail * room.f_frsize)
                    return any(words in log.read_bytes()[seen:] for words in [b"No space left", b"is full", b"error 28"])

                until("the database to need room", refuses_writes, 300)
                time.sleep(PAST_THE_LEASE)
            ballast.unlink()

    def poisoned(self, port: int) -> None:
        for worker in self.deployment.workers:
            if worker.has_socket(port):
                self.counts["kills by a poison task"] += 1
                self.kill(worker)

    def poison(self) -> None:
        """A task that kills whoever takes it must fail its own stack, and no other."""
        client = Client([engine.port for engine in self.deployment.engines])
        client.call("POST", "/stacks", {"stack_name": POISON, "template": template({"it": network(POISON, POISON, 0, [])})})

        def shown() -> dict[str, str]:
            time.sleep(1)
            stack: dict[str, str] = client.call("GET", f"/stacks?name={POISON}")[1]["stacks"][0]
            return stack

        until("the poisoned stack to settle", lambda: shown()["stack_status"] != "CREATE_IN_PROGRESS", 900)
        stack = shown()
        if "WorkerLost" not in stack["stack_status_reason"]:
            self.wrong.append(f"the poisoned stack ends with: {stack['stack_status_reason']}")
        client.call("DELETE", f"/stacks/{POISON}/{stack['id']}")
        until("its delete", lambda: not client.call("GET", f"/stacks?name={POISON}")[1]["stacks"], 300)
