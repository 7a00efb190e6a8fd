resource "outscale_volume" "archive" {
  provider       = multidisk
  subregion_name = "eu-west-2a"
  size           = 100
  volume_type    = "gp2"

  tags {
    key   = "Name"
    value = "archive"
  }
}
