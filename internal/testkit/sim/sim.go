// Package sim holds what the simulated clouds share: the view of them that
// tests judge by, a request log, fault injection and a clock for asynchronous
// work. Each cloud is a subpackage. None of it is linked into the provider.
package sim

import "net/http"

// Cloud is a simulated cloud: its wire protocol, and the truth behind it.
// All methods are safe for concurrent use.
type Cloud interface {
	http.Handler

	// Core gives access to the request log, the faults and the clock.
	Core() *Core
	// Env returns the variables that point a client at the cloud when it is
	// served at baseURL.
	Env(baseURL string) map[string]string

	// VMs lists the VMs that exist, oldest first.
	VMs() []VM
	// Disks lists every disk whose data exists, attached or not, oldest first.
	// A disk saved as an image is one. Seeded images are not.
	Disks() []Disk
	// Write sets a disk's contents, as a guest would.
	Write(disk Identity, contents string) error

	// The rest act as an administrator would, outside Terraform. They finish
	// at once and leave nothing in the request log.

	// GrowDisk gives a disk a larger size.
	GrowDisk(disk Identity, mib int64) error
	// AttachDisk attaches a new blank disk to a VM at the first free device.
	AttachDisk(vmID string, mib int64) (Identity, error)
	// DetachDisk detaches a disk, with what that means for its data here.
	DetachDisk(disk Identity) error
	// DeleteVM deletes a VM and the disks that die with it.
	DeleteVM(vmID string) error
}

// Snapshotter is a [Cloud] that tells the provider's snapshots from its disks.
type Snapshotter interface {
	// Snapshots lists them oldest first, finished or not. [Cloud.Disks] leaves them out.
	Snapshots() []Disk
}

// Console is a [Cloud] that tells how a disk shows to its users.
type Console interface {
	Shows(disk Identity) (name string, metadata map[string]string)
}

// Identity tells disks apart for good. No API shows it and none is reused.
type Identity int

// VM is a virtual machine as it really is.
type VM struct {
	ID      string
	Name    string
	Type    string // the flavor's name, the VM type, or the memory in MiB
	Running bool
	Stops   int // how often the guest was stopped or restarted
}

// Disk is a disk as it really is.
type Disk struct {
	Identity   Identity
	ID         string // the cloud's own id, which it may reuse
	VM         string // the first VM that holds it; empty when detached
	Device     string
	MiB        int64
	Type       string // the volume type; the cache mode on OpenNebula
	Boot       bool
	DiesWithVM bool
	Contents   string
}
