// Package diskdiff decides what an edit to a VM's disk blocks does to its disks.
//
// [Diff] takes the disks that exist, the blocks that are wanted, a cloud's
// [Rules] and the user's [Policy]. It works out which block is which disk and
// returns the steps that lead from one to the other, each with its reason, or
// the reasons to replace the VM, or a refusal. [Create] and [Destroy] cover the
// two ends of a VM's life. A standalone volume is a VM with only a boot disk.
//
// The package is pure: it does no I/O and knows neither Terraform nor any cloud.
//
// # Which block is which disk
//
// The first rule that applies decides:
//
//  1. A block that names a disk, by KeepAs, Adopt or a volume's id, has that disk.
//  2. Equal labels.
//  3. The boot block has the boot disk, and equal devices pair unless their
//     labels differ: first a disk's real device, then the one its block had.
//  4. Among the rest, within one source, the simplest reading: identical blocks
//     and disks if that uses up either side, and otherwise their order, provided
//     that no block was removed and no other pairing leaves more disks unchanged.
//
// Anything else is ambiguous and is refused.
package diskdiff
