"""A `settle serve`, and just enough of OpenStack on loopback for it to create servers."""

from __future__ import annotations

import base64
import json
import os
import re
import subprocess
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

IMAGE = "11111111-1111-1111-1111-111111111111"
FLAVOR = "22222222-2222-2222-2222-222222222222"
#: The most that Nova takes, in base64.
MAX_USER_DATA = 65535


class OpenStack(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        #: What each create has asked for, by the server's id.
        self.servers: dict[str, dict[str, Any]] = {}
        #: The calls that it has no answer for, such as a rebuild or a delete.
        self.refused: list[str] = []

    def answer(self, method: str, path: str, body: dict[str, Any]) -> tuple[int, object]:
        match method, path.strip("/").split("/"):
            case "POST", ["v3", "auth", "tokens"]:
                return 201, {"token": self.token()}
            case "GET", ["image", "v2", "images", _]:
                return 200, {"id": IMAGE, "status": "active"}
            case "GET", ["compute", "v2.1", "flavors", _]:
                return 200, {"flavor": {"id": FLAVOR}}
            case "POST", ["compute", "v2.1", "servers"] if len(body["server"].get("user_data", "")) <= MAX_USER_DATA:
                made = str(uuid.uuid4())
                self.servers[made] = body["server"]
                return 202, {"server": {"id": made}}
            case "GET", ["compute", "v2.1", "servers", made] if made in self.servers:
                shown = {"id": made, "status": "ACTIVE", "image": {"id": IMAGE}, "flavor": {"id": FLAVOR}}
                return 200, {"server": self.servers[made] | shown}
        self.refused.append(f"{method} {path}")
        return 400, {"message": f"the mock has no answer for {method} {path}"}

    def token(self) -> object:
        paths = {"compute": "compute/v2.1", "image": "image"}
        return {
            "issued_at": "2001-01-01T00:00:00.000000Z",
            "expires_at": "2001-01-02T00:00:00.000000Z",
            "user": {"id": "demo", "name": "demo"},
            "project": {"id": "demo"},
            "catalog": [{"type": kind, "endpoints": [{"interface": "public", "url": f"{self.url}/{path}"}]} for kind, path in paths.items()],
        }


class Handler(BaseHTTPRequestHandler):
    server: OpenStack

    def answer(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, reply = self.server.answer(self.command, self.path.partition("?")[0], json.loads(body or "{}"))
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("X-Subject-Token", "token")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_PUT = do_DELETE = answer

    def log_message(self, *_: object) -> None:
        pass


class Failed(Exception):
    """An operation has failed, with this output."""


@dataclass
class Settle:
    url: str
    folder: Path
    openstack: OpenStack

    def run(self, *words: str) -> str:
        command = [os.path.abspath(os.environ["SETTLE"]), *words, "--server", self.url]
        ran = subprocess.run(command, cwd=self.folder, env={"HOME": str(self.folder)}, capture_output=True, text=True, timeout=300, check=False)
        if ran.returncode:
            raise Failed(ran.stdout + ran.stderr)
        return ran.stdout

    def up(self, stack: str, properties: dict[str, object], others: str = "", metadata: object = None) -> bytes:
        """Makes a stack of a server and `others`, in YAML, and returns the user data that Nova has."""
        server = {"type": "OS::Nova::Server", "properties": {"image": IMAGE, "flavor": FLAVOR, **properties}, "metadata": metadata or {}}
        template = [
            "heat_template_version: 2021-04-16",
            "outputs: {id: {value: {get_resource: server}}}",
            "resources:",
            f"  server: {json.dumps(server, ensure_ascii=False)}",
            others,
        ]
        (self.folder / f"{stack}.yaml").write_text("\n".join(template), encoding="utf-8")
        self.run("up", f"{stack}.yaml", "--yes")
        return base64.b64decode(self.openstack.servers[self.run("outputs", stack, "id").strip()].get("user_data", ""))


@contextmanager
def serve() -> Iterator[Settle]:
    with tempfile.TemporaryDirectory() as home, OpenStack() as openstack:
        threading.Thread(target=openstack.serve_forever, daemon=True).start()
        # Nothing of the caller's own cloud, database or proxy takes part.
        login = {"OS_AUTH_URL": f"{openstack.url}/v3", "OS_USER_ID": "demo", "OS_PASSWORD": "password", "OS_PROJECT_ID": "demo"}
        command = [os.path.abspath(os.environ["SETTLE"]), "serve", "--listen", "127.0.0.1:0"]
        log = Path(home, "serve.log")
        with log.open("w") as output, subprocess.Popen(command, cwd=home, env={"HOME": home, **login}, stdout=output, stderr=output) as server:
            try:
                deadline = time.monotonic() + 60
                while not (listening := re.search(r"^listening on (http://\S+)\s", log.read_text(), re.MULTILINE)):
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise Failed(f"settle serve did not start:\n{log.read_text()}")
                    time.sleep(0.1)
                yield Settle(listening[1], Path(home), openstack)
            finally:
                server.kill()
                openstack.shutdown()
