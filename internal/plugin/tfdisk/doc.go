// Package tfdisk joins Terraform to diskdiff and diskapply. It owns a VM's list of disk
// blocks ([Blocks]), a standalone volume's size ([Volume]), disk_policy, disk_changes
// and the preview.
//
// The SDK pairs the elements of a list by position, so it never sees the disk blocks.
// A cloud describes them in a [Blocks]. For each request the protocol server makes a
// [BlocksPlan] or a [BlocksOperation], which the resource's functions call:
//
//	Preflight  BlocksPlan.Edits, to learn which facts to ask the cloud for
//	Plan       BlocksPlan.Decide, with the cloud's rules
//	Create     BlocksOperation.NewDisks, for the disks to make
//	Read       BlocksOperation.Observe, with every attached disk
//	Update     BlocksOperation.Apply, before any other change
//	Delete     BlocksOperation.AllowDestroy, with every attached disk, and CopyBeforeDestroy
//
// A disk with a keep_as name is found and made through the cloud's [Store], which the
// server calls by itself. The resource then only attaches [NewDisk.Existing].
//
// The server then calls Finish, which gives the preview or the new state.
// [VolumePlan] and [VolumeOperation] work in the same way.
package tfdisk
