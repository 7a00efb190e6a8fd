data "outscale_snapshot" "archive" {
  provider = multidisk

  filter {
    name   = "descriptions"
    values = ["before the upgrade"]
  }
}
