"""`settle up` and `tofu apply`, each making 1,000 resources that do nothing, or 1,000 of a provider."""

from __future__ import annotations

import json
import os
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

from common import Json, scratch
from driver import Cost, Wrong
from report import at_least, at_most, row
from workloads import TEST, VALUE, chain, wide

SIZE = 1000


def run(folder: Path, *command: str | Path) -> tuple[Cost, str]:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    began, before = time.perf_counter(), used()
    variables = {"HOME": str(folder), "CHECKPOINT_DISABLE": "1", "TF_DISABLE_PLUGIN_TLS": "1"}
    ran = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, check=False)
    if ran.returncode:
        raise Wrong(ran.stderr[-1000:])
    return Cost(time.perf_counter() - began, used() - before), ran.stdout


def install() -> tuple[Path, Path]:
    """OpenTofu, and a folder with the provider `random`."""
    script = 'source "$0" && install_providers random && printf "%s\\n" "$TOFU" "$PROVIDERS"'
    printed = subprocess.check_output(["bash", "-c", script, Path(__file__).parents[1] / "providers/prepare"], text=True)
    tofu, providers = printed.splitlines()[-2:]
    return Path(tofu), Path(providers)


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
    tofu, _ = install()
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


def with_providers() -> None:
    tofu, providers = install()
    reaper = sys.executable, "-S", Path(__file__).with_name("reaper.py")
    names, settle = [f"r{i}" for i in range(SIZE)], os.environ["SETTLE"]
    config = {
        "resource": {"random_id": {name: {"byte_length": 8} for name in names}},
        "output": {"result": {"value": [f"${{random_id.{name}.hex}}" for name in names]}},
    }
    template = {
        "heat_template_version": "2021-04-16",
        "resources": {name: {"type": "Tofu::random_id", "properties": {"byte_length": 8}} for name in names},
        "outputs": {"result": {"value": [{"get_attr": [name, "hex"]} for name in names]}},
    }
    row("", "seconds", "CPU")
    with scratch() as folder:
        (folder / "main.tf.json").write_text(json.dumps(config))
        (folder / "bench.json").write_text(json.dumps(template))
        (folder / ".tofurc").write_text(f'provider_installation {{\ndev_overrides {{\n"hashicorp/random" = "{next(providers.rglob("terraform-provider-*")).parent}"\n}}\n}}\n')
        results = set()
        for phase in "create", "no change":
            theirs, _ = run(folder, *reaper, tofu, "apply", "-auto-approve")
            ours, printed = run(folder, *reaper, settle, "up", "bench.json", "--provider-dir", providers, "--json")
            results |= {*json.loads(printed)["outputs"]["result"], *json.loads(run(folder, tofu, "output", "-json", "result")[1])}
            if len(results) != 2 * SIZE:
                raise Wrong(f"after {phase}, the two have had {len(results)} ids")
            row(f"{phase}, OpenTofu", theirs.seconds, theirs.cpu)
            row(f"{phase}, Settle", ours.seconds, ours.cpu)
            at_least("times less CPU than OpenTofu", theirs.cpu / ours.cpu, 1)

        (folder / "plain.json").write_text(json.dumps(wide(VALUE, 1).template))
        options = [[], ["--provider-dir", str(providers)]]
        rounds = [[run(folder, settle, "up", "plain.json", "-p", "knob=old", *it)[0].cpu for it in options] for _ in range(41)]
        without, given = (statistics.median(it) for it in zip(*rounds, strict=True))
        at_most("CPU of a stack that names no provider, with a folder of them over without", given / without, 1.1)
