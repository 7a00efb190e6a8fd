# A VM with a boot disk and two data disks. Credentials come from OPENNEBULA_* variables.

terraform {
  required_providers {
    multidisk = { source = "providers.internal/storage/multidisk" }
  }
}

variable "data_gib" {
  type    = number
  default = 10
}

variable "log_gib" {
  type    = number
  default = 10
}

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
    image_id = 0
    size     = var.data_gib * 1024
    target   = "vdb"
    keep_as  = "db/data"
  }

  disk {
    image_id = 0
    size     = var.log_gib * 1024
    target   = "vdc"
  }
}
