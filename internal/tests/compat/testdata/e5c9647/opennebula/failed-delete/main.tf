terraform {
  required_providers {
    multidisk = { source = "providers.internal/storage/multidisk" }
  }
}

provider "multidisk" {

}

variable "growth" {
  default = 0
}

resource "opennebula_virtual_machine" "vm" {
  provider = multidisk
  name     = "db"
  cpu      = 1
  memory   = 1024
  disk {
    image_id = 1
    size     = 10240
  }
  disk {
    image_id = 0
    size     = (3 + var.growth) * 1024
    label    = "data"
  }
  disk_policy {
    on_discard = "delete"
  }

}
