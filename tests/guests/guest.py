"""A throwaway machine that cloud-init boots, and what it is left with."""

from __future__ import annotations

import json
import re
import stat
import subprocess
from pathlib import Path

#: NoCloud reads a folder, and looks for no disk or address. The modules are those of Debian's own
#: list that need no device, network or other package, in its order.
SETTINGS = """
datasource_list: [NoCloud]
datasource: {NoCloud: {fs_label: null}}
network: {config: disabled}
cloud_init_modules: [bootcmd, write-files, set_hostname]
cloud_config_modules: [runcmd]
cloud_final_modules:
  [write-files-deferred, scripts-per-once, scripts-per-boot, scripts-per-instance, scripts-user, final-message]
"""


class Guest:
    def __init__(self, folder: Path, user_data: bytes) -> None:
        self.folder = folder
        #: What the last boot has printed.
        self.console = ""
        self.write("/etc/cloud/cloud.cfg.d/99-test.cfg", SETTINGS.encode())
        self.write("/var/lib/cloud/seed/nocloud/meta-data", b"{instance-id: one, local-hostname: guest}")
        self.write("/var/lib/cloud/seed/nocloud/user-data", user_data)

    def path(self, name: str) -> Path:
        """Where a file is if it has been written. The image's own files are not there."""
        return self.folder / "disk" / name.lstrip("/")

    def write(self, name: str, contents: bytes) -> None:
        self.path(name).parent.mkdir(parents=True, exist_ok=True)
        self.path(name).write_bytes(contents)

    def read(self, name: str) -> str:
        return self.path(name).read_bytes().decode()

    def mode(self, name: str) -> int:
        return stat.S_IMODE(self.path(name).stat().st_mode)

    def boot(self) -> None:
        command = [Path(__file__).with_name("boot"), self.folder]
        ran = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=300, check=False)
        self.console = ran.stdout.decode(errors="replace")
        if ran.returncode or not re.search(r"finished at .* Datasource DataSourceNoCloud", self.console):
            raise AssertionError(f"the guest did not boot:\n{self.console}")

    def errors(self) -> list[str]:
        """The errors in cloud-init's status."""
        return list(json.loads(self.read("/var/lib/cloud/data/result.json"))["v1"]["errors"])

    def warnings(self) -> list[str]:
        """What cloud-init has logged, in any boot, as a warning or worse."""
        log = self.path("/var/log/cloud-init.log").read_text(errors="replace")
        return re.findall(r"\[(?:WARNING|ERROR|CRITICAL)\]: (.*)", log)
