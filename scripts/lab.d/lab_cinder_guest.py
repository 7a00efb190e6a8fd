"""Cinder's RBD driver, for a cluster without a manager and a user without sudo."""
from cinder import utils
from cinder.volume.drivers import rbd

# Cinder runs qemu-img through sudo, which the lab's own files do not need.
utils.get_root_helper = lambda: "env"


class Driver(rbd.RBDDriver):
    def _get_pool_stats(self) -> tuple[str, str]:
        # Only ceph-mgr knows the free and the total capacity.
        return "unknown", "unknown"
