"""A sandbox with a login of its own to a PostgreSQL server."""

from __future__ import annotations

import os
import shlex
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path
from urllib.parse import urlsplit

from beside_tofu import BesideTofu
from sandbox import SECRET, Json, attr, resource

#: The parameters of a nested template that takes a configuration, and a resource that gives it one.
CONFIGURATION = {"pg": {"type": "string", "hidden": True}}
INNER: Json = {"type": "inner.yaml", "properties": {"pg": {"get_resource": "pg"}}}


def sql(statement: str, database: str = "", server: str = "") -> str:
    url = urlsplit(server or os.environ["SETTLE_TEST_POSTGRES"])
    return subprocess.run(["psql", "-Atc", statement, url._replace(path=database or url.path).geturl()], capture_output=True, text=True, check=True).stdout.strip()


class PostgreSQLSandbox(BesideTofu):
    def setUp(self) -> None:
        super().setUp()
        self.prefix = f"t{uuid.uuid4().hex[:8]}"
        sql(f"CREATE ROLE {self.prefix} SUPERUSER LOGIN PASSWORD '{SECRET}'")
        url = urlsplit(os.environ["SETTLE_TEST_POSTGRES"])
        self.server = resource("Provider::postgresql", host=url.hostname, port=url.port, username=self.prefix, password=SECRET, sslmode="disable")

    def second_server(self) -> str:
        """Starts one that has the same login, and gives its URL."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        state = self.enterContext(tempfile.TemporaryDirectory())
        os.chmod(state, 0o755)
        variables = os.environ | {"SETTLE_TEST_STATE": f"{state}/databases", "SETTLE_TEST_POSTGRES_PORT": str(port)}

        def databases(*words: str) -> str:
            return subprocess.run([Path(__file__).parents[1] / "servers/databases", *words], env=variables, stdout=subprocess.PIPE, text=True, check=True).stdout

        self.addCleanup(databases, "down")
        databases("up", "postgres")
        url = dict(it.split("=", 1) for it in shlex.split(databases("env")) if "=" in it)["SETTLE_TEST_POSTGRES"]
        sql(f"CREATE ROLE {self.prefix} SUPERUSER LOGIN PASSWORD '{SECRET}'", server=url)
        return url

    def named(self, kind: str, name: str, **properties: Json) -> Json:
        return resource(f"postgresql_{kind}", provider={"get_resource": "pg"}, name=f"{self.prefix}_{name}", **properties)

    def databases(self) -> dict[str, str]:
        rows = sql(f"SELECT datname, oid FROM pg_database WHERE datname LIKE '{self.prefix}%'").splitlines()
        return dict(row.removeprefix(f"{self.prefix}_").split("|") for row in rows)

    def shop(self, encoding: str, tables: list[str], **keys: Json) -> Json:
        within = {"provider": {"get_resource": "pg"}, "database": attr("shop", "name")}
        return {
            "pg": self.server,
            "user": self.named("role", "user"),
            "shop": self.named("database", "shop", encoding=encoding, lc_collate="C", lc_ctype="C"),
            "schema": resource("postgresql_schema", name="s", drop_cascade=True, **within) | keys,
            "usage": resource("postgresql_grant", role=attr("user", "name"), schema=attr("schema", "name"), object_type="schema", privileges=["USAGE"], **within),
        } | ({"select": resource("postgresql_grant", role=attr("user", "name"), schema=attr("schema", "name"), object_type="table", objects=tables, privileges=["SELECT"], **within)} if tables else {})

    def schema(self, name: str = "s", provider: str = "pg", **keys: Json) -> Json:
        return resource("postgresql_schema", provider={"get_resource": provider}, name=name, database=f"{self.prefix}_shop", drop_cascade=True) | keys

    def schemas(self) -> list[str]:
        return sql("SELECT nspname FROM pg_namespace WHERE nspname !~ '^pg_|^information|^public' ORDER BY 1", f"{self.prefix}_shop").split()

    def second_name(self) -> str:
        """A name for the server's host other than localhost."""
        lines = [it.split("#")[0].split() for it in Path("/etc/hosts").read_text().splitlines()]
        names = [name for words in lines if words[:1] == ["127.0.0.1"] for name in words[1:] if name != "localhost"]
        if not names:
            self.skipTest("/etc/hosts gives 127.0.0.1 no second name")
        return names[0]

    def written(self, **properties: Json) -> Json:
        return self.server | {"properties": self.server["properties"] | properties}
