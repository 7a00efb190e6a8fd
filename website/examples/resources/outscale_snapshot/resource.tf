resource "outscale_snapshot" "archive" {
  provider    = multidisk
  volume_id   = outscale_volume.archive.id
  description = "before the upgrade"
}
