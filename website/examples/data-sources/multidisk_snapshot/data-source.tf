data "multidisk_snapshot" "newest" {
  cloud = "openstack"
  disk  = "data"
}
