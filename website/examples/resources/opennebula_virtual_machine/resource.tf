resource "opennebula_virtual_machine" "db" {
  provider = multidisk
  name     = "db"
  cpu      = 1
  memory   = 1024

  disk {
    image_id = 1
    size     = 30 * 1024
    target   = "vda"
  }

  disk {
    label    = "data"
    image_id = opennebula_image.data.id
    size     = 10 * 1024
    target   = "vdb"
  }
}
