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

resource "openstack_compute_instance_v2" "vm" {
  provider    = multidisk
  name        = "db"
  flavor_name = "lab.small"
  network {
    name = "private"
  }
  block_device {
    source_type           = "image"
    uuid                  = "11111111-1111-4111-8111-111111111111"
    destination_type      = "volume"
    boot_index            = 0
    volume_size           = 10
    delete_on_termination = true
  }
  block_device {
    source_type           = "blank"
    destination_type      = "volume"
    boot_index            = -1
    volume_size           = (3 + var.growth) * 1
    delete_on_termination = true
    label                 = "data"
  }
  block_device {
    source_type           = "blank"
    destination_type      = "volume"
    boot_index            = -1
    volume_size           = 8
    delete_on_termination = true
    volume_type           = "fast"
  }
  block_device {
    source_type           = "blank"
    destination_type      = "volume"
    boot_index            = -1
    volume_size           = 9
    delete_on_termination = true
  }

}
