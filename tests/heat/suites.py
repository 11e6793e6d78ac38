"""Run Heat's own test suites against the orchestration service in a running minicloud's catalog.

    tests/heat/run suites                           all that suites.txt lists
    tests/heat/run suites --section api             only the API tests
    tests/heat/run suites --all --only test_hooks   also those that are not listed

The suites, heat-tempest-plugin and Heat's heat_integrationtests, are installed on first use into
$HEAT_SUITES_DIR (default: ${TMPDIR:-/tmp}/heat-suites), which also gets the logs and results.jsonl.
$MINICLOUD_DIR names the cloud. Tests run in a project of their own, `suites`. They expect a service
that hides stacks tagged `hidden`.

A listed test that is skipped counts as failed.
"""

from __future__ import annotations

import argparse
import importlib
import json
import multiprocessing
import os
import pkgutil
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import unittest
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

PINS = [
    "heat-tempest-plugin==3.0.0",
    "openstack-heat==27.0.1",  # for heat_integrationtests, and the clients that it imports
    "tempest==47.0.0",
    "gabbi==4.2.3",
    "python-heatclient==5.3.0",
    "testscenarios==0.7.0",
    "testtools==2.9.2",
]
API_MODULE = "heat_tempest_plugin.tests.api.test_heat_api"
PACKAGES = [
    "heat_tempest_plugin.tests.functional",
    "heat_tempest_plugin.tests.scenario",
    "heat_integrationtests.functional",
]
NEVER = {
    "reach for a default broker or database, or run programs on this host": (
        "test_notifications|test_purge|ZaqarSignalTransportTest"
    ),
    "wait for a booted guest, or connect to one": (
        r"test_os_wait_condition|scenario\.(?!test_base_resources|test_remote_deeply_nested)"
    ),
}
PROJECT = "suites"
MINICLOUD = Path(__file__).resolve().parents[1] / "servers" / "minicloud" / "minicloud"
LISTED = Path(__file__).resolve().with_name("suites.txt")
STATE = Path(os.environ.get("HEAT_SUITES_DIR", Path(tempfile.gettempdir()) / "heat-suites")).resolve()
VENV = STATE / "venv"


class Outcome(NamedTuple):
    test: str
    status: str
    seconds: float
    detail: str


# --- Set-up ---------------------------------------------------------------------------------------


def install() -> None:
    """Install the suites if need be."""
    python, stamp = str(VENV / "bin" / "python"), VENV / "heat-suites.pins"
    STATE.mkdir(parents=True, exist_ok=True)
    if STATE.stat().st_uid != os.getuid():
        sys.exit(f"heat-suites: {STATE} belongs to another user")
    if not stamp.exists() or stamp.read_text().split() != PINS:
        print(f"heat-suites: installing into {VENV}", file=sys.stderr)
        if shutil.which("uv"):
            subprocess.run(["uv", "venv", "-q", "--allow-existing", "--python", sys.executable, VENV], check=True)
            subprocess.run(["uv", "pip", "install", "-q", "--python", python, *PINS], check=True)
        else:
            subprocess.run([sys.executable, "-m", "venv", VENV], check=True)
            subprocess.run([python, "-m", "pip", "install", "-q", *PINS], check=True)
        stamp.write_text("\n".join(PINS))


def enter_venv() -> None:
    """Start again under the suites' Python."""
    python = str(VENV / "bin" / "python")
    # The suites would prefer HEAT_URL to the catalog, and a proxy to loopback.
    keep = {k: v for k, v in os.environ.items() if not re.match(r"OS_|HEAT_URL$|(?i:.*_proxy$)", k)}
    os.execve(python, [python, *sys.argv], keep | {"TEMPEST_CONFIG_DIR": str(STATE), "TEMPEST_CONFIG": "tempest.conf"})


