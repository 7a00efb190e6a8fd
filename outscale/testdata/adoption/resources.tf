variable "sdb" { default = 20 }
variable "xvdc" { default = 10 }
variable "logs" { default = 5 }

resource "outscale_vm" "vm" {
  image_id           = "ami-00000001"
  vm_type            = "tinav5.c1r1p2"
  keypair_name       = "admin"
  subnet_id          = "subnet-00000001"
  security_group_ids = ["sg-00000001", "sg-00000002"]

  block_device_mappings {
    device_name = "/dev/sda1"
    bsu {
      volume_size           = 50
      volume_type           = "gp2"
      delete_on_vm_deletion = true
    }
  }
  block_device_mappings {
    device_name = "/dev/sdb"
    bsu {
      volume_size = var.sdb
      volume_type = "gp2"
      iops        = null
      tags {
        key   = "role"
        value = "data"
      }
    }
  }
  block_device_mappings {
    device_name = "/dev/xvdc"
    bsu {
      volume_size = var.xvdc
      volume_type = "io1"
      iops        = 500
      snapshot_id = "snap-00000005"
    }
  }
  tags {
    key   = "Name"
    value = "db"
  }
}

resource "outscale_volume" "logs" {
  subregion_name = outscale_vm.vm.placement_subregion_name
  size           = var.logs
  tags {
    key = "logs"
  }
}

resource "outscale_volume_link" "logs" {
  device_name = "/dev/xvdd"
  vm_id       = outscale_vm.vm.id
  volume_id   = outscale_volume.logs.id
}

resource "outscale_snapshot" "logs" {
  volume_id   = outscale_volume_link.logs.volume_id
  description = "before adoption"
}
