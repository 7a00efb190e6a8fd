resource "opennebula_image" "data" {
  provider     = multidisk
  name         = "db-data"
  datastore_id = 1
  type         = "DATABLOCK"
  size         = 10 * 1024
  persistent   = true
}
