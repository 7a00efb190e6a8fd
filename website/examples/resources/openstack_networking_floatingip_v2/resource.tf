resource "openstack_networking_floatingip_v2" "db" {
  provider = multidisk
  pool     = "public"
}
