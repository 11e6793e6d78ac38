"""A Cinder volume driver that accepts everything and stores nothing."""

# OpenStack is only in minicloud's own virtualenv, and has no type annotations.
# mypy: disable-error-code="import-not-found, import-untyped, misc, untyped-decorator"

from typing import Any

from cinder.volume import driver


def nothing(*args: Any, **kwargs: Any) -> None:
    return None


class Storage(driver.VolumeDriver):
    VERSION = "0"

    check_for_setup_error = nothing
    create_volume = delete_volume = extend_volume = nothing
    create_cloned_volume = create_volume_from_snapshot = nothing
    create_snapshot = delete_snapshot = revert_to_snapshot = nothing
    create_export = ensure_export = remove_export = terminate_connection = nothing

    def clone_image(self, *args: Any, **kwargs: Any) -> tuple[None, bool]:
        return None, True

    def copy_volume_to_image(
        self, context: Any, volume: Any, image_service: Any, image_meta: Any
    ) -> None:
        raise NotImplementedError("minicloud volumes hold no data")

    def retype(self, *args: Any, **kwargs: Any) -> bool:
        return True

    def initialize_connection(
        self, volume: Any, connector: Any, **kwargs: Any
    ) -> dict[str, Any]:
        return {"driver_volume_type": "fake", "data": {}}

    def get_volume_stats(self, refresh: bool = False) -> dict[str, Any]:
        return {
            "volume_backend_name": "fake",
            "vendor_name": "minicloud",
            "driver_version": self.VERSION,
            "storage_protocol": "fake",
            "total_capacity_gb": 100_000,
            "free_capacity_gb": 100_000,
            "reserved_percentage": 0,
            "multiattach": True,
        }
