terraform {
  required_providers {
    multidisk = { source = "providers.internal/storage/multidisk" }
  }
}

# Every block is optional.
provider "multidisk" {
  openstack {
    cloud = "prod"
  }

  opennebula {
    endpoint = "https://one.example.com/RPC2"
  }

  outscale {
    profile = "prod"
  }

  disk_policy {
    on_discard = "keep"
  }
}
