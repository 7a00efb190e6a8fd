// Package oscsim simulates the Outscale API: VMs, volumes, update tasks,
// snapshots, images, NICs, quotas and tags, behind SigV4 authentication.
//
// Where the real cloud's behaviour is not known, the simulator takes the
// reading that is harder on a client. Where neither is, Options offers both.
//
// The faults sim.WorkFails and sim.WorkVanishes end each call's work like this:
//
//	UpdateVolume    the task is failed, with a comment; or canceled
//	CreateVolume    the volume is in error; or disappears
//	CreateSnapshot  the snapshot is in error; or disappears
//	CreateVms       the VM is terminated with all its volumes, with a reason; or none
//	StartVms        the VM is stopped again, with a reason; or none
//	StopVms         the VM is running again, with a reason; or none
//	DeleteVms       the VM is as it was, with a reason; or none
//
// LinkVolume, UnlinkVolume, DeleteVolume, DeleteSnapshot, RebootVms, the tag calls and the
// other NIC calls have no place for a reason, so both faults leave the object as it was.
// UpdateVm, CreateNic and UpdateNic answer with their result, and neither fault touches them.
//
// Structs that go on the wire keep the API's spelling for their fields.
package oscsim

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// Options chooses the region and, where the real cloud's behaviour is not
// known, one of its readings.
type Options struct {
	// Region is eu-west-2 unless set. Its subregions end in a, b and c.
	Region string

	// VolumeChangesFirst makes a volume show its new values while its update
	// task is still active. Otherwise the task completes first.
	// Outscale's own provider needs it to grow a volume reliably.
	VolumeChangesFirst bool
	// ForgetFinishedTasks unlists an update task as soon as it ends.
	ForgetFinishedTasks bool
	// UpdateCoolDown is how long a volume refuses an update after the last.
	UpdateCoolDown time.Duration

	// TokensDieWithObjects lets a client token make a new object once its first
	// is deleted. Otherwise the call answers with the dead one.
	TokensDieWithObjects bool
	// TokensCheckParameters refuses a client token that returns with other
	// parameters. Otherwise the call answers with the first object.
	TokensCheckParameters bool

	// ReadYourWrites lists a new object at once. Otherwise the first read misses
	// it, if that read comes while it is still in its first state.
	// Outscale's own provider needs it: it crashes on such a read.
	ReadYourWrites bool
	// LateTags shows the result of a tag call a stage after its reply.
	LateTags bool

	// DefaultPageSize cuts a list that is asked for without a page size; 0 does not.
	DefaultPageSize int
	// MissingTagTarget is how the tag calls answer for a volume or a snapshot that does not exist.
	MissingTagTarget TagAnswer

	// VolumeQuota and SnapshotQuota limit each account; 0 is without limit. [Cloud.SetQuota] sets any other.
	VolumeQuota, SnapshotQuota int
}

// Cloud is a simulated Outscale region with two accounts.
type Cloud struct {
	core    sim.Core
	options Options

	main, other *account
	images      map[string]*image
	public      map[string]*snapshot     // snapshots that every account may read
	disks       map[sim.Identity]*volume // the volumes whose data exists

	serial     int // the number in the latest id
	replies    int
	addresses  int
	pageEpoch  int // page tokens of an earlier epoch have expired
	noCapacity bool
	busyUntil  time.Time // until when the platform throttles writes
	limit      rateLimit
	quotas     usage
}

var _ sim.Cloud = (*Cloud)(nil)

// account is everything that one pair of keys can see.
type account struct {
	*Cloud
	id, accessKey, secretKey string
	lockout

	vms       map[string]*vm
	volumes   map[string]*volume
	tasks     map[string]*task
	snapshots map[string]*snapshot
	subnets   map[string]*subnet
	groups    map[string]*group
	nics      map[string]*nic
	keypairs  []string
	tags      map[string]map[string]string // by resource id, then key
	tokens    map[tokenKey]tokenUse
	unseen    map[string]bool     // new objects that the next read misses
	usedIPs   map[netip.Addr]bool // in the Net
}

// New returns a cloud that holds only what the package's constants name.
func New(options Options) *Cloud {
	options.Region = cmp.Or(options.Region, DefaultRegion)
	c := &Cloud{options: options, disks: map[sim.Identity]*volume{}, serial: 0x1000}
	c.quotas = usage{"volume_limit": options.VolumeQuota, "snapshot_limit": options.SnapshotQuota}
	c.main = c.newAccount(AccountID, AccessKey, SecretKey)
	c.other = c.newAccount(OtherAccountID, OtherAccessKey, OtherSecretKey)
	c.seedImages()
	c.seedNetwork()
	return c
}

func (c *Cloud) newAccount(id, accessKey, secretKey string) *account {
	return &account{
		Cloud: c, id: id, accessKey: accessKey, secretKey: secretKey,
		vms:       map[string]*vm{},
		volumes:   map[string]*volume{},
		tasks:     map[string]*task{},
		snapshots: map[string]*snapshot{},
		subnets:   map[string]*subnet{},
		groups:    map[string]*group{},
		nics:      map[string]*nic{},
		tags:      map[string]map[string]string{},
		tokens:    map[tokenKey]tokenUse{},
		unseen:    map[string]bool{},
		usedIPs:   map[netip.Addr]bool{},
	}
}

// Core gives access to the request log, the faults and the clock.
func (c *Cloud) Core() *sim.Core { return &c.core }

// Env returns the variables that point a client at the main account.
func (c *Cloud) Env(baseURL string) map[string]string { return c.main.env(baseURL) }

// OtherEnv is Env for a second account, which sees nothing of the first.
func (c *Cloud) OtherEnv(baseURL string) map[string]string { return c.other.env(baseURL) }

func (a *account) env(baseURL string) map[string]string {
	return map[string]string{
		"OSC_ENDPOINT_API": baseURL + apiPath,
		"OSC_ACCESS_KEY":   a.accessKey,
		"OSC_SECRET_KEY":   a.secretKey,
		"OSC_REGION":       a.options.Region,
	}
}

// Subregion is where VMs go unless told otherwise, and where the subnets are.
func (c *Cloud) Subregion() string { return c.options.Region + "a" }

func (c *Cloud) checkSubregion(name string) error {
	switch name {
	case c.options.Region + "a", c.options.Region + "b", c.options.Region + "c":
		return nil
	}
	return invalid(codeBadValue, "The subregion '%s' does not exist.", name)
}

// newID returns an id. Ids with one prefix sort in order of creation.
func (c *Cloud) newID(prefix string) string {
	c.serial++
	return fmt.Sprintf("%s-%08x", prefix, c.serial)
}

const timeLayout = "2006-01-02T15:04:05.000Z"

func (c *Cloud) timestamp() string { return c.core.Now().UTC().Format(timeLayout) }

// hideOnce makes the next read miss a new object.
func (a *account) hideOnce(id string) {
	if !a.options.ReadYourWrites {
		a.unseen[id] = true
	}
}

// disorder takes a list whose order the API does not promise out of the order
// that a client would expect.
func disorder[T any](c *Cloud, list []T) []T {
	slices.Reverse(list)
	sim.Shuffle(&c.core, list)
	return list
}
