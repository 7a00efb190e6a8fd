# By the VM's id. An import writes a block for each disk.
terraform import outscale_vm.db i-12345678
