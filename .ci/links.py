#!/usr/bin/env python3
"""Checks that every relative link in the Markdown files leads to a file, and to a heading in it."""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def prose(page: Path) -> str:
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def is_broken(page: Path, link: str) -> bool:
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return not target.exists() or bool(anchor and anchor not in anchors(target))


def main() -> int:
    names = subprocess.check_output(["git", "ls-files", "*.md"], cwd=ROOT, text=True).splitlines()
    broken = [
        f"{name}: {link}"
        for name in names
        for link in re.findall(r"\]\(([^):\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(ROOT / name)))
        if is_broken(ROOT / name, link)
    ]
    print("\n".join(broken) or f"The links of {len(names)} pages hold.")
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
