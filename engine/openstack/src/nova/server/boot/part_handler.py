#part-handler
"""Has cloud-init save each x-cfninitdata part where os-collect-config and cfn-init look for it."""

# It runs on whatever Python the image has, so its types are comments.

import os

FOLDERS = ("/var/lib/heat-cfntools", "/var/lib/cloud/data")
KIND = "text/x-cfninitdata"


def list_types():
    # type: () -> list[str]
    return [KIND]


def handle_part(data, ctype, filename, payload):
    # type: (object, str, str, str | bytes) -> None
    if ctype != KIND:
        return
    contents = payload if isinstance(payload, bytes) else payload.encode("utf-8")
    for folder in FOLDERS:
        if not os.path.isdir(folder):
            os.makedirs(folder, 0o700)
        path = os.path.join(folder, os.path.basename(filename))
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(contents)
