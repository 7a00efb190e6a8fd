# By the linked volume's id.
terraform import outscale_volume_link.archive vol-12345678
