# By <instance_id>/<volume_id>.
terraform import openstack_compute_volume_attach_v2.archive 6f1c2a9e-3b7d-4e58-9a10-2c4d8e7f5b31/c0b7e5d2-81a4-4f36-b9c3-7e2a1d6f4085
