# By the server's id. An import writes a block for each disk.
terraform import openstack_compute_instance_v2.db 6f1c2a9e-3b7d-4e58-9a10-2c4d8e7f5b31
