"""Prints figures, and keeps those that miss their goal."""

from __future__ import annotations

missed: list[str] = []


def row(*cells: object) -> None:
    first, *rest = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"  {first:<34}" + "".join(f"{cell:>13}" for cell in rest), flush=True)


def at_least(what: str, figure: float, goal: float) -> None:
    judge(what, figure, f"at least {goal:g}", figure >= goal)


def at_most(what: str, figure: float, goal: float) -> None:
    judge(what, figure, f"at most {goal:g}", figure <= goal)


def judge(what: str, figure: float, goal: str, met: bool) -> None:
    line = f"{what}: {figure:.2f} ({goal})"
    print("  met   " if met else "  MISSED", line, flush=True)
    if not met:
        missed.append(line)
