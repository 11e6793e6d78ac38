"""What a browser makes of the page: for a small stack, for hostile names, and for 1,000 nested stacks."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Callable
from dataclasses import dataclass, field
from html.parser import HTMLParser
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/hello/hello.yaml"
PICTURES = [Path(folder).resolve() for folder in sys.argv[1:]]
QUIET = "--disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"


def fleet(write: Callable[..., None], failing: int) -> None:
    """Writes fleet.yaml, a group of 1,000 nested stacks of which one fails."""
    fails = {"equals": [{"get_param": "index"}, str(failing)]}
    machine = {"type": "OS::Heat::TestResource", "properties": {"fail": {"if": [fails, True, False]}, "wait_secs": {"if": [fails, 2, 0]}}}
    write("node.yaml", {"machine": machine}, parameters={"index": {"type": "string"}})
    members = {"count": 1000, "resource_def": {"type": "node.yaml", "properties": {"index": "%index%"}}}
    write("fleet.yaml", {"nodes": {"type": "OS::Heat::ResourceGroup", "properties": members}})


@dataclass
class Element:
    tag: str
    attributes: dict[str, str | None]
    #: The ids of the elements around it.
    within: list[str | None]
    text: str = ""


@dataclass
class Page(HTMLParser):
    """The document as the script has left it."""

    elements: list[Element] = field(default_factory=list)
    open: list[Element] = field(default_factory=list)

    def __post_init__(self) -> None:
        super().__init__()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.elements.append(Element(tag, dict(attrs), [it.attributes.get("id") for it in self.open]))
        if tag != "meta":
            self.open.append(self.elements[-1])

    def handle_endtag(self, tag: str) -> None:
        self.open.pop()

    def handle_data(self, data: str) -> None:
        for element in self.open:
            element.text += data

    def find(self, within: str, *classes: str, tag: str = "") -> list[Element]:
        inside = (it for it in self.elements if within in it.within and tag in ("", it.tag))
        return [it for it in inside if set(classes) <= set((it.attributes.get("class") or "").split())]


class Pages(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def settle(self, *words: str | Path, code: int = 0) -> str:
        ran = subprocess.run([os.environ["SETTLE"], *words], cwd=self.folder, env={"HOME": str(self.folder)}, capture_output=True, text=True, check=False)
        self.assertEqual(ran.returncode, code, ran.stderr[-2000:])
        return ran.stdout

    def write(self, name: str, resources: object, **sections: object) -> None:
        (self.folder / name).write_text(json.dumps({"heat_template_version": "2021-04-16", "resources": resources, **sections}))

    def draw(self, subject: str | Path) -> None:
        (self.folder / "page.html").write_text(self.settle("graph", subject, "--html"))

    def browse(self, picture: str, link: Element | None = None) -> Page:
        url = (self.folder / "page.html").as_uri() + ((link.attributes["href"] or "") if link else "")
        options = ["--headless", "--disable-gpu", *QUIET.split(), f"--user-data-dir={self.folder / 'profile'}", "--window-size=1100,760"]
        options += ["--no-sandbox"] * (os.geteuid() == 0) + [f"--screenshot={folder / picture}.png" for folder in PICTURES]
        ran = subprocess.run(["chromium", *options, "--enable-logging=stderr", "--dump-dom", url], capture_output=True, text=True, check=True, timeout=300)
        self.assertNotIn(":CONSOLE", ran.stderr)
        page = Page()
        page.feed(ran.stdout)
        return page

    def test_a_small_stack_has_boxes_edges_and_its_critical_path(self) -> None:
        self.settle("up", EXAMPLE)
        self.draw("hello")
        page = self.browse("small")
        self.assertEqual([it.text for it in page.find("graph", tag="b")], ["password", "database", "web"])
        self.assertEqual((len(page.find("graph", "node", "complete")), len(page.find("graph", "critical", tag="path"))), (3, 2))
        steps = [(it.attributes["title"] or "").split("/")[-1] for it in page.find("critical") if "title" in it.attributes]
        self.assertEqual([step for step in steps if not step.isdigit()], ["password", "database", "web", "machine", "site"])
        [web] = page.find("graph", tag="a")
        self.assertEqual([it.text for it in self.browse("group", web).find("graph", tag="b")], ["0", "1", "2"])

    def test_names_and_reasons_stay_text(self) -> None:
        name = "<!--<script><img src=x onerror=alert(1)>\"'&amp;"
        never = {"type": "OS::Heat::TestResource", "properties": {"fail": True}}
        (self.folder / "env.yaml").write_text(json.dumps({"resource_registry": {"</script>": "OS::Heat::None"}}))
        self.write("odd.yaml", {name: never, "after": {"type": "</script>", "depends_on": name}})
        self.settle("up", "odd.yaml", "-e", "env.yaml", code=1)
        self.draw("odd")
        page = self.browse("odd")
        self.assertEqual([it.text for it in page.find("graph", tag="b")], [name, "after"])
        self.assertIn(f"Test Resource failed {name}", page.find("trouble", "failed")[0].text)
        self.assertIn("</script>", page.find("graph", "idle")[0].text)
        self.assertEqual([it.tag for it in page.elements if it.tag in ("img", "script")], ["script"] * 2)

    def test_a_thousand_nested_stacks_fit_a_screen_and_lead_to_the_one_that_failed(self) -> None:
        fleet(self.write, failing=997)
        self.settle("up", "fleet.yaml", code=1)
        self.draw("fleet")
        top = self.browse("large")
        self.assertLess(len(top.elements), 150)
        self.assertEqual([it.text for it in top.find("trouble", tag="a")], ["nodes/997/machine"])
        group = self.browse("tiles", top.find("graph", tag="a")[0])
        self.assertEqual((len(group.find("graph", "tile")), len(group.find("worked", "bar"))), (1000, 40))
        [failed] = group.find("graph", "tile", "failed")
        self.assertEqual([it.text for it in self.browse("member", failed).find("graph", tag="b")], ["machine"])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
