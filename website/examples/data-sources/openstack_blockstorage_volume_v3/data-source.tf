data "openstack_blockstorage_volume_v3" "archive" {
  provider = multidisk
  name     = "archive"
}
