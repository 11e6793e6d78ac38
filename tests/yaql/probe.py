"""Settle's template language, through the program in probe.rs."""

import json
import os
import subprocess

from reference import Json


class Probe:
    def __init__(self) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            [os.environ["PROBE"]], stdin=pipe, stdout=pipe, encoding="utf-8"
        )

    def ask(self, template: str, output: str | None = None) -> Json:
        assert self.process.stdin and self.process.stdout
        print(json.dumps([template, output]), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        if not line:
            raise SystemExit(f"the probe died on: {template[:1000]}")
        return json.loads(line)

    def answer(self, expression: str, data: Json) -> tuple[str, str]:
        """In the form of `reference.answer`, and the error's message if there is one."""
        value = {"yaql": {"expression": expression, "data": data}}
        template = {"heat_template_version": "wallaby", "outputs": {"out": {"value": value}}}
        reply = self.ask(json.dumps(template), "out")
        if "value" in reply:
            return json.dumps(reply["value"], ensure_ascii=False), ""
        return "invalid" if reply["kind"] == "StackValidationFailed" else "error", reply["error"]
