// Package tfdisk joins Terraform to diskdiff and diskapply. It owns a VM's list
// of disk blocks ([Blocks]), a standalone volume's size ([Volume]), disk_policy,
// disk_changes and the preview.
//
// The SDK pairs the elements of a list by position, so it never sees the disk
// blocks: they are planned and recorded here, from the raw values. A cloud
// describes its blocks in a [Blocks], gives that to its resource as the keeper,
// and calls it from each of the resource's functions:
//
//	Plan    Blocks.Plan, with the cloud's rules
//	Create  Blocks.Wanted, for the disks to make
//	Read    Blocks.Observe, with every attached disk
//	Update  Blocks.Apply, before any other change
//	Delete  AllowDestroy, with every attached disk
package tfdisk
