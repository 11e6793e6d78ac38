"""What the agents in a guest would do. No guest boots in minicloud."""

from __future__ import annotations

import base64
import hmac
import json
import shlex
from itertools import pairwise
from urllib.parse import quote, urlencode, urlsplit
from xml.etree import ElementTree

from heatapi import Json

from .cloud import Login, Stack
from .expect import expect, fetch, same, until


class Guest:
    """Does what the agents on the stack's one server would, with only the credentials they get."""

    def __init__(self, stack: Stack, kind: str = "OS::Nova::Server") -> None:
        def booted() -> list[str]:
            if not (servers := stack.find(kind, "CREATE_COMPLETE")) and stack.resting():
                stack.ends("CREATE_COMPLETE")
            return servers

        (server,) = until("the server", booted)
        # A real guest finds these settings in its user data.
        self.settings = stack.api.call("GET", server + "/metadata")["metadata"]["os-collect-config"]
        self.stack = stack
        self.done: set[str] = set()

    def deployments(self) -> list[Json]:
        collectors = [name for name in self.settings["collectors"] if name in ("request", "heat", "cfn")]
        expect(collectors, f"no usable collector among {self.settings['collectors']}")
        kind, how = collectors[0], self.settings[collectors[0]]
        if kind == "request":
            metadata = json.loads(fetch("GET", how["metadata_url"])[1])
        elif kind == "heat":
            login = Login(how["auth_url"], {"id": how["user_id"], "password": how["password"]}, {"id": how["project_id"]})
            url = f"{login.endpoint('orchestration')}/stacks/{how['stack_id']}/resources/{how['resource_name']}/metadata"
            metadata = json.loads(fetch("GET", url, headers=login.headers)[1])["metadata"]
        else:
            reply = ElementTree.fromstring(fetch("GET", signed_cfn_url(how))[1])
            metadata = json.loads(reply.findtext("DescribeStackResourceResult/StackResourceDetail/Metadata", "{}"))
        return list(metadata.get("deployments", []))

    def new_work(self) -> list[dict[str, Json]]:
        """The inputs of each config that this guest has not seen before."""
        fresh = [config for config in self.deployments() if config["id"] not in self.done]
        self.done.update(config["id"] for config in fresh)
        for config in fresh:
            same("a deployed script", (config["group"], config["config"]), ("script", "greet"))
        return [{item["name"]: item["value"] for item in config["inputs"]} for config in fresh]

    def work_until_rest(self) -> list[str]:
        """Greet as asked until the stack rests, and return who was greeted."""
        greeted: list[str] = []

        def rests() -> bool:
            for inputs in self.new_work():
                greeted.append(inputs["who"])
                signal(inputs, greeting(inputs["who"]))
            return self.stack.resting()

        until("the deployments to finish", rests)
        return greeted


def signed_cfn_url(how: Json) -> str:
    query = {
        "Action": "DescribeStackResource",
        "StackName": how["stack_name"],
        "LogicalResourceId": how["path"].split(".")[0],
        "AWSAccessKeyId": how["access_key_id"],
        "SignatureMethod": "HmacSHA256",
        "SignatureVersion": "2",
    }
    url, text = urlsplit(how["metadata_url"]), urlencode(sorted(query.items()), quote_via=quote)
    digest = hmac.digest(how["secret_access_key"].encode(), f"GET\n{url.netloc}\n{url.path}\n{text}".encode(), "sha256")
    return f"{how['metadata_url']}?{text}&Signature={quote(base64.b64encode(digest), safe='')}"


def signal(inputs: dict[str, Json], body: Json) -> None:
    expect({"deploy_signal_id", "deploy_auth_url"} & set(inputs), "a deployment does not say where to signal")
    if "deploy_signal_id" in inputs:
        fetch(inputs.get("deploy_signal_verb", "POST"), inputs["deploy_signal_id"], body)
    if "deploy_auth_url" in inputs:
        user = {"id": inputs["deploy_user_id"], "password": inputs["deploy_password"]}
        login = Login(inputs["deploy_auth_url"], user, {"id": inputs["deploy_project_id"]})
        path = f"/stacks/{inputs['deploy_stack_id']}/resources/{inputs['deploy_resource_name']}/signal"
        fetch("POST", login.endpoint("orchestration") + path, body, login.headers)


def signal_like_curl(command: str, body: Json) -> None:
    """Send what a wait handle's `curl_cli` would, without running it."""
    words = shlex.split(command)
    pairs = list(pairwise(words))
    headers = {name: text.strip() for flag, value in pairs if flag == "-H" for name, _, text in [value.partition(":")]}
    fetch(dict(pairs).get("-X", "POST"), next(word for word in words if word.startswith("http")), body, headers)


def greeting(who: str) -> Json:
    return {"result": f"hello {who}", "deploy_stdout": f"greeted {who} ✓\n", "deploy_stderr": "", "deploy_status_code": 0}


def answer(who: str) -> list[Json]:
    return [greeting(who)[key] for key in ("result", "deploy_stdout", "deploy_status_code")]
