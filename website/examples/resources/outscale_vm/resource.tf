resource "outscale_vm" "db" {
  provider = multidisk
  image_id = "ami-00000001"
  vm_type  = "tinav5.c1r1p2"

  block_device_mappings {
    device_name = "/dev/sda1"
    bsu {
      volume_size           = 30
      delete_on_vm_deletion = true
    }
  }

  block_device_mappings {
    label       = "data"
    device_name = "/dev/sdb"
    bsu {
      volume_size = 10
      volume_type = "gp2"
    }
  }
}
