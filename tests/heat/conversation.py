"""Sends named requests to one service, and keeps each answer with its shape."""

from __future__ import annotations

import http.client
import json
import uuid
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import urlsplit

from heatapi import Api, Json
from shapes import Shape, shape_of, steady


class Answer(NamedTuple):
    request: str
    text: str
    shape: Shape


class Conversation:
    """One topic's requests. Its stacks' names and tags begin with `run`, so the service may be shared."""

    def __init__(self, url: str) -> None:
        self.api = Api(url)
        self.run = "diff" + uuid.uuid4().hex[:8]
        self.answers: dict[str, Answer] = {}
        self.stacks: list[str] = []

    def ask(
        self,
        name: str,
        method: str,
        path: str,
        body: Json = None,
        exact: Callable[[Json], Json] | None = None,
        keep: Callable[[Json], bool] | None = None,
    ) -> Json:
        """Send a request, and follow no redirect.

        `path` starts at the project, or with `//` at the server. A `body` of bytes goes as it is.
        `exact` picks a part of a good answer that has to agree in value and order, not only in shape.
        `keep` picks the items that count, of a list that other users of the service add to.
        """
        url = urlsplit(self.api.url)
        target = path[1:] if path.startswith("//") else url.path + path
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        connection = http.client.HTTPConnection(url.netloc, timeout=120)
        try:
            connection.request(method, target, data, self.api.headers)
            reply = connection.getresponse()
            text = reply.read().decode(errors="replace")
        finally:
            connection.close()

        shape, value = {"status": str(reply.status)}, None
        if location := reply.getheader("Location"):
            shape["location"] = steady(location)
        # No client reads the body of a redirect, or of a bare acknowledgement.
        if text and reply.status not in (202, 302):
            if "application/json" in reply.getheader("Content-Type", ""):
                value = json.loads(text)
                if keep and reply.status == 200:
                    value = {key: list(filter(keep, items)) for key, items in value.items()}
                shape |= shape_of(value) if value is not None else {}
            else:
                shape["."] = "text"
        if exact and reply.status == 200:
            try:
                shape["exact"] = steady(json.dumps(exact(value), sort_keys=True))
            except (LookupError, TypeError):
                shape["exact"] = "missing"
        if name in self.answers:
            raise ValueError(f"two requests are named {name!r}")
        self.answers[name] = Answer(f"{method} {target} {(data or b'')[:300].decode(errors='replace')}", text, shape)
        return value

    def create(self, name: str, wait: bool = True, **body: Json) -> str:
        """Create a stack that `close` deletes, and return its path."""
        made = self.ask(f"create {name}", "POST", "/stacks", {"stack_name": f"{self.run}-{name}", **body})
        if "stack" not in (made or {}):
            raise ValueError(f"cannot create {name}: {self.answers[f'create {name}'].text}")
        path = f"/stacks/{self.run}-{name}/{made['stack']['id']}"
        self.stacks.append(path)
        if wait:
            self.api.settle(path)
        return path

    def close(self) -> None:
        for path in self.stacks:
            if self.api.call("GET", path + "?resolve_outputs=false")["stack"]["stack_status"] != "DELETE_COMPLETE":
                self.api.delete(path)
