"""Horizon on loopback, and a user who follows its links and fills in its forms."""

from __future__ import annotations

import functools
import json
import os
import threading
from typing import Any
from urllib.parse import urljoin

import mechanicalsoup
from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
from django.core.wsgi import get_wsgi_application
from scenario.cloud import Cloud
from scenario.expect import Wrong, expect, same

from .common import TEMPLATES

Page = Any
STACKS = "/project/stacks/"


@functools.cache
def horizon() -> str:
    """The address of a Horizon that lasts as long as this process."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "tool.horizon_settings"
    server = ThreadedWSGIServer(("127.0.0.1", 0), WSGIRequestHandler)
    server.set_app(get_wsgi_application())
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def words(part: Page) -> str:
    return " ".join(part.get_text(" ").split())


class User:
    """The project's user, logged in. Horizon turns most of the API's errors into alerts, so any alert is wrong."""

    def __init__(self, cloud: Cloud) -> None:
        self.browser = mechanicalsoup.StatefulBrowser()
        self.open(f"/auth/login/?next={STACKS}")
        self.submit("/auth/login/", {"username": cloud.login.token["user"]["name"], "password": os.environ["OS_PASSWORD"]})

    def open(self, address: str) -> Page:
        return self.checked(self.browser.open(urljoin(self.browser.url or horizon(), address)))

    def follow(self, text: str, query: str = "") -> Page:
        links = [link for link in self.browser.page.select("#content_body a[href]") if words(link) == text]
        expect(links, f"{self.browser.url} has no link {text!r}")
        return self.open(links[0]["href"] + query)

    def tab(self, address: str, name: str) -> Page:
        """One tab of a page of details."""
        return self.open(f"{address}?tab={name}").select_one(f"#{name}")

    def submit(self, action: str, fields: dict[str, Any], button: str | None = None, refused: bool = False) -> Page:
        """Sends the form whose action ends so. The fields that are not given stay as Horizon drew them."""
        try:
            form = self.browser.select_form(f'form[action$="{action}"]')
            for name, value in fields.items():
                form.set(name, value)
        except mechanicalsoup.LinkNotFoundError as error:
            raise Wrong(f"{self.browser.url} has no such form for {action}: {error}") from None
        if button:
            form.choose_submit(form.form.select_one(f'button[value="{button}"]'))
        return self.checked(self.browser.submit_selected(), refused)

    def choose_template(self, action: str, name: str, environment: str = "", refused: bool = False) -> Page:
        """The first step of a launch, a preview or a change of template."""
        files = json.dumps({"part.yaml": (TEMPLATES / "part.yaml").read_text()})
        fields = {"template_source": "raw", "template_data": (TEMPLATES / name).read_text(), "referenced_files": files}
        return self.submit(action, fields | {"environment_source": "raw", "environment_data": environment}, refused=refused)

    def give_parameters(self, action: str, name: str, refused: bool = False, **parameters: Any) -> Page:
        """The second step."""
        fields = {f"__param_{key}": value for key, value in parameters.items()}
        if action != "preview":
            fields["password"] = os.environ["OS_PASSWORD"]
        return self.submit(action, fields | {"stack_name": name}, refused=refused)

    def checked(self, reply: Any, refused: bool = False) -> Page:
        same(f"the status of {reply.url}", reply.status_code, 200)
        found = reply.soup.select(".alert-danger, .alert-warning, .has-error")
        alerts = [words(alert) for alert in found if not alert.find_parent("noscript")]
        expect(bool(alerts) == refused, f"{reply.url} has these alerts: {alerts}")
        return reply.soup
