# By the VM's id. An import writes a block for each disk.
terraform import opennebula_virtual_machine.db 42
