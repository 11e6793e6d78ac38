"""Writes Python's answer under each expression of the language tests' yaql.txt."""

import json
from pathlib import Path

from reference import answer

CASES = Path(__file__).parents[2] / "engine/template/tests/language/yaql.txt"
DATA = json.loads(CASES.with_suffix(".json").read_text(encoding="utf-8"))


def main() -> None:
    lines = []
    for line in CASES.read_text(encoding="utf-8").removesuffix("\n").split("\n"):
        if not line or line.startswith("#"):
            lines.append(line)
        elif not line.startswith(" "):
            lines += [line, f"  {answer(line, DATA)}"]
    CASES.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
