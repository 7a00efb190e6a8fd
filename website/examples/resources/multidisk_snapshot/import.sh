# The cloud, and the resource's id or that of one of its snapshots. On OpenStack a region may stand between them.
terraform import multidisk_snapshot.before_upgrade openstack/set-ab2cd3ef4gh5ij6k
