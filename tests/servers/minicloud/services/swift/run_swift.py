"""Start one of Swift's servers, without /etc/swift or syslog: DIRECTORY KIND CONFIG."""

import importlib
import logging
import sys

from swift.common import utils
from swift.common.utils import logs

if __name__ == "__main__":
    directory, kind, config = sys.argv[1:]
    utils.set_swift_dir(directory)  # the servers read swift.conf on import
    logs.ThreadSafeSysLogHandler = lambda **_: logging.NullHandler()
    sys.argv[1:] = [config, "--verbose"]
    package = "obj" if kind == "object" else kind
    importlib.import_module(f"swift.{package}.server").main()
