data "opennebula_image" "data" {
  provider = multidisk
  name     = "db-data"
}
