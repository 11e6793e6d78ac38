"""What cloud-init makes of a server's user data, in each format."""

from __future__ import annotations

import json
import os
import stat
import tempfile
import textwrap
import unittest
import urllib.request
import uuid
from pathlib import Path

from cloud import Failed, Settle, serve
from guest import Guest

TOOLS = "/var/lib/heat-cfntools"
FINISHED = f"{TOOLS}/provision-finished"
LOG = "/var/log/heat-provision.log"
FOREIGN = "é 磁盘 💥"
#: Lines that mean something in a MIME archive or a mailbox.
AWKWARD = "From here\n.\n--\n--===============0000000000000000000==\nspace \n=41\n" + "long " * 400 + "\n"

settle: Settle


def setUpModule() -> None:
    global settle
    settle = unittest.enterModuleContext(serve())


def script(word: str) -> str:
    """A script that adds a line to /ran."""
    return f"#!/bin/sh\necho '{word}' >>/ran\n"


def saving(text: str) -> str:
    """A script that writes this text to /saved."""
    return f"{script('saved')}cat >/saved <<'END'\n{text}END\n"


def resource(name: str, kind: str, **properties: object) -> str:
    return f"  {name}: {json.dumps({'type': f'OS::Heat::{kind}', 'properties': properties}, ensure_ascii=False)}\n"


class Case(unittest.TestCase):
    format: str

    def create(self, user_data: object, others: str = "", metadata: object = None, **more: object) -> Guest:
        properties = {"user_data_format": self.format, "user_data": user_data, **more}
        sent = settle.up(f"stack-{uuid.uuid4()}", properties, others, metadata)
        return Guest(Path(self.enterContext(tempfile.TemporaryDirectory())), sent)

    def boot(self, user_data: object, others: str = "", metadata: object = None, **more: object) -> Guest:
        return self.cleanly(self.create(user_data, others, metadata, **more))

    def cleanly(self, guest: Guest) -> Guest:
        guest.boot()
        self.assertEqual(guest.warnings() + guest.errors(), [], guest.console)
        return guest

    def assert_ran(self, guest: Guest, *words: str) -> None:
        self.assertEqual(guest.read("/ran").splitlines() if guest.path("/ran").exists() else [], list(words))

    def assert_saved(self, guest: Guest, name: str, mode: int = 0o600) -> str:
        """Returns a file that is where old and new agents look for it, and that only root can read."""
        old = f"/var/lib/cloud/data/{name}"
        self.assertEqual((guest.mode(TOOLS), guest.mode(f"{TOOLS}/{name}"), guest.mode(old)), (0o700, mode, 0o600))
        self.assertEqual(guest.read(f"{TOOLS}/{name}"), guest.read(old))
        return guest.read(old)


class Scripts(Case):
    """What holds in every format."""

    def test_a_script_runs_once_in_two_boots_and_its_output_reaches_the_console(self) -> None:
        guest = self.boot(script("once") + "echo to stdout; echo to stderr >&2; umask >/umask")
        self.assertIn("to stdout\nto stderr\n", guest.console)
        self.assertEqual(guest.read("/umask"), "0022\n")
        self.assert_ran(self.cleanly(guest), "once")

    def test_text_that_is_not_ascii_arrives_whole(self) -> None:
        self.assertEqual(self.boot(saving(f"{FOREIGN}\n{AWKWARD}")).read("/saved"), f"{FOREIGN}\n{AWKWARD}")

    def test_45_kb_with_lines_that_look_like_mime_arrive_whole(self) -> None:
        text = AWKWARD + "".join(f"{number:09}\n" for number in range(4300))
        self.assertEqual(self.boot(saving(text)).read("/saved"), text)

    def test_more_than_nova_takes_fails_the_stack_and_is_not_sent(self) -> None:
        with self.assertRaisesRegex(Failed, "Nova takes at most 49149"):
            self.create(saving("x" * 50_000 + "\n"))
        self.assertEqual(settle.openstack.refused, [])

    def test_a_script_from_windows_runs(self) -> None:
        for word in "plain", FOREIGN:
            with self.subTest(word):
                self.assertEqual(self.boot(script(word).replace("\n", "\r\n")).read("/ran"), f"{word}\n")

    def test_a_failing_script_is_an_error_in_the_status_and_does_not_run_again(self) -> None:
        guest = self.create(script("failing") + "exit 3")
        guest.boot()
        (error,) = guest.errors()
        self.assertIn("scripts-user", error)
        guest.boot()
        self.assert_ran(guest, "failing")
        self.assertFalse(guest.path(FINISHED).exists())

    def test_empty_data_runs_nothing(self) -> None:
        self.assert_ran(self.boot(""))


