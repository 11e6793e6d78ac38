"""Expectations, and waiting for them to hold."""

from __future__ import annotations

import json
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from email.message import Message
from typing import TypeVar
from urllib.parse import urlsplit

from heatapi import Api, Json, Refused

T = TypeVar("T")
WAIT_LIMIT = 400  # Seconds for one operation: Heat needs minutes on a small, busy machine.


class Wrong(Exception):
    """The service or the cloud is not as a user would expect."""


def expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise Wrong(otherwise)


def same(what: str, have: object, want: object) -> None:
    expect(have == want, f"{what} is {have!r:.300}, not {want!r:.300}")


def until(what: str, check: Callable[[], T | None], seconds: float = WAIT_LIMIT) -> T:
    deadline, pause = time.monotonic() + seconds, 0.05
    while not (result := check()):
        expect(time.monotonic() < deadline, f"waited {seconds:.0f} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 2)
    return result


def status_of(api: Api, method: str, path: str, body: Json = None) -> int:
    """The error status of a request, or 0 if it was not refused."""
    try:
        api.call(method, path, body)
    except Refused as error:
        return error.status
    return 0


def fetch(method: str, url: str, body: Json = None, headers: dict[str, str] | None = None) -> tuple[Message, bytes]:
    """One request to a whole URL, which may come from the service and must be on this machine."""
    expect(urlsplit(url).hostname in ("127.0.0.1", "localhost"), f"not a loopback address: {url:.80}")
    data = None if body is None else json.dumps(body, ensure_ascii=False).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json", **(headers or {})}, method=method)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120) as reply:
            return reply.headers, reply.read()
    except urllib.error.HTTPError as error:
        raise Refused(error.code, error.read().decode(errors="replace")) from None
