"""PostgreSQL behind PgBouncer, which lends each transaction whichever session is free."""

from __future__ import annotations

import subprocess
from pathlib import Path

from common import free_port
from databases import PASSWORD, Postgres

#: Far fewer than the deployment's connections, so that sessions do change hands.
SESSIONS = 24


class PooledPostgres(Postgres):
    """Settle reaches it through the pooler. The suite's own queries go straight to it."""

    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self.entrance = free_port()
        self.pooler: subprocess.Popen[bytes] | None = None

    def initialise(self) -> None:
        super().initialise()
        (self.home / "users").write_text(f'"settle" "{PASSWORD}"\n')
        (self.home / "pgbouncer.ini").write_text(f"""\
[databases]
* = host=127.0.0.1 port={self.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {self.entrance}
unix_socket_dir =
auth_type = md5
auth_file = {self.home / "users"}
pool_mode = transaction
default_pool_size = {SESSIONS}
max_client_conn = 1000
server_login_retry = 1
log_connections = 0
log_disconnections = 0
""")

    def spawn(self) -> subprocess.Popen[bytes]:
        self.pooler = self.pooler or self.run("/usr/sbin/pgbouncer", self.home / "pgbouncer.ini")
        return super().spawn()

    def close(self) -> None:
        super().close()
        if self.pooler:
            self.pooler.kill()
            self.pooler.wait()
