#!/usr/bin/env python3
"""Checks that no crate has a circle between its top-level modules. Tests may use any of them."""

from __future__ import annotations

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def first_names(code: str) -> Iterator[str]:
    """The first name of each path that begins with `crate::`, also within braces."""
    for path in re.findall(r"\bcrate::(\w+|\{[^;]*\})", code):
        inner = path.removeprefix("{").removesuffix("}")
        while (flat := re.sub(r"\{[^{}]*\}", "", inner)) != inner:
            inner = flat
        yield from re.findall(r"(?:^|,)\s*(\w+)", inner)


def uses(root: Path) -> dict[str, set[str]]:
    """The modules that each module of a crate uses, also by way of the root's re-exports."""
    folder = root.parent
    modules = {path.stem for path in folder.iterdir()} - {root.stem, "tests", "testing", "mock"}
    exports = re.findall(r"\b(\w+)::(\w+|\{[^{}]*\})", root.read_text())
    homes = {name: module for module, names in exports if module in modules for name in re.findall(r"\w+", names)}
    homes |= {module: module for module in modules}
    graph: dict[str, set[str]] = {module: set() for module in modules}
    for file in folder.rglob("*.rs"):
        parts = file.relative_to(folder).with_suffix("").parts
        if parts[0] in modules and "tests" not in parts:
            code = re.sub(r"//.*", "", file.read_text().partition("\nmod tests {")[0])
            graph[parts[0]] |= {homes[name] for name in first_names(code) if name in homes} - {parts[0]}
    return graph


def main() -> int:
    roots = [ROOT / "src/main.rs", *ROOT.glob("*/src/lib.rs"), *ROOT.glob("engine/*/src/lib.rs")]
    for root in roots:
        try:
            graphlib.TopologicalSorter(uses(root)).prepare()
        except graphlib.CycleError as circle:
            print(f"{root.parent.relative_to(ROOT)} has a circle: {' <- '.join(circle.args[1])}")
            return 1
    print(f"None of {len(roots)} crates has a circle.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
