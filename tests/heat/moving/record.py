"""Records Heat's rows, its export and its answers for two stacks, which tests/cli/moving.rs imports."""

from __future__ import annotations

import json
from pathlib import Path
from xml.etree import ElementTree

from heatapi import Json
from scenario.cloud import Cloud, Stack
from scenario.expect import until
from scenario.guest import Guest, signed_cfn_url

from .site import Site
from .stories import FILES

FILE = Path(__file__).parents[1] / "rows.json"


def tables(site: Site) -> dict[str, Json]:
    def select(query: str) -> list[dict[str, str | None]]:
        rows = ElementTree.fromstring(site.peer("sql", "--xml", "-e", query))
        return [{field.attrib["name"]: None if len(field.attrib) > 1 else field.text or "" for field in row} for row in rows]

    numeric: dict[str, dict[str, bool]] = {}
    for it in select("SELECT table_name t, column_name c, data_type d FROM information_schema.columns WHERE table_schema = 'heat'"):
        numeric.setdefault(str(it["t"]), {})[str(it["c"])] = str(it["d"]).endswith("int")
    found = {}
    for table, columns in sorted(numeric.items()):
        rows = [[int(it) if columns[name] and it else it for name, it in row.items()] for row in select(f"SELECT * FROM `{table}`")]
        found[table] = {"columns": list(columns), "rows": rows}
    return found


def record(site: Site, cloud: Cloud) -> None:
    site.start_heat(convergence=True)
    request = {"template": FILES["cloudless.yaml"], "files": {"machine.yaml": FILES["machine.yaml"]}, "parameters": {"passphrase": "correct horse"}}
    whole, stuck = (Stack(cloud, request | {"tags": "blue", "timeout_mins": 77}) for _ in range(2))
    guests = [Guest(stack, "OS::Heat::DeployedServer") for stack in (whole, stuck)]
    for guest in guests:
        guest.work_until_rest()
    whole.update(removed=["0"])
    whole.update(removed=[])
    stuck.start("PATCH", "", {"parameters": {"gate": "shut"}})
    until("the gate", lambda: [it["resource_name"] for it in stuck.find_busy()] == ["wait"])
    answers = {
        "project": cloud.login.project,
        "whole": whole.name,
        "stuck": stuck.name,
        "outputs": whole.outputs(),
        "poll_url": signed_cfn_url(guests[0].settings["cfn"]),
        "export": whole.get("/export"),
    }
    site.kill_heat()
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in (answers | {"tables": tables(site)}).items())
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
