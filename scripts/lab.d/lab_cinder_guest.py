"""Cinder's RBD driver, for a cluster without a manager and a user without sudo."""
import configparser

from cinder import utils
from cinder.volume.drivers import rbd

# Cinder runs qemu-img through sudo, which the lab's own files do not need.
utils.get_root_helper = lambda: "env"


class Driver(rbd.RBDDriver):
    def _get_pool_stats(self) -> tuple[str, str]:
        # Only ceph-mgr knows the free and the total capacity.
        return "unknown", "unknown"

    def _get_mon_addrs(self) -> tuple[list[str], list[str]]:
        # Cinder runs "ceph mon dump" for each attachment. On a busy machine a new client can send
        # its command before it has the cluster's id, and the monitor then refuses it with EPERM.
        conf = configparser.ConfigParser()
        conf.read(self.configuration.rbd_ceph_conf)
        _, host, port = conf["global"]["mon_host"].split(":")
        return [host], [port]
