"""`settle up` and `tofu apply`, each making 1,000 resources that do nothing."""

from __future__ import annotations

import json
import os
import resource
import shutil
import subprocess
import time
from pathlib import Path

from common import Json, scratch
from driver import Cost, Wrong
from report import at_least, row
from workloads import TEST, VALUE, chain, wide

SIZE = 1000


def run(folder: Path, *command: str | Path) -> tuple[Cost, str]:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    began, before = time.perf_counter(), used()
    variables = {"HOME": str(folder), "CHECKPOINT_DISABLE": "1"}
    ran = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, check=False)
    if ran.returncode:
        raise Wrong(ran.stderr[-1000:])
    return Cost(time.perf_counter() - began, used() - before), ran.stdout


def install() -> Path:
    folder = Path(os.environ["python"]).parents[3] / "opentofu"
    program = Path(shutil.which("tofu") or folder / "bin/tofu")
    if not program.exists():
        subprocess.run(["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", "opentofu"], check=True)
    return program


def under_tofu(tofu: Path, shape: str) -> tuple[Cost, Json]:
    def read(i: int) -> str:
        return f"${{terraform_data.r{i}.output}}"

    inputs = ["old"] + [f"v{i}" if shape == "wide" else read(i - 1) for i in range(1, SIZE)]
    result = [read(i) for i in range(SIZE)] if shape == "wide" else read(SIZE - 1)
    resources = {f"r{i}": {"input": value} for i, value in enumerate(inputs)}
    with scratch() as folder:
        (folder / "main.tf.json").write_text(json.dumps({"resource": {"terraform_data": resources}, "output": {"result": {"value": result}}}))
        cost, _ = run(folder, tofu, "apply", "-auto-approve")
        return cost, json.loads(run(folder, tofu, "output", "-json", "result")[1])


def main() -> None:
    tofu = install()
    row("", "seconds", "CPU")
    for shape in wide, chain:
        theirs, result = under_tofu(tofu, shape.__name__)
        row(f"{shape.__name__}, OpenTofu", theirs.seconds, theirs.cpu)
        for kind in VALUE, TEST:
            workload = shape(kind, SIZE)
            with scratch() as folder:
                (folder / "bench.json").write_text(json.dumps(workload.template))
                ours, printed = run(folder, os.environ["SETTLE"], "up", "bench.json", "-p", "knob=old", "--json")
            if not json.loads(printed)["outputs"]["result"] == result == workload.expected("old"):
                raise Wrong(f"the results of {shape.__name__} differ")
            row(f"{shape.__name__}, {kind.name}", ours.seconds, ours.cpu)
            at_least("times less CPU than OpenTofu", theirs.cpu / ours.cpu, 10)
