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
  }

}

resource "openstack_networking_floatingip_v2" "extra" {
  provider = multidisk
  pool     = "public"
}

resource "openstack_networking_floatingip_associate_v2" "extra" {
  provider    = multidisk
  floating_ip = openstack_networking_floatingip_v2.extra.address
  port_id     = "1c264fa6-244a-4a66-89b9-8daf205e5adc"
}

resource "openstack_blockstorage_volume_v3" "extra" {
  provider             = multidisk
  name                 = "db-extra"
  size                 = 1 + var.growth
  enable_online_resize = true
}

resource "openstack_compute_volume_attach_v2" "extra" {
  provider    = multidisk
  instance_id = openstack_compute_instance_v2.vm.id
  volume_id   = openstack_blockstorage_volume_v3.extra.id
}