def prepare_cloud(admin: dict[str, str]) -> str:
    """Make the suites' project, user and network, if they are missing. Answer with a secret that holds their login."""
    from keystoneauth1 import exceptions, session
    from keystoneauth1.identity import v3

    def log_in(name: str) -> Any:
        domains = {"user_domain_id": "default", "project_domain_id": "default"}
        auth = v3.Password(admin["OS_AUTH_URL"], username=name, password=admin["OS_PASSWORD"], project_name=name, **domains)
        return session.Session(auth, timeout=120)

    def ensure(http: Any, service: str, path: str, name: str, **fields: Any) -> str:
        where, kind = {"service_type": service, "interface": "public"}, path.rpartition("/")[2]
        if found := http.get(f"{path}s", params={"name": name}, endpoint_filter=where).json()[f"{kind}s"]:
            return str(found[0]["id"])
        return str(http.post(f"{path}s", json={kind: {"name": name, **fields}}, endpoint_filter=where).json()[kind]["id"])

    http = log_in(admin["OS_USERNAME"])
    try:
        print("heat-suites: testing", http.get_endpoint(service_type="orchestration").split("/v1/")[0], file=sys.stderr)
    except exceptions.ConnectionError:
        sys.exit("heat-suites: Keystone does not answer; run `minicloud up`")
    except exceptions.EndpointNotFound:
        sys.exit("heat-suites: no orchestration service; run `minicloud register-orchestration URL`")
    project = ensure(http, "identity", "/project", PROJECT, domain_id="default")
    user = ensure(http, "identity", "/user", PROJECT, domain_id="default", password=admin["OS_PASSWORD"])
    role = ensure(http, "identity", "/role", "member")
    http.put(f"{admin['OS_AUTH_URL']}/projects/{project}/users/{user}/roles/{role}")

    http = log_in(PROJECT)
    network = ensure(http, "network", "/v2.0/network", "heat-net")
    ensure(http, "network", "/v2.0/subnet", "heat-subnet", network_id=network, cidr="10.0.5.0/24", ip_version=4)
    login = {"auth_url": admin["OS_AUTH_URL"], "user_id": user, "password": admin["OS_PASSWORD"], "project_id": project}
    secret = {"payload": json.dumps({"auth_type": "v3password", "auth": login}), "payload_content_type": "text/plain"}
    made = http.post("/v1/secrets", json=secret, endpoint_filter={"service_type": "key-manager", "interface": "public"})
    return str(made.json()["secret_ref"]).rpartition("/")[2]


def configure(timeout: int) -> None:
    exports = subprocess.run([MINICLOUD, "env", "admin"], check=True, capture_output=True, text=True).stdout
    admin = dict(word.split("=", 1) for word in shlex.split(exports) if "=" in word)
    secret = prepare_cloud(admin)
    (STATE / "tempest.conf").write_text(f"""\
[DEFAULT]
log_dir = {STATE}
[oslo_concurrency]
lock_path = {STATE}
[auth]
use_dynamic_credentials = false
[identity]
uri_v3 = {admin["OS_AUTH_URL"]}
[service_available]
heat = true
neutron = true
zaqar = true
[heat_plugin]
auth_url = {admin["OS_AUTH_URL"]}
region = {admin["OS_REGION_NAME"]}
username = {PROJECT}
password = {admin["OS_PASSWORD"]}
project_name = {PROJECT}
admin_username = {admin["OS_USERNAME"]}
admin_password = {admin["OS_PASSWORD"]}
admin_project_name = {admin["OS_PROJECT_NAME"]}
user_domain_id = default
project_domain_id = default
image_ref = cirros
minimal_image_ref = cirros
instance_type = m1.small
minimal_instance_type = m1.tiny
fixed_network_name = heat-net
fixed_subnet_name = heat-subnet
floating_network_name = public
dns_servers =
hidden_stack_tag = hidden
build_interval = 1
build_timeout = {timeout}
credential_secret_id = {secret}
[heat_features_enabled]
multi_cloud = true
stack_cancel = true
""")


# --- Finding and running tests --------------------------------------------------------------------


def leaves(suite: Iterable[Any]) -> Iterator[unittest.TestCase]:
    for test in suite:
        yield from leaves(test) if isinstance(test, unittest.TestSuite) else [test]


def name_of(test: unittest.TestCase) -> str:
    """The test's id, without Tempest's trailing [tags]."""
    return re.sub(r"\[[^]]*\]", "", test.id())


def discover() -> list[unittest.TestSuite]:
    """Units that can run side by side: single tests, or an API file whose steps build on each other."""
    import testscenarios

    load = unittest.defaultTestLoader.loadTestsFromName
    units: list[Any] = list(load(API_MODULE))
    for package in PACKAGES:
        for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
            name = f"{package}.{module.name}"
            if module.name.startswith("test_") and not forbidden(name):
                tests = testscenarios.generate_scenarios(list(leaves(load(name))))
                units += [unittest.TestSuite([test]) for test in tests if not forbidden(test.id())]
    return units


def forbidden(name: str) -> bool:
    return any(re.search(pattern, name) for pattern in NEVER.values())


