#!/usr/bin/env python3
"""Takes the protocol's rules away, one at a time, and checks that the simulation then fails.

It works on a copy of the source. Arguments choose rules by a part of their name. `--check` only finds each in the source.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()
COPY = TARGET / "mutants"
#: The crates that are mutated. A profile of their own keeps their builds apart from the real ones,
#: while all that they depend on is shared.
MUTATED = {"settle-converge": "engine/converge/", "settle-worker": "worker/", "settle-simulation": "tests/simulation/"}
PROFILE = [f"--config=profile.dev.package.{crate}.codegen-units=15" for crate in MUTATED]
SEEDS, STEP = 3000, 40

TRANSITION, WORKER = "engine/converge/src/transition", "worker/src"

#: Each rule's file, the text that keeps it, and what takes that text's place.
RULES = {
    "a commit is conditional on its claim": (
        f"{TRANSITION}/report.rs",
        "point.is_claimed_as(&report.point)",
        "point.is_claimed()",
    ),
    "a repeated request finds its receipt": ("engine/converge/src/operation/receipt.rs", "tree.add_receipt(receipt.clone());", ""),
    "workers sweep for due points": (f"{WORKER}/sweep.rs", "mine(due.root) || is_left(due)", "false"),
    "a dead worker's claims are taken over": (f"{TRANSITION}/claim.rs", "!tree.has_heartbeat(holder)?", "false"),
    "a claim whose reply was lost is released": (f"{WORKER}/sweep.rs", "!worker.claims.holds(*point)", "false"),
    "a worker whose lease has lapsed makes no call": (f"{WORKER}/check/gate.rs", "self.worker.lease.is_safe_since(asked)", "true"),
    "the gate stops the call of an interrupted action": (f"{WORKER}/check/gate.rs", "it.interrupt.is_none()", "true"),
    "a hand-over that does not end is undone": (f"{TRANSITION}/repair.rs", "ending.handed_over", "false"),
    "a replacement waits for the hand-over": ("engine/converge/src/plan/hand_over.rs", "!may_hold ||", "true ||"),
    "a circle of waits is broken": ("engine/converge/src/context/standing.rs", "!self.behind.contains(&id) &&", ""),
    "a report is checked against its record": (f"{TRANSITION}/report.rs", "hand_over::is_outdated(tree, report)?", "false"),
    "what made way after its turn gets a second pass": (f"{TRANSITION}/finish.rs", "hand_over::calls_for_revisit(tree, &stack)?", "false"),
    "a failure gives back what passed between names": (f"{TRANSITION}/give_back.rs", "|| !stack.converges()", "|| true"),
    "a nested stack's clean-up waits for its users": (f"{TRANSITION}/child.rs", "point.has_users", "false"),
    "what a nested stack has given out is not removed at once": ("engine/converge/src/plan/clean_up.rs", "shared &&", "false &&"),
    "a status replaces nothing": ("engine/converge/src/plan/decision.rs", "resource.is_marked_unhealthy()", "resource.is_found_broken()"),
    "nothing is deleted without consent": ("engine/converge/src/context/consent.rs", "if spares ||", "if true ||"),
    "a rollback goes to what last completed": (f"{TRANSITION}/start.rs", "stack.previous.is_none()", "old.is_some()"),
    "an intent is committed before the first call": (f"{WORKER}/check/step.rs", "|intent| intent.outside", "|_| false"),
    "a create in doubt looks for its marker": (f"{WORKER}/check/action.rs", "self.in_doubt && !first &&", "false &&"),
    "duplicates are looked for long after the delete": (f"{TRANSITION}/orphan.rs", "Work::Delete if resource.object.in_doubt", "Work::Delete if false"),
    "a wake during a step is not lost": (f"{TRANSITION}/wait.rs", "woken = true", "woken = false"),
    "a child's end wakes its parent": (f"{TRANSITION}/child.rs", "wait::wake(tree, waiter)?;", ""),
    "a panic fails its stack": (f"{WORKER}/check/boundary.rs", "Err(panic) => panic.into()", "Err(_) => return"),
    "a refused reason gives way to a fixed one": (f"{WORKER}/check/boundary.rs", "message: FIXED_REASON.to_owned(), ", ""),
    "what was read is forgotten at another's commit": ("engine/converge/src/tree/working_set.rs", "it.locked.revision + 1 == revision", "it.root == root"),
    "what is forgotten is read again": ("engine/converge/src/tree/evict.rs", "=> is_busy(stack),", "=> is_busy(stack) || true,"),
    "clean-up follows the stored edges": ("engine/converge/src/plan/clean_up.rs", "without_cycles(edges.collect())", "edges.map(|_: Vec<usize>| Vec::new()).collect()"),
}


def first_failure() -> str | None:
    for start in range(0, SEEDS, STEP):
        variables = os.environ | {"CARGO_TARGET_DIR": str(TARGET), "SETTLE_TEST_SEEDS": f"{start}..{start + STEP}"}
        command = ["cargo", "test", "--locked", *PROFILE, "--test", "simulation", "every_history"]
        ran = subprocess.run(command, cwd=COPY, env=variables, capture_output=True, text=True, check=False)
        if found := re.search(r"^SETTLE_TEST_SEEDS=(\d+)\S+ (.*)", ran.stdout, re.MULTILINE):
            return f"seed {found[1]}: {found[2][:100]}"
        # A mutant may break the records so badly that the simulation cannot read them.
        if found := re.search(r"panicked at (tests/simulation/\S+):", ran.stdout):
            return f"seeds {start}..{start + STEP}: a panic at {found[1]}"
        if ran.returncode:
            sys.exit(ran.stdout + ran.stderr)
    return None


def main() -> int:
    for name, keeps, _ in RULES.values():
        if (ROOT / name).read_text().count(keeps) != 1:
            sys.exit(f"{name} does not have this once: {keeps}")
    if sys.argv[1:] == ["--check"]:
        return 0
    names = subprocess.run(["git", "ls-files", "-z"], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    shutil.rmtree(COPY, ignore_errors=True)
    for name in names.rstrip("\0").split("\0"):
        (COPY / name).parent.mkdir(parents=True, exist_ok=True)
        # Cargo goes by times: it must keep the other crates, and forget the last run's mutant.
        copy = shutil.copy if name.startswith(tuple(MUTATED.values())) else shutil.copy2
        copy(ROOT / name, COPY / name)

    survivors = 0
    for rule, (name, keeps, breaks) in RULES.items():
        if sys.argv[1:] and not any(part in rule for part in sys.argv[1:]):
            continue
        source = (COPY / name).read_text()
        (COPY / name).write_text(source.replace(keeps, breaks))
        failure = first_failure()
        (COPY / name).write_text(source)
        survivors += failure is None
        print(f"{rule}\n    {failure or f'NOT MISSED in {SEEDS} histories'}", flush=True)
    return 1 if survivors else 0


if __name__ == "__main__":
    sys.exit(main())