class Parts(Case):
    """What holds where cloud-init itself reads the user's data."""

    def boot_parts(self, *parts: object, others: str = "") -> Guest:
        return self.boot({"get_resource": "all"}, others + resource("all", "MultipartMime", parts=parts))

    def test_a_script_without_a_shebang_is_not_run_and_cloud_init_says_so(self) -> None:
        guest = self.create("echo bare >>/ran\n")
        guest.boot()
        self.assert_ran(guest)
        self.assertEqual({warning.split()[0] for warning in guest.warnings()}, {"Unhandled"})

    def test_cloud_config_is_applied(self) -> None:
        text = f"#cloud-config\nwrite_files:\n- path: /a\n  permissions: '0640'\n  content: |\n    {FOREIGN}\nruncmd: [echo command >>/ran]\n"
        guest = self.boot(text.replace("\n", "\r\n"))
        self.assertEqual((guest.read("/a"), guest.mode("/a")), (f"{FOREIGN}\n", 0o640))
        self.assert_ran(guest, "command")

    def test_a_software_config_runs(self) -> None:
        guest = self.boot({"get_resource": "config"}, resource("config", "SoftwareConfig", config=script(FOREIGN)))
        self.assert_ran(guest, FOREIGN)

    def test_a_cloud_config_keeps_strings_that_yaml_would_read_as_something_else(self) -> None:
        words = ["0644", "yes", "on", "No", "~", "null", "12:30:45", "2020-01-02", "2020-01-02T03:04:05Z", "1e3", "1_000", "0x1f", "=", "<<", "a: b", FOREIGN]
        files = [{"path": f"/files/{number}", "content": word, "permissions": "0604"} for number, word in enumerate([*words, AWKWARD])]
        config = {"write_files": files, "runcmd": [["sh", "-c", 'printf "%s\\n" "$@" >>/ran', "sh", *words]]}
        guest = self.boot({"get_resource": "config"}, resource("config", "CloudConfig", cloud_config=config))
        self.assertEqual([guest.read(file["path"]) for file in files], [*words, AWKWARD])
        self.assertEqual(guest.mode("/files/0"), 0o604)
        self.assert_ran(guest, *words)

    def test_a_cloud_config_takes_bare_values_as_the_template_does(self) -> None:
        config = """
            config:
              type: OS::Heat::CloudConfig
              properties:
                cloud_config:
                  write_files:
                  - {path: /a, content: 2020-01-02, permissions: 0640}
                  - {path: /a, content: 2020-01-02T03:04:05Z, permissions: 0640, append: yes, defer: on}
        """
        guest = self.create({"get_resource": "config"}, textwrap.indent(textwrap.dedent(config), "  "))
        guest.boot()
        self.assertEqual((guest.read("/a"), guest.mode("/a")), ("2020-01-022020-01-02T03:04:05Z", 0o640))
        # A bare 0640 is a number. cloud-init applies it, though its schema asks for a string.
        self.assertEqual([it for it in guest.warnings() if "Invalid cloud-config" not in it] + guest.errors(), [])

    def test_parts_run_once_and_in_order_through_nested_archives(self) -> None:
        others = resource("config", "SoftwareConfig", config=script(FOREIGN))
        others += resource("inner", "MultipartMime", parts=[{"config": {"get_resource": "config"}}, {"config": script("inner")}])
        others += resource("outer", "MultipartMime", parts=[{"config": {"get_resource": "inner"}, "type": "multipart"}])
        # More than nine, so that an order by name could differ from the order by number.
        numbers = [str(number) for number in range(10)]
        rest = [{"config": script(number)} for number in numbers]
        guest = self.boot_parts({"config": script("first")}, {"config": {"get_resource": "outer"}, "type": "multipart"}, {"config": ""}, *rest, others=others)
        self.assert_ran(self.cleanly(guest), "first", FOREIGN, "inner", *numbers)

    def test_file_names_order_the_scripts_and_subtypes_say_when_they_run(self) -> None:
        guest = self.boot_parts(
            {"config": script("b"), "subtype": "x-shellscript", "filename": 'b "é".sh'},
            {"config": script("a"), "subtype": "x-shellscript", "filename": "a.sh"},
            {"config": "runcmd: [echo command >>/ran]", "filename": "cloud-config.txt"},
            {"config": script("each boot"), "subtype": "x-shellscript-per-boot"},
            {"config": script("hook"), "subtype": "cloud-boothook"},
        )
        first = guest.read("/ran").splitlines()
        self.assertEqual(first, ["hook", "each boot", "a", "b", "command"])
        self.assertEqual(guest.mode("/var/lib/cloud/instances/one/scripts/a.sh"), 0o700)
        self.assert_ran(self.cleanly(guest), *first, "hook", "each boot")

    def test_a_later_cloud_config_replaces_a_list_unless_it_asks_to_merge(self) -> None:
        configs: dict[str, dict[str, object]] = {
            "lost": {"write_files": [{"path": "/kept", "content": "kept"}]},
            "replacing": {},
            "added": {"merge_how": "dict(recurse_array)+list(append)"},
        }
        others = "".join(resource(name, "CloudConfig", cloud_config={"runcmd": [f"echo {name} >>/ran"], **more}) for name, more in configs.items())
        guest = self.boot_parts(*({"config": {"get_resource": name}} for name in configs), others=others)
        self.assert_ran(guest, "replacing", "added")
        self.assertEqual(guest.read("/kept"), "kept")

    def test_cloud_init_warns_of_a_part_whose_type_it_does_not_know(self) -> None:
        others = resource("inner", "MultipartMime", parts=[{"config": script("inner")}])
        parts = [{"config": script("named"), "filename": "setup.sh"}, {"config": {"get_resource": "inner"}}, {"config": script("last")}]
        guest = self.create({"get_resource": "all"}, others + resource("all", "MultipartMime", parts=parts))
        guest.boot()
        self.assert_ran(guest, "last")
        self.assertEqual({warning.split()[3] for warning in guest.warnings()}, {"(text/setup)", "(text/plain)"})

    def test_an_archive_without_parts_runs_nothing(self) -> None:
        self.assert_ran(self.boot_parts())

    def test_a_handwritten_archive_keeps_its_headers_and_its_text(self) -> None:
        self.assert_ran(self.boot_parts({"config": HANDWRITTEN, "type": "multipart"}), *HANDWRITTEN_RUNS)


