resource "openstack_compute_volume_attach_v2" "archive" {
  provider    = multidisk
  instance_id = openstack_compute_instance_v2.db.id
  volume_id   = openstack_blockstorage_volume_v3.archive.id
}
