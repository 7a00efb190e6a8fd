# A VM with a root volume and two data volumes. Credentials come from OSC_* variables.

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

resource "outscale_vm" "db" {
  provider = multidisk
  image_id = "ami-00000001"
  vm_type  = "tinav5.c1r1p2"

  block_device_mappings {
    device_name = "/dev/sda1"
    bsu {
      volume_size           = 30
      volume_type           = "gp2"
      delete_on_vm_deletion = true
    }
  }

  block_device_mappings {
    device_name = "/dev/sdb"
    keep_as     = "db/data"
    bsu {
      volume_size = var.data_gib
      volume_type = "gp2"
    }
  }

  block_device_mappings {
    device_name = "/dev/sdc"
    bsu {
      volume_size           = var.log_gib
      volume_type           = "gp2"
      delete_on_vm_deletion = true
    }
  }
}