class Recorder(unittest.TestResult):
    """Keeps one outcome for each name. Some API steps share a name, so a failure is never overwritten."""

    def __init__(self) -> None:
        super().__init__()
        self.outcomes: dict[str, Outcome] = {}
        self.started = time.monotonic()

    def record(self, test: unittest.TestCase, status: str, detail: str = "") -> None:
        name, seconds = name_of(test), round(time.monotonic() - self.started, 1)
        if name not in self.outcomes or self.outcomes[name].status != "failed":
            self.outcomes[name] = Outcome(name, status, seconds, detail[-4000:])

    def startTest(self, test: unittest.TestCase) -> None:
        self.started = time.monotonic()

    def addSuccess(self, test: unittest.TestCase) -> None:
        self.record(test, "passed")

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        self.record(test, "skipped", reason)

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        self.record(test, "failed", str(err[1]))

    addFailure = addError


UNITS: list[unittest.TestSuite] = []  # Inherited by the forked workers, because tests do not pickle.


def run_unit(index: int) -> list[Outcome]:
    recorder, names = Recorder(), dict.fromkeys(map(name_of, leaves(UNITS[index])))
    UNITS[index].run(recorder)
    # When a class's set-up fails or skips, unittest reports that under another name.
    fallback = next((o for name, o in recorder.outcomes.items() if name not in names), Outcome("", "failed", 0, "not run"))
    return [recorder.outcomes.get(name, fallback._replace(test=name)) for name in names]


def read_list(path: Path, section: str) -> list[str]:
    names, heading = [], ""
    for line in map(str.strip, path.read_text(encoding="utf-8").splitlines()):
        if found := re.match(r"# \[(\w+)\]", line):
            heading = found[1]
        elif line and not line.startswith("#") and section in ("", heading):
            names.append(line)
    return names


def last_words(detail: str) -> str:
    return next((line for line in reversed(detail.splitlines()) if line.strip(" }")), "")[:200]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--from", dest="source", type=Path, default=LISTED, metavar="FILE", help="test ids, one a line")
    parser.add_argument("--all", action="store_true", help="every test that can run here, listed or not")
    parser.add_argument("--install", action="store_true", help="install the suites, and run nothing")
    parser.add_argument("--section", default="", help="only the ids under `# [SECTION]` in FILE")
    parser.add_argument("--only", default="", metavar="REGEX", help="only the ids that match")
    parser.add_argument("--list", action="store_true", help="print the ids, and run nothing")
    parser.add_argument("--jobs", type=int, default=4)
    parser.add_argument("--timeout", type=int, default=120, help="seconds that a test waits for a stack")
    args = parser.parse_args()
    if args.install:
        install()
        return 0
    if Path(sys.prefix).resolve() != VENV.resolve():
        enter_venv()

    listed = None if args.all else read_list(args.source, args.section)
    warnings.simplefilter("ignore")
    os.chdir(STATE)
    configure(args.timeout)
    units = discover()
    unit_of = {name_of(test): index for index, unit in enumerate(units) for test in leaves(unit)}
    wanted = [name for name in (unit_of if listed is None else listed) if re.search(args.only, name)]
    if args.list:
        print(*wanted, sep="\n")
        return 0

    UNITS.extend(units)
    counts: Counter[str] = Counter()
    started = time.monotonic()
    with open("results.jsonl", "w", buffering=1, encoding="utf-8") as log:

        def report(outcome: Outcome) -> None:
            if outcome.status == "skipped" and listed is not None:
                outcome = outcome._replace(status="failed", detail="skipped: " + outcome.detail)
            counts[outcome.status] += 1
            print(json.dumps(outcome._asdict()), file=log)
            if outcome.status != "passed":
                print(f"{outcome.status}: {outcome.test}\n  {last_words(outcome.detail)}", flush=True)

        for name in wanted:
            if name not in unit_of:
                report(Outcome(name, "failed", 0, "no such test"))
        with multiprocessing.get_context("fork").Pool(args.jobs, maxtasksperchild=1) as pool:
            indexes = dict.fromkeys(unit_of[name] for name in wanted if name in unit_of)
            for outcomes in pool.imap_unordered(run_unit, indexes):
                for outcome in outcomes:
                    if outcome.test in wanted:
                        report(outcome)
    print(f"took {time.monotonic() - started:.0f} s; details are in {STATE / 'results.jsonl'}")
    if counts["skipped"]:
        print(f"{counts['skipped']} skipped")
    print(f"{counts['passed']} passed, {counts['failed']} failed")
    return 1 if counts["failed"] or not counts["passed"] else 0


if __name__ == "__main__":
    sys.exit(main())
