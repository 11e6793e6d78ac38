"""Private database servers that can be crashed, filled and clustered."""

from __future__ import annotations

import contextlib
import os
import secrets
import shutil
import signal
import subprocess
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pg8000.dbapi
import pymysql
from common import free_port, until

PASSWORD = secrets.token_hex(8)
LOST = (OSError, pg8000.dbapi.Error, pymysql.Error)


class Server(ABC):
    """One server process, with its data in `home`."""

    name: str
    scheme: str
    options: str
    #: Whom it runs as in place of root.
    account: str
    #: Counts the transactions that are open and doing nothing.
    idle_transactions: str

    def __init__(self, home: Path) -> None:
        self.home, self.data, self.port = home, home / "disk" / "data", free_port()
        #: The port at which Settle reaches it.
        self.entrance = self.port
        self.data.parent.mkdir(parents=True, exist_ok=True)
        self.process: subprocess.Popen[bytes] | None = None
        self.connection: Any = None
        self.turn = threading.Lock()

    @abstractmethod
    def initialise(self) -> None: ...

    @abstractmethod
    def spawn(self) -> subprocess.Popen[bytes]: ...

    @abstractmethod
    def connect(self) -> Any: ...

    def url(self, *ports: int) -> str:
        hosts = ",".join(f"127.0.0.1:{port}" for port in ports or [self.entrance])
        return f"{self.scheme}://settle:{PASSWORD}@{hosts}/{self.options}"

    def query(self, sql: str) -> list[tuple[Any, ...]] | None:
        """The rows, or None if the server does not answer."""
        with self.turn:
            try:
                self.connection = self.connection or self.connect()
                cursor = self.connection.cursor()
                cursor.execute(sql)
                return [tuple(row) for row in cursor.fetchall()] if cursor.description else []
            except LOST:
                self.connection = None
                return None

    def start(self) -> None:
        """Starts it, unless it is running, and waits until it answers."""

        def answers() -> bool:
            if self.process is None or self.process.poll() is not None:
                self.process = self.spawn()
            return self.query("SELECT 1") is not None

        until(f"{self.name} to start; see {self.home}", answers)

    def crash(self) -> None:
        if self.process is None:
            return
        # PostgreSQL's backends have groups of their own. They are stopped first, so that none is missed.
        with contextlib.suppress(OSError):
            self.process.send_signal(signal.SIGSTOP)
            children = Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text()
            for child in children.split():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(int(child), signal.SIGKILL)
        self.process.kill()
        self.process.wait()
        self.process = None

    def close(self) -> None:
        """Ends it, and whatever was started for it."""
        self.crash()

    def run(self, *command: str | Path) -> subprocess.Popen[bytes]:
        user = self.account if os.geteuid() == 0 else None
        if user:
            shutil.chown(self.data.parent, user)
        with (self.home / "log").open("ab") as log:
            return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd="/", user=user, start_new_session=True)

    def finish(self, *command: str | Path) -> None:
        if self.run(*command).wait():
            raise RuntimeError(f"{command[0]} failed; see {self.home}")


class Postgres(Server):
    name, scheme, account, options = "PostgreSQL", "postgres", "postgres", "postgres?sslmode=disable"
    idle_transactions = "SELECT COUNT(*) FROM pg_stat_activity WHERE state = 'idle in transaction'"

    @staticmethod
    def program(name: str) -> Path:
        return max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda path: float(path.parts[-3]))

    def initialise(self) -> None:
        (self.home / "password").write_text(PASSWORD)
        login = "--username=settle", f"--pwfile={self.home / 'password'}", "--auth=md5"
        self.finish(self.program("initdb"), "-D", self.data, *login, "--encoding=UTF8", "--locale=C", "--no-sync")

    def follow(self, primary: Postgres) -> None:
        """Sets it up as the synchronous standby of a server that is running."""
        source = f"host=127.0.0.1 port={primary.port} user=settle password={PASSWORD}"
        self.finish(self.program("pg_basebackup"), "-d", source, "-D", self.data, "-R", "-c", "fast")
        self.start()
        primary.query("ALTER SYSTEM SET synchronous_standby_names = '*'")
        primary.query("SELECT pg_reload_conf()")
        until("the standby to be synchronous", lambda: primary.query("SELECT sync_state FROM pg_stat_replication") == [("sync",)])

    def spawn(self) -> subprocess.Popen[bytes]:
        settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "max_connections=400", "max_wal_size=256MB"]
        options = [word for setting in settings for word in ("-c", setting)]
        return self.run(self.program("postgres"), "-D", self.data, "-p", str(self.port), *options)

    def connect(self) -> Any:
        connection = pg8000.dbapi.connect("settle", "127.0.0.1", "postgres", self.port, PASSWORD, timeout=10)
        connection.autocommit = True
        return connection


