"""Rehearse a move: the real Heat makes stacks and is killed, and Settle goes on with them."""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import random
import sqlite3
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import agents
from heatapi import Json, Refused
from moving import reads
from moving.record import record
from moving.site import Site
from moving.stories import BEFORE_CONVERGENCE, STORIES
from scenario.cloud import Cloud, Stack, new_project
from scenario.expect import Wrong, expect, same, until

PROJECTS = 3
AT_ONCE = 5


def no_differences(what: str, old: Json, new: Json) -> None:
    found = sorted(reads.differences(what, old, new))
    expect(not found, "\n".join(found[:25]))


class Move:
    def __init__(self, site: Site, clouds: list[Cloud]) -> None:
        self.site, self.clouds = site, clouds
        self.stories: dict[str, Iterator[Stack]] = {}
        self.stacks: dict[str, Stack] = {}
        self.results: list[bool] = []
        self.began = time.monotonic()

    def check(self, name: str, step: Callable[[], object]) -> None:
        try:
            step()
            fault = ""
        except (Wrong, Refused, OSError, LookupError, TypeError, ValueError) as error:
            fault = f": {error}" if isinstance(error, Wrong) else f": {traceback.format_exc(limit=-4)}"
        self.results.append(not fault)
        print(f"{'FAIL' if fault else 'ok  '} {time.monotonic() - self.began:4.0f} s  {name}{fault}", flush=True)

    def each(self, what: str, names: Iterable[str], step: Callable[[str], object]) -> None:
        with ThreadPoolExecutor(AT_ONCE) as pool:
            list(pool.map(lambda name: self.check(f"{name}: {what}", partial(step, name)), list(names)))

    def make_under_heat(self, chosen: list[str]) -> None:
        for convergence, stories in (False, BEFORE_CONVERGENCE), (True, STORIES):
            if names := [name for name in stories if name in chosen or not chosen]:
                self.site.start_heat(convergence)
                self.stories |= {name: stories[name](self.clouds[number % PROJECTS]) for number, name in enumerate(names)}
                self.each("Heat makes it", names, lambda name: self.stacks.update({name: next(self.stories[name])}))
        for cloud in self.clouds:
            config = cloud.heat.call("POST", "/software_configs", {"name": "loose", "group": "script", "config": "true"})
            deployment = {"config_id": config["software_config"]["id"], "server_id": "elsewhere", "action": "CREATE", "status": "IN_PROGRESS"}
            cloud.heat.call("POST", "/software_deployments", deployment)

    def at_rest(self) -> list[str]:
        """The stacks that have neither failed nor been interrupted."""
        return [name for name, stack in self.stacks.items() if stack.get("")["stack"]["stack_status"].endswith("COMPLETE")]

    def objects(self) -> dict[str, Json]:
        return {key: value for cloud in self.clouds for key, value in reads.objects(cloud).items()}

    def dry_run(self, at_rest: list[str]) -> None:
        status, said, messages = self.site.import_heat("--dry-run")
        expect(status == 0, f"{messages}{[it['reason'] for it in said.values() if it['reason']]}")
        would = {name: said[stack.path.split("/")[-1]]["update_would"] for name, stack in self.stacks.items()}
        no_differences("would touch", {name: [] for name in at_rest}, {name: would[name] for name in at_rest})
        expect(all(would[name] for name in would if name not in at_rest), f"a failed stack would stay as it is: {would}")
        expect(not (self.site.home / "settle/settle.db").exists(), "it has made a database")

    def refuses(self) -> None:
        status, _, messages = self.site.import_heat()
        expect(status and "are alive" in messages, f"it ends with {status}: {messages}")

    def abandons_a_trial(self, name: str) -> None:
        """The way back, in a database of its own."""
        before = reads.logins(self.clouds), self.objects()
        project, _, _, stack = self.stacks[name].get("")["stack"]["links"][0]["href"].split("/")[-4:]
        database = "--database", f"sqlite://{self.site.home}/trial.db", "--key-file", str(self.site.home / "trial.key")
        status, _, messages = self.site.import_heat("--stack", stack, "--allow-running-heat", *database)
        expect(status == 0, messages)
        server = self.site.start("serve", "--auth", "keystone", "--listen", "127.0.0.1:0", "--json", "--log-level", "error", *database)
        try:
            assert server.stdout
            url = json.loads(server.stdout.readline())["url"]
            command = self.site.start("abandon", stack, self.site.home / "trial.json", "--project", project, "--server", url)
            expect(command.wait() == 0, str(command.communicate()))
            with contextlib.closing(sqlite3.connect(self.site.home / "trial.db")) as own:
                until("its login to be dropped", lambda: own.execute("SELECT count(credential) FROM trees").fetchone() == (0,), 30)
        finally:
            server.terminate()
            server.wait()
        same("Heat's logins and objects", (reads.logins(self.clouds), self.objects()), before)

    def import_with_a_kill(self) -> None:
        until("Heat's engines to count as dead", lambda: "are alive" not in self.site.import_heat("--project", "none")[2], 60)
        first = self.site.start("import-heat", self.site.config)
        assert first.stdout
        for _ in range(random.randrange(len(self.stacks))):
            first.stdout.readline()
        first.kill()
        first.communicate()
        status, said, messages = self.site.import_heat()
        expect(status == 0, f"{messages}{[it['reason'] for it in said.values() if it['reason']]}")

    def updates_nothing(self, name: str) -> None:
        stack = self.stacks[name]
        before = {it["id"] for it in stack.get("/events?nested_depth=5")["events"]}
        ids, outputs = stack.ids(), stack.outputs()
        stack.update()
        no_differences("ids and outputs", {"ids": ids, "outputs": outputs}, {"ids": stack.ids(), "outputs": stack.outputs()})
        new = [it for it in stack.get("/events?nested_depth=5")["events"] if it["id"] not in before]
        same("its creates and deletes", [it["resource_name"] for it in new if not it["resource_status"].startswith("UPDATE")], [])

    def run(self, chosen: list[str], pause: bool) -> None:
        empty, logins = self.objects().keys(), reads.logins(self.clouds)
        self.make_under_heat(chosen)
        at_rest = self.at_rest()
        stacks = {name: reads.of_stack(stack) for name, stack in self.stacks.items() if stack.resting()}
        projects = {cloud.login.project: reads.of_project(cloud) for cloud in self.clouds}
        objects = self.objects()

        self.check("a dry run beside Heat", partial(self.dry_run, at_rest))
        self.check("an import beside Heat is refused", self.refuses)
        self.each("a copy is imported and abandoned", at_rest[:1], self.abandons_a_trial)
        self.site.kill_heat()
        if pause:
            input(f"Heat is killed. Its configuration is in {self.site.config}. Press Enter to go on. ")
        self.check("an import that is killed and run again", self.import_with_a_kill)
        self.site.start_settle()

        self.each("reads match Heat's", stacks, lambda name: no_differences("", stacks[name], reads.of_stack(self.stacks[name])))
        self.check("lists match Heat's", lambda: no_differences("", projects, {it.login.project: reads.of_project(it) for it in self.clouds}))
        self.each("an update with no change", at_rest, self.updates_nothing)
        self.check("nothing has changed in the cloud", lambda: no_differences("", objects, self.objects()))
        self.each("it goes on", self.stacks, lambda name: next(self.stories[name], None))
        self.each("it is deleted", self.stacks, lambda name: self.stacks[name].delete())

        def leaves_nothing() -> None:
            def left() -> list[str]:
                return sorted((self.objects().keys() ^ empty) | (reads.logins(self.clouds) - logins))

            with contextlib.suppress(Wrong):
                until("the last deletions", lambda: not left(), 30)
            expect(not left(), f"left over or missing: {left()}")

        self.check("the deletes leave nothing", leaves_nothing)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stories", nargs="*", help=f"only these, of: {', '.join(BEFORE_CONVERGENCE | STORIES)}")
    parser.add_argument("--settle", required=True, help="the binary")
    parser.add_argument("--home", required=True, type=Path, help="an empty folder for Settle's state")
    parser.add_argument("--pause", action="store_true", help="wait for Enter once Heat is killed")
    parser.add_argument("--record", action="store_true", help="only write rows.json again")
    args = parser.parse_args()
    if unknown := set(args.stories) - set(BEFORE_CONVERGENCE | STORIES):
        parser.error(f"no such story: {', '.join(unknown)}")
    agents.install()
    site = Site(os.path.abspath(args.settle), args.home)
    with contextlib.ExitStack() as held:
        held.callback(site.stop)
        if args.record:
            record(site, held.enter_context(new_project(site.url, "member")))
            return 0
        move = Move(site, [held.enter_context(new_project(site.url, "member")) for _ in range(PROJECTS)])
        try:
            move.run(args.stories, args.pause)
        finally:
            # Ends the agents of stories that did not reach their end.
            move.stories.clear()
    print(f"{move.results.count(True)} passed, {move.results.count(False)} failed")
    return 0 if all(move.results) else 1


if __name__ == "__main__":
    sys.exit(main())
