"""The outside world: enough of Keystone and Neutron for networks, kept where no fault can reach it.

A network's `value_specs` say whose it is and which others it uses, so each call can be judged.
"""

from __future__ import annotations

import json
import random
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from common import Json, background

#: Whoever tries to make a network with this label is handed to `Ledger.poisoned`.
POISON = "poison"


class Ledger(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.turn = threading.Lock()
        self.networks: dict[str, Json] = {}
        self.counts: Counter[str] = Counter()
        self.duplicated: list[str] = []
        self.out_of_order: list[str] = []
        #: Whether the caller at this port has just woken from a SIGSTOP. Such a call was begun
        #: under a claim that is gone, and no database can fence it.
        self.is_late: Callable[[int], bool] = lambda _: False
        self.poisoned: Callable[[int], None] = lambda _: None
        #: The seconds between a call's effect and its answer, in which a kill leaves an effect that
        #: nobody has heard of.
        self.delay: Callable[[str], float] = lambda _: random.uniform(0, 0.1)
        background(self.serve_forever)

    def handle_error(self, request: object, client_address: object) -> None:
        """Callers are killed in mid-call."""

    def variables(self) -> dict[str, str]:
        return {"OS_AUTH_URL": f"{self.url}/v3", "OS_USERNAME": "u", "OS_PASSWORD": "not-checked", "OS_PROJECT_NAME": "p"}

    def login(self) -> Json:
        endpoint = {"interface": "public", "region": "One", "url": self.url}
        named = {"id": "1", "name": "one", "domain": {"id": "default", "name": "Default"}}
        times = {"issued_at": "2000-01-01T00:00:00.000000Z", "expires_at": "2000-01-02T00:00:00.000000Z"}
        catalog = [{"type": "network", "endpoints": [endpoint]}]
        return {"token": {"user": named, "project": named, "roles": [{"id": "1", "name": "member"}], "catalog": catalog, **times}}

    def owned(self, owner: str) -> list[Json]:
        with self.turn:
            return [dict(it) for it in self.networks.values() if it["owner"] == owner]

    def call(self, method: str, name: str, query: dict[str, str], given: Json, late: bool) -> tuple[int, Json]:
        self.counts["calls"] += 1
        self.counts["late calls"] += late and method != "GET"
        if method == "GET" and not name:
            query.pop("fields", None)
            return 200, {"networks": [it for it in self.networks.values() if all(it.get(key) == query[key] for key in query)]}
        if method == "POST":
            name = str(uuid.uuid4())
            duplicates = [it for it in self.networks.values() if it["description"] == given["description"]]
            if not late and not all(it["made_late"] for it in duplicates):
                self.duplicated.append(f"{given['owner']}: {given['label']} is made twice")
            self.networks[name] = {"id": name, "status": "ACTIVE", "created_at": f"{time.time():020.6f}", "made_late": late}
        network = self.networks.get(name)
        if network is None:
            return 404, {"NeutronError": {"type": "NetworkNotFound", "message": "There is no such network."}}
        if method == "DELETE":
            del self.networks[name]
            for user in self.networks.values():
                if name in user["uses"] and not user["late"]:
                    self.out_of_order.append(f"{user['owner']}: {network['label']} is deleted while {user['label']} uses it")
            return 204, None
        if method != "GET":
            network.update(given, late=late)
            if not late and any(used not in self.networks for used in given.get("uses", [])):
                self.out_of_order.append(f"{network['owner']}: {network['label']} uses what is not there")
        return 201 if method == "POST" else 200, {"network": network}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1
    server: Ledger

    def answer(self) -> None:
        ledger, url, port = self.server, urlsplit(self.path), self.client_address[1]
        given = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}").get("network", {})
        if given.get("label") == POISON:
            ledger.poisoned(port)
            self.close_connection = True
            return
        status, body = 201, json.dumps(ledger.login())
        if not url.path.startswith("/v3"):
            late = ledger.is_late(port)
            with ledger.turn:
                name = url.path.removeprefix("/v2.0/networks").strip("/")
                status, reply = ledger.call(self.command, name, dict(parse_qsl(url.query)), given, late)
                body = json.dumps(reply) if reply else ""
            time.sleep(ledger.delay(self.command))
        self.send_response(status)
        self.send_header("X-Subject-Token", "token")
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    do_GET = do_POST = do_PUT = do_DELETE = answer

    def log_message(self, format: str, *args: object) -> None:
        pass
