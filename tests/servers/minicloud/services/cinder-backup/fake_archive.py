"""A Cinder backup driver that attaches no device and stores nothing."""

from typing import Any

from cinder.backup import driver, manager
from cinder.volume import volume_utils


def nothing(*args: Any, **kwargs: Any) -> None:
    return None


volume_utils.brick_get_connector_properties = lambda *args, **kwargs: {}
manager.BackupManager._attach_device = lambda *args: {"device": {"path": None}}
manager.BackupManager._detach_device = nothing


class Archive(driver.BackupDriver):
    backup = restore = delete_backup = nothing
