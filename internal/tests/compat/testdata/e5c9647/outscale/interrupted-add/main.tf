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

resource "outscale_vm" "vm" {
  provider = multidisk
  image_id = "ami-00000001"
  vm_type  = "tinav5.c1r1p2"
  tags {
    key   = "Name"
    value = "db"
  }
  block_device_mappings {
    device_name = "/dev/sda1"
    bsu {
      volume_size           = 10
      delete_on_vm_deletion = true
    }
  }
  block_device_mappings {
    device_name = "/dev/sdb"
    bsu {
      volume_size           = (3 + var.growth) * 1
      delete_on_vm_deletion = true
    }
    label = "data"
  }
  block_device_mappings {
    device_name = "/dev/sdc"
    bsu {
      volume_size           = 8
      delete_on_vm_deletion = true
      volume_type           = "gp2"
    }
  }

}
