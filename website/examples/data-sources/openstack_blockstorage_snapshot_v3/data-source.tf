data "openstack_blockstorage_snapshot_v3" "nightly" {
  provider    = multidisk
  name        = "nightly"
  most_recent = true
}
