variable "port_id" {
  type = string
}

resource "openstack_networking_floatingip_associate_v2" "db" {
  provider    = multidisk
  floating_ip = openstack_networking_floatingip_v2.db.address
  port_id     = var.port_id
}
