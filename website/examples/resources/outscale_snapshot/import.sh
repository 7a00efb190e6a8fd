# By the snapshot's id.
terraform import outscale_snapshot.archive snap-12345678
