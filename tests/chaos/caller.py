"""A client of Heat's API that goes on with another engine when one fails it."""

from __future__ import annotations

import http.client
import json
import random
import time

from common import Json


class Client:
    def __init__(self, ports: list[int], project: str = "chaos") -> None:
        self.ports, self.prefix = ports, f"/v1/{project}"
        self.connection: http.client.HTTPConnection | None = None
        #: Whether an earlier try of the last call may have taken effect.
        self.repeated = False

    def call(self, method: str, path: str, body: Json = None) -> tuple[int, Json]:
        """Tries until the service gives an answer that is not 503."""
        self.repeated, deadline = False, time.monotonic() + 300
        while time.monotonic() < deadline:
            self.connection = self.connection or http.client.HTTPConnection("127.0.0.1", random.choice(self.ports), timeout=60)
            try:
                text = None if body is None else json.dumps(body).encode()
                self.connection.request(method, self.prefix + path, text, {"Content-Type": "application/json"})
                reply = self.connection.getresponse()
                answer = reply.read()
                if reply.status != 503:
                    return reply.status, json.loads(answer) if answer.startswith(b"{") else None
            except (OSError, http.client.HTTPException):
                pass
            self.connection.close()
            self.connection, self.repeated = None, True
            time.sleep(0.3)
        raise TimeoutError(f"no answer to {method} {path}")
