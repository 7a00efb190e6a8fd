package sim

import "slices"

// Kind says what a request asks for, in the same words on every cloud.
type Kind string

// The kinds of request. All but Read and Login are writes.
const (
	Read       Kind = "read"
	Login      Kind = "login"
	CreateVM   Kind = "create VM"
	DeleteVM   Kind = "delete VM"
	StopVM     Kind = "stop VM"
	StartVM    Kind = "start VM"
	ResizeVM   Kind = "resize VM"
	CreateDisk Kind = "create disk"
	DeleteDisk Kind = "delete disk"
	GrowDisk   Kind = "grow disk" // even if the same call changes more
	ModifyDisk Kind = "modify disk"
	AttachDisk Kind = "attach disk"
	DetachDisk Kind = "detach disk"
	SaveDisk   Kind = "save disk" // a snapshot, or a copy as an image
	OtherWrite Kind = "other write"
)

// IsWrite reports whether requests of this kind change the cloud.
func (k Kind) IsWrite() bool { return k != Read && k != Login }

// Request is one entry of the request log.
type Request struct {
	Kind Kind
	// Call is the cloud's own name for it: "one.vm.info", "ReadVms", or the
	// HTTP method and path.
	Call string
	// VM and Disk are the cloud's ids of the objects it names, if any.
	VM, Disk string

	// The core fills in the rest.
	Number     int // its position in the log, from 1
	Fault      Fault
	ReplyBytes int
}

// Requests returns the log of all requests so far.
func (c *Core) Requests() (log []Request) {
	c.Do(func() { log = slices.Clone(c.requests) })
	return log
}
