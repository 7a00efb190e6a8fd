resource "outscale_volume_link" "archive" {
  provider    = multidisk
  vm_id       = outscale_vm.db.id
  volume_id   = outscale_volume.archive.id
  device_name = "/dev/xvdc"
}