#: It has no blank line after its headers, a part in 8 bits, and an archive within it.
HANDWRITTEN = f"""\
Content-Type: multipart/mixed; boundary="//"
MIME-Version: 1.0
--//
Content-Type: text/cloud-config

runcmd: [echo one >>/ran]
--//
Content-Type: text/x-shellscript; charset="us-ascii"
Content-Transfer-Encoding: 7bit

{script(FOREIGN)}
--//
Content-Type: multipart/mixed; boundary=inner

--inner
Content-Type: text/cloud-config; charset="utf-8"
Content-Transfer-Encoding: 8bit
Merge-Type: dict(recurse_array)+list(append)

runcmd: [echo twö >>/ran]
--inner--
--//--
"""
HANDWRITTEN_RUNS = [FOREIGN, "one", "twö"]


class Agents(Case):
    """What holds where the image's agents are given files."""

    def test_the_tools_are_where_templates_call_them(self) -> None:
        guest = self.boot("#!/bin/sh\nreadlink /opt/aws/bin/cfn-signal >>/ran")
        self.assert_ran(guest, "/usr/bin/cfn-signal")

    def test_an_image_needs_no_tools(self) -> None:
        guest = self.create(script("alone"))
        guest.path("/usr/bin").mkdir(parents=True)
        # To an overlay, this device means that the file is deleted.
        os.mknod(guest.path("/usr/bin/cfn-create-aws-symlinks"), stat.S_IFCHR, 0)
        self.assert_ran(self.cleanly(guest), "alone")
        self.assertFalse(guest.path("/opt/aws").exists())

    def test_cfn_init_applies_the_metadata_in_an_ascii_locale(self) -> None:
        metadata = {"AWS::CloudFormation::Init": {"config": {"files": {"/made": {"content": "text", "mode": "000640"}}}}, "note": FOREIGN}
        # Without credentials it reads only the local file.
        guest = self.boot("#!/bin/sh\nLC_ALL=C PYTHONUTF8=0 cfn-init", metadata=metadata)
        self.assertEqual((guest.read("/made"), guest.mode("/made")), ("text", 0o640))
        self.assertEqual(json.loads(self.assert_saved(guest, "cfn-init-data"))["note"], FOREIGN)

    def test_a_server_is_left_alone_when_only_its_packed_data_would_differ(self) -> None:
        for policy in "REPLACE", "REBUILD":
            properties: dict[str, object] = {"user_data_format": self.format, "user_data": script("a"), "user_data_update_policy": policy}
            stack = f"stack-{uuid.uuid4()}"
            first = settle.up(stack, properties, metadata={"version": 1})
            self.assertEqual(settle.up(stack, properties, metadata={"version": 2}), first)
            self.assertEqual(settle.openstack.refused, [])


