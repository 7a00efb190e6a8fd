resource "multidisk_snapshot" "before_upgrade" {
  cloud = "openstack"
  vm_id = openstack_compute_instance_v2.db.id
  disks = ["data"]
  name  = "before-upgrade"
}
