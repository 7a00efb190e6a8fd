# By the volume's id.
terraform import outscale_volume.archive vol-12345678
