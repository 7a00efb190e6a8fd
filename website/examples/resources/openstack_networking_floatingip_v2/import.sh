# By the floating IP's id, and not its address.
terraform import openstack_networking_floatingip_v2.db 9d4e7a13-5c26-4b80-a7f1-3e8b0c2d6947
