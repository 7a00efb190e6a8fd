resource "openstack_blockstorage_volume_v3" "archive" {
  provider             = multidisk
  name                 = "archive"
  size                 = 100
  enable_online_resize = true
}