class MariaDb(Server):
    name, scheme, account, options = "MariaDB", "mysql", "mysql", "settle"
    idle_transactions = "SELECT COUNT(*) FROM information_schema.innodb_trx WHERE trx_query IS NULL"

    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self.extra: list[str] = []

    def basics(self) -> list[str]:
        return ["--no-defaults", f"--datadir={self.data}", "--skip-name-resolve", "--innodb-log-file-size=32M"]

    def initialise(self) -> None:
        script = self.home / "users.sql"
        script.write_text(
            "FLUSH PRIVILEGES; CREATE DATABASE settle;\n"
            f"CREATE USER settle@'127.0.0.1' IDENTIFIED BY '{PASSWORD}'; GRANT ALL ON *.* TO settle@'127.0.0.1';\n".replace("; ", ";\n")
        )
        self.finish("mariadb-install-db", *self.basics(), "--skip-test-db", f"--extra-file={script}")

    def spawn(self) -> subprocess.Popen[bytes]:
        place = "--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={self.data.parent / 'socket'}"
        return self.run("/usr/sbin/mariadbd", *self.basics(), *place, "--max-connections=400", *self.extra)

    def connect(self) -> Any:
        login = {"user": "settle", "password": PASSWORD, "database": "settle"}
        return pymysql.connect(host="127.0.0.1", port=self.port, **login, autocommit=True, read_timeout=10)


def start_galera(nodes: list[MariaDb]) -> None:
    """Makes a cluster of servers that have never run."""
    ports = [[free_port() for _ in range(3)] for _ in nodes]
    members = ",".join(f"127.0.0.1:{group}" for group, _, _ in ports)
    for node, (group, catch_up, transfer) in zip(nodes, ports, strict=True):
        provider = f"gmcast.listen_addr=tcp://127.0.0.1:{group};ist.recv_addr=127.0.0.1:{catch_up};gcache.size=32M"
        node.extra = [
            "--wsrep-on=ON",
            "--wsrep-provider=/usr/lib/galera/libgalera_smm.so",
            f"--wsrep-provider-options={provider}",
            f"--wsrep-cluster-address=gcomm://{members}",
            f"--wsrep-node-address=127.0.0.1:{group}",
            f"--wsrep-sst-receive-address=127.0.0.1:{transfer}",
            "--binlog-format=ROW",
            "--innodb-autoinc-lock-mode=2",
        ]
    nodes[0].extra.append("--wsrep-new-cluster")
    for node in nodes:
        node.initialise()
        node.start()
    state = "SHOW STATUS WHERE Variable_name IN ('wsrep_cluster_size', 'wsrep_local_state_comment')"
    synced = {("wsrep_cluster_size", str(len(nodes))), ("wsrep_local_state_comment", "Synced")}
    until("the cluster to form", lambda: all(set(node.query(state) or []) == synced for node in nodes))


@contextlib.contextmanager
def small_disk(server: Server) -> Iterator[None]:
    """Gives a server a file system of its own, which can be filled. It needs root."""
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1g,mode=755", "settle-chaos", server.data.parent], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", server.data.parent], check=True)
