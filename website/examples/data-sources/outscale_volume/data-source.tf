data "outscale_volume" "archive" {
  provider = multidisk

  filter {
    name   = "tags"
    values = ["Name=archive"]
  }
}
