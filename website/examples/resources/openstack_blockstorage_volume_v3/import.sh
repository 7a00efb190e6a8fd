# By the volume's id.
terraform import openstack_blockstorage_volume_v3.archive c0b7e5d2-81a4-4f36-b9c3-7e2a1d6f4085
