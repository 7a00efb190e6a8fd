"""Nova's libvirt driver, unprivileged: a guest has no network card, and its console is a unix socket.

Everything that concerns disks is Nova's own code.
"""
import os
from typing import Any

from nova.virt.libvirt import config, driver


class Driver(driver.LibvirtDriver):
    def get_volume_connector(self, instance: Any) -> dict[str, Any]:
        # Nova asks root for the host's iSCSI and NVMe names, which RBD does not use.
        return {"host": driver.CONF.host, "ip": driver.CONF.my_ip, "multipath": False}

    def _create_consoles(self, guest_cfg: Any, instance: Any, flavor: Any, image_meta: Any) -> None:
        console = config.LibvirtConfigGuestSerial()
        console.type = "unix"
        console.source_path = os.path.join(os.environ["XDG_RUNTIME_DIR"], "consoles", instance.uuid)
        guest_cfg.add_device(console)

    def _get_guest_config(self, instance: Any, network_info: Any, *args: Any, **kwargs: Any) -> Any:
        return super()._get_guest_config(instance, [], *args, **kwargs)

    def _wire_nothing(self, *args: Any, **kwargs: Any) -> None:
        pass

    plug_vifs = unplug_vifs = _unplug_vifs = attach_interface = detach_interface = _wire_nothing
