"""Nova's own fake driver, plus snapshots, same-host resize and restarts."""

# OpenStack is only in minicloud's own virtualenv, and has no type annotations.
# mypy: disable-error-code="import-not-found, import-untyped, misc, untyped-decorator"

import io
from typing import Any, ClassVar

from nova import context as nova_context
from nova import objects
from nova.compute import power_state, task_states
from nova.image import glance
from nova.virt import fake


class Hypervisor(fake.FakeDriverWithoutFakeNodes):
    capabilities: ClassVar = {
        **fake.FakeDriver.capabilities,
        "supports_migrate_to_same_host": True,
    }

    def init_host(self, host: str) -> None:
        # Guests exist only in memory: bring back those the database knows.
        super().init_host(host)
        for server in objects.InstanceList.get_by_host(
            nova_context.get_admin_context(),
            host,
            expected_attrs=["info_cache", "flavor"],
        ):
            self.spawn(None, server, None, None, None, None, server.get_network_info())
            self.instances[server.uuid].state = server.power_state

    def get_host_ip_addr(self) -> str:
        return "127.0.0.1"

    def snapshot(
        self, context: Any, instance: Any, image_id: str, update_task_state: Any
    ) -> None:
        update_task_state(task_state=task_states.IMAGE_PENDING_UPLOAD)
        update_task_state(
            task_state=task_states.IMAGE_UPLOADING,
            expected_state=task_states.IMAGE_PENDING_UPLOAD,
        )
        formats = {"disk_format": "raw", "container_format": "bare"}
        glance.API().update(
            context, image_id, formats, io.BytesIO(bytes(1024)), purge_props=False
        )

    def destroy(
        self, context: Any, instance: Any, network_info: Any, *args: Any, **kwargs: Any
    ) -> None:
        # Release the ports, so that another server can attach them.
        for vif in network_info or ():
            self._interfaces.pop(vif["id"], None)
        super().destroy(context, instance, network_info, *args, **kwargs)

    def pause(self, instance: Any) -> None:
        self.instances[instance.uuid].state = power_state.PAUSED

    def unpause(self, instance: Any) -> None:
        self.power_on(None, instance, None)

    def suspend(self, context: Any, instance: Any) -> None:
        self.power_off(instance)

    def resume(
        self, context: Any, instance: Any, network_info: Any, *args: Any, **kwargs: Any
    ) -> None:
        self.power_on(context, instance, network_info)
