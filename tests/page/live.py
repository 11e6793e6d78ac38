"""`settle ui` in a browser that is driven as a person would: by keys, while the stacks change."""

from __future__ import annotations

import base64
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import unittest
import urllib.error
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

from page import EXAMPLE, PICTURES, QUIET, fleet

ENTER, TAB, RIGHT = "\ue007", "\ue004", "\ue014"
SECRET = "correct-horse-battery"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def call(url: str, body: object = None, method: str | None = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    with DIRECT.open(urllib.request.Request(url, data, method=method), timeout=300) as answer:
        return json.load(answer)


class Live(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.url = self.first_match(self.start(os.environ["SETTLE"], "ui"), r"http://\S+")
        port = self.first_match(self.start("chromedriver", "--port=0"), r"(?<=successfully on port )\d+")
        options = ["--headless", "--disable-gpu", *QUIET.split(), f"--user-data-dir={self.folder / 'profile'}", "--window-size=1280,860"]
        wanted = {"goog:chromeOptions": {"args": options + ["--no-sandbox"] * (os.geteuid() == 0)}, "goog:loggingPrefs": {"browser": "ALL"}}
        session = call(f"http://127.0.0.1:{port}/session", {"capabilities": {"alwaysMatch": wanted}})["value"]["sessionId"]
        self.driver = f"http://127.0.0.1:{port}/session/{session}"
        self.addCleanup(call, self.driver, method="DELETE")
        call(f"{self.driver}/url", {"url": self.url})

    def tearDown(self) -> None:
        self.assertEqual(call(f"{self.driver}/se/log", {"type": "browser"})["value"], [])
        loaded = self.evaluate("performance.getEntriesByType('resource').map((it) => it.name)")
        self.assertEqual([url for url in loaded if not url.startswith(self.url)], [])

    def start(self, *words: str | Path) -> subprocess.Popen[str]:
        variables = {"HOME": str(self.folder), "PATH": os.environ["PATH"]}
        process = subprocess.Popen(words, cwd=self.folder, env=variables, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        self.enterContext(process)
        self.addCleanup(process.terminate)
        return process

    def first_match(self, process: subprocess.Popen[str], pattern: str) -> str:
        return next(found[0] for line in process.stdout or () if (found := re.search(pattern, line)))

    def settle(self, *words: str | Path, code: int = 0) -> None:
        process = self.start(os.environ["SETTLE"], *words)
        process.communicate()
        self.assertEqual(process.returncode, code, words)

    def write(self, name: str, resources: object, **sections: object) -> None:
        (self.folder / name).write_text(json.dumps({"heat_template_version": "2021-04-16", "resources": resources, **sections}))

    def evaluate(self, expression: str) -> Any:
        return call(f"{self.driver}/execute/sync", {"script": f"return {expression}", "args": []})["value"]

    def texts(self, selector: str) -> list[str]:
        return list(self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map((it) => it.textContent)"))

    def sees(self, selector: str, wanted: list[str] | Callable[[list[str]], bool]) -> None:
        holds = wanted if callable(wanted) else wanted.__eq__
        end = time.monotonic() + 120
        while not holds(found := self.texts(selector)):
            self.assertLess(time.monotonic(), end, f"{selector}: {found[:20]}")
            time.sleep(0.1)

    def press(self, keys: str) -> None:
        for key in keys:
            actions = [{"type": kind, "value": key} for kind in ("keyDown", "keyUp")]
            call(f"{self.driver}/actions", {"actions": [{"type": "key", "id": "keys", "actions": actions}]})

    def tab_to(self, text: str) -> None:
        for _ in range(30):
            if self.evaluate("document.activeElement.closest('#graph') && document.activeElement.textContent") == text:
                return
            self.press(TAB)
        self.fail(f"the tab key does not reach {text}")

    def picture(self, name: str) -> None:
        for folder in PICTURES:
            (folder / f"{name}.png").write_bytes(base64.b64decode(call(f"{self.driver}/screenshot")["value"]))

    def test_a_stack_appears_changes_colour_and_gets_a_history(self) -> None:
        self.sees("#view", lambda it: "no stack yet" in it[0])
        (self.folder / "gate.yaml").write_text("resource_registry: {resources: {web: {hooks: pre-create, '1': {hooks: pre-create}}}}")
        running = self.start(os.environ["SETTLE"], "up", EXAMPLE, "-e", "gate.yaml")
        self.sees("#stacks b", ["hello"])
        self.press("j")
        self.sees("#graph .complete b", ["password", "database"])
        self.press("2")
        self.sees("#view h2", lambda it: any("pre-create" in text for text in it))
        self.press("1")
        self.sees("#graph .idle b", ["web"])
        self.settle("signal", "hello", "web", "--clear-hook", "pre-create")
        self.sees("#graph .running b", ["web"])
        self.sees("#trouble a", ["web/1"])
        self.picture("live-running")
        self.settle("signal", "hello", "web/1", "--clear-hook", "pre-create")
        self.sees("#graph .complete b", ["password", "database", "web"])
        self.assertEqual(running.wait(), 0)
        self.sees("#critical .row a", lambda it: "web" in it)
        self.picture("live-small")
        self.settle("up", EXAMPLE, "-p", "servers=4")
        self.press("4")
        self.sees("#view pre", lambda it: len(it) == 2 and it[0].startswith('parameters.servers: (not set) -> "4"\n'))
        self.picture("live-history")

    def test_a_failed_stack_shows_its_cause_as_text_and_no_secret(self) -> None:
        name = "<img src=x onerror=alert(1)>\"'&amp;%41"
        secret = {"type": "OS::Heat::TestResource", "properties": {"value": {"get_param": "word"}}}
        never = {"type": "OS::Heat::TestResource", "depends_on": "first", "properties": {"fail": True}}
        self.write("inner.yaml", {"first": secret, "second": never}, parameters={"word": {"type": "string"}})
        holder = {"type": "inner.yaml", "properties": {"word": {"get_param": "word"}}}
        self.write("odd.yaml", {name: holder}, parameters={"word": {"type": "string", "hidden": True}}, outputs={"o": {"value": {"get_param": "word"}}})
        for nth in "12":
            self.settle("up", "odd.yaml", "-p", f"word={SECRET}{nth}", code=1)
        self.sees("#stacks b", ["odd"])
        self.press("/od" + ENTER)
        self.sees("#trouble a", [f"{name}/second"])
        self.tab_to(self.texts("#graph a")[0])
        self.press(ENTER)
        self.sees("#graph .failed b", ["second"])
        self.picture("live-failed")
        for key, selector, text in [("2", "#view dd", "Test Resource failed"), ("3", "#view td", name), ("4", "#view pre", "another hidden value")]:
            self.press(key)
            self.sees(selector, lambda found, text=text: any(text in it for it in found))  # type: ignore[misc]
            self.picture(f"live-failed-{key}")
            self.assertEqual(self.texts("img"), [])
        stack = call(f"{self.url}stacks")["stacks"][0]["id"]
        answers = json.dumps([call(f"{self.url}stacks/{stack}/{view}") for view in ("graph", "why", "events", "history")])
        self.assertTrue("second" in answers and SECRET not in answers)

        for url, method, code in [(self.url.rsplit("/", 2)[0] + "/wrong/stacks", "GET", 403), (f"{self.url}stacks", "DELETE", 405)]:
            with self.assertRaises(urllib.error.HTTPError) as refused:
                call(url, method=method)
            self.assertEqual(refused.exception.code, code)

    def test_the_keys_lead_through_a_thousand_nested_stacks_to_the_one_that_failed(self) -> None:
        fleet(self.write, failing=1)
        self.settle("up", "fleet.yaml", code=1)
        self.sees("#stacks b", ["fleet"])
        self.press("j")
        self.sees("#trouble a", ["nodes/1/machine"])
        self.tab_to(self.texts("#graph a")[0])
        self.press(ENTER)
        self.sees("#graph .tile", lambda it: len(it) == 1000)
        self.tab_to("0")
        self.press(RIGHT)
        self.picture("live-large")
        self.press(ENTER)
        self.sees("#graph .failed b", ["machine"])
        self.press("u")
        self.sees("#graph .tile.failed", ["1"])
        # A stack at rest is not read again.
        stack = call(f"{self.url}stacks")["stacks"][0]["id"]
        self.assertIsNone(call(f"{self.url}stacks/{stack}/graph?{self.evaluate('shown.version')}"))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
