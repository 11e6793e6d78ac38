"""A Manila share driver that accepts everything and stores nothing."""

from typing import Any

from manila.share import driver


def nothing(*args: Any, **kwargs: Any) -> None:
    return None


class Filer(driver.ShareDriver):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__([False, True], *args, **kwargs)

    delete_share = ensure_share = extend_share = shrink_share = nothing
    create_snapshot = delete_snapshot = revert_to_snapshot = nothing
    update_access = _teardown_server = nothing

    def create_share(self, context: Any, share: Any, *args: Any, **kwargs: Any) -> Any:
        return [{"path": f"192.0.2.1:/{share['id']}", "is_admin_only": False}]

    create_share_from_snapshot = create_share

    def get_network_allocations_number(self) -> int:
        return 1  # a share server holds a real port on its share network

    def _setup_server(self, *args: Any, **kwargs: Any) -> dict[str, str]:
        return {}

    def _update_share_stats(self, data: Any = None) -> None:
        super()._update_share_stats(
            {
                "share_backend_name": self.configuration.config_group,
                "vendor_name": "minicloud",
                "storage_protocol": "NFS_CIFS_GLUSTERFS_HDFS_CEPHFS_MAPRFS",
                "total_capacity_gb": 100_000,
                "free_capacity_gb": 100_000,
                "snapshot_support": True,
                "create_share_from_snapshot_support": True,
                "revert_to_snapshot_support": True,
            }
        )
