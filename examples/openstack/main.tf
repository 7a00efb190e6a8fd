# A VM with a boot volume and two data volumes. Credentials come from OS_* variables.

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

resource "openstack_compute_instance_v2" "db" {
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
    volume_size           = 30
    delete_on_termination = true
  }

  block_device {
    keep_as          = "db/data"
    source_type      = "blank"
    destination_type = "volume"
    boot_index       = -1
    volume_size      = var.data_gib
  }

  block_device {
    label                 = "log"
    source_type           = "blank"
    destination_type      = "volume"
    boot_index            = -1
    volume_size           = var.log_gib
    delete_on_termination = true
  }
}
