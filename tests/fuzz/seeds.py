"""Writes a parser's first inputs into a folder. They are the project's own test cases."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
LANGUAGE = ROOT / "engine/template/tests/language"


def cases(name: str) -> list[str]:
    lines = (LANGUAGE / name).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and line[0] not in "# "]


def documents() -> list[str]:
    found = [
        path.read_text(encoding="utf-8") for path in sorted((ROOT / "examples").rglob("*.yaml"))
    ]
    for path in sorted((ROOT / "tests/heat").rglob("*.cases")):
        found += re.split(
            r"^(?:===|---) \S+\n", path.read_text(encoding="utf-8"), flags=re.MULTILINE
        )
    head = "heat_template_version: {}\n"
    for version, _, value in (case.partition(" | ") for case in cases("functions.txt")):
        found.append(f"{head.format(version)}outputs:\n  out:\n    value: {value}")
    for declaration, _, given in (case.partition(" | ") for case in cases("parameters.txt")):
        found.append(
            f"{head.format('wallaby')}parameters:\n  p: {{<<: {declaration}, default: {given}}}"
        )
    return found


if __name__ == "__main__":
    parser, folder = sys.argv[1:]
    for number, seed in enumerate(cases("yaql.txt") if parser == "yaql" else documents()):
        Path(folder, f"seed-{number}").write_text(seed, encoding="utf-8")