class Raw(Scripts, Parts):
    format = "RAW"

    def test_the_most_that_nova_takes_is_sent_as_it_is(self) -> None:
        text = script("full").ljust(49149, "#")
        guest = self.boot(text)
        self.assertEqual(guest.read("/var/lib/cloud/instances/one/user-data.txt"), text)
        self.assert_ran(guest, "full")
        self.assertFalse(guest.path(TOOLS).exists())

    def test_the_guest_has_only_loopback_and_no_disk(self) -> None:
        guest = self.boot("#!/bin/sh\nip -brief link | cut -d ' ' -f 1 >>/ran; find /dev /sys -type b >>/ran; cat /proc/cmdline >>/ran")
        self.assert_ran(guest, "lo")


class SoftwareConfig(Scripts, Parts, Agents):
    format = "SOFTWARE_CONFIG"

    def assert_can_poll(self, guest: Guest) -> None:
        first = json.loads(self.assert_saved(guest, "cfn-init-data"))
        self.assertEqual(first["deployments"], [])
        self.assertIn("request", first["os-collect-config"]["collectors"])
        url = first["os-collect-config"]["request"]["metadata_url"]
        self.assertTrue(url.startswith(f"{settle.url}/guest/"), url)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=60) as reply:
            self.assertEqual(json.load(reply), first)
        for text in guest.console, guest.read("/var/log/cloud-init.log"):
            self.assertNotIn(url.split("/")[-2], text)

    def test_with_each_transport_the_agent_is_told_where_to_poll(self) -> None:
        for transport in "POLL_SERVER_CFN", "POLL_SERVER_HEAT", "POLL_TEMP_URL", "ZAQAR_MESSAGE":
            with self.subTest(transport):
                self.assert_can_poll(self.boot("", software_config_transport=transport))

    def test_a_part_cannot_take_the_place_of_the_first_metadata(self) -> None:
        self.assert_can_poll(self.boot_parts({"config": "{}", "subtype": "x-cfninitdata", "filename": "cfn-init-data"}))

    def test_a_handwritten_archive_may_be_the_user_data_itself(self) -> None:
        self.assert_ran(self.boot(HANDWRITTEN.replace("\n", "\r\n")), *HANDWRITTEN_RUNS)


class Cfntools(Scripts, Agents):
    format = "HEAT_CFNTOOLS"

    def test_a_script_leaves_itself_a_private_log_and_a_mark(self) -> None:
        text = "#!/usr/bin/python3\nprint('hello')\n"
        guest = self.boot(text)
        self.assertEqual(self.assert_saved(guest, "cfn-userdata", 0o700), text)
        self.assertEqual((guest.read(LOG), guest.mode(LOG)), ("hello\n", 0o600))
        self.assertEqual(sorted(os.listdir(guest.path(TOOLS))), ["cfn-userdata", "provision-finished"])

    def test_the_log_and_the_console_have_a_failures_status(self) -> None:
        guest = self.create("#!/bin/sh\necho last words; exit 3")
        guest.boot()
        for text in guest.read(LOG), guest.console:
            self.assertIn("last words\nuser_data failed with exit status 3\n", text)

    def test_a_process_that_the_script_leaves_running_does_not_hold_up_the_boot(self) -> None:
        self.assertTrue(self.boot("#!/bin/sh\nsleep infinity &").path(FINISHED).exists())

    def test_data_without_a_shebang_is_saved_but_not_run(self) -> None:
        for text in "echo bare >>/ran\n", "#cloud-config\nruncmd: [echo command >>/ran]\n":
            with self.subTest(text):
                guest = self.boot(text)
                self.assert_ran(guest)
                self.assertEqual(self.assert_saved(guest, "cfn-userdata"), text)
                self.assertIn("does not begin with #!", guest.read(LOG))
                self.assertTrue(guest.path(FINISHED).exists())

    def test_metadata_arrives_without_a_script(self) -> None:
        guest = self.boot("", metadata={"a": [1, True]})
        self.assertEqual(json.loads(self.assert_saved(guest, "cfn-init-data")), {"a": [1, True]})
        self.assertTrue(guest.path(FINISHED).exists())


# They have no format, so only their subclasses can run.
del Scripts, Parts, Agents

if __name__ == "__main__":
    unittest.main(verbosity=2)
