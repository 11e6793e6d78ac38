"""Send the same requests, good and bad, to Settle and to Heat, and compare the answers' shapes.

Heat's shapes come from heat-shapes.json, unless a real Heat is asked. A difference fails unless
intended.py lists it. So does a listed difference that is gone, or that the docs do not explain.
"""

from __future__ import annotations

import argparse
import json
import re
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from conversation import Answer, Conversation
from exchanges import TOPICS
from heatapi import Refused
from intended import INTENDED
from shapes import Shape, differences

RECORD = Path(__file__).with_name("heat-shapes.json")
DOCS = Path(__file__).resolve().parents[2] / "docs" / "compatibility.md"


def converse(url: str) -> tuple[dict[str, Answer], list[str]]:
    """Every topic's answers by name, and why any topic broke off."""
    answers: dict[str, Answer] = {}
    broken: list[str] = []

    def hold(topic: Callable[[Conversation], None]) -> Conversation:
        conversation = Conversation(url)
        for step in (topic, Conversation.close):
            try:
                step(conversation)
            except (Refused, OSError, LookupError, TypeError, ValueError, StopIteration) as error:
                broken.append(f"{topic.__name__} broke off at {url}: {error!r}")
        return conversation

    with ThreadPoolExecutor(4) as pool:
        for topic, conversation in zip(TOPICS, pool.map(hold, TOPICS)):
            answers |= {f"{topic.__name__}/{name}": answer for name, answer in conversation.answers.items()}
    return answers, broken


def record(shapes: dict[str, Shape]) -> None:
    rows = (f"{json.dumps(name)}: {json.dumps(shape, sort_keys=True)}" for name, shape in shapes.items())
    RECORD.write_text("{\n" + ",\n".join(rows) + "\n}\n", encoding="utf-8")


def documented() -> set[str]:
    """The first cells of the docs' table of compared differences."""
    section = DOCS.read_text(encoding="utf-8").split("### Seen by the comparison\n")[1].split("\n#")[0]
    return set(re.findall(r"^\| (.+?) \|", section, flags=re.MULTILINE)[1:])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--url", required=True, help="Settle, as http://127.0.0.1:PORT/v1/admin")
    parser.add_argument("--heat", help="the real Heat, likewise")
    parser.add_argument("--record", action="store_true", help="rewrite heat-shapes.json from the real Heat")
    args = parser.parse_args()
    if args.record and not args.heat:
        parser.error("only Heat's answers are recorded")

    theirs, faults = converse(args.heat) if args.heat else ({}, [])
    shapes = {name: answer.shape for name, answer in theirs.items()} if args.heat else json.loads(RECORD.read_bytes())
    if args.record and not faults:
        record(shapes)
    ours, broken = converse(args.url)
    faults += broken

    unused = {pattern for patterns in INTENDED.values() for pattern in patterns}
    patterns, same, excused = list(unused), 0, 0
    for name in shapes | ours:
        if name not in shapes or name not in ours:
            faults.append(f"{name}: no answer from {'Heat' if name in ours else 'Settle'}")
            continue
        lines = differences(shapes[name], ours[name].shape)
        excuses = {line: {p for p in patterns if re.fullmatch(p, f"{name} {line}")} for line in lines}
        unused.difference_update(*excuses.values())
        if unintended := [line for line in lines if not excuses[line]]:
            shown = [f"request: {ours[name].request}", f"Settle: {ours[name].text[:500]}"]
            shown += [f"Heat: {theirs[name].text[:500]}"] if theirs else []
            faults.append("\n    ".join([f"{name} (Heat -> Settle)", *unintended, *shown]))
        elif lines:
            excused += 1
        else:
            same += 1
    faults += [f"intended, but not seen: {pattern}" for pattern in sorted(unused)]
    faults += [f"in only one of intended.py and {DOCS.name}: {row}" for row in sorted(documented() ^ set(INTENDED))]

    for fault in faults:
        print("FAILED", fault)
    print(f"{same} answers have Heat's shape, and {excused} differ only as intended")
    print(f"{same + excused} passed, {len(faults)} failed")
    return 1 if faults or not same else 0


if __name__ == "__main__":
    sys.exit(main())
