// Package stacksim simulates OpenStack Zed: Keystone v3, Nova, Cinder, Glance
// and Neutron behind one handler, under /identity, /compute, /volume, /image
// and /network. It is seeded like the lab and obeys the lab's metadata faults
// (lab_slow_<op>, lab_fail_<op>, lab_devices=generic).
//
// Injected faults end asynchronous work as follows.
//
//	call            sim.WorkFails                     sim.WorkVanishes
//	create volume   error, the driver's message       error, the scheduler's message
//	extend          error_extending, with a message   old status and size, with a message
//	retype          old type, no message              the same
//	delete volume   error_deleting                    old status
//	snapshot        error, with a message             error
//	create server   ERROR, after making its volumes   ERROR, no valid host
//	delete server   ERROR, with a fault               old status
//	attach, detach  undone, the action shows Error    undone, the action shows no error
//	other actions   undone, the action shows Error    undone, the action shows no error
package stacksim

import (
	"cmp"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// Options shape a cloud. The zero value is like the lab.
type Options struct {
	// MaxCompute and MaxVolume are the highest microversions: "2.93" and "3.70".
	MaxCompute, MaxVolume string
	// VolumeCatalog lists Cinder's catalog entries in order: volumev3 alone.
	// The v2 API is served if an entry names it, and v3 unless all do.
	VolumeCatalog []VolumeEndpoint
	// Regions lists the regions: RegionOne alone. Each has its own servers,
	// volumes, ports and floating IPs. Env names the first.
	Regions []string
	// PageSize is the most that a page of Nova, Cinder or Glance holds: 1000.
	PageSize int
	// RetryAfter is the header of a throttled call: "1".
	RetryAfter string
	// ForbidOnlineExtend denies members the policy volume:extend_attached_volume.
	ForbidOnlineExtend bool
	// NoOnlineExtend makes the scheduler silently refuse to extend a volume in use.
	NoOnlineExtend bool
	// GenericNFS makes the backend fail to extend an attached volume, even of a
	// stopped server, which leaves it in error_extending. It fails to clone one too.
	GenericNFS bool
	// VolumeZones lists Cinder's zones, the default first: Zone alone.
	VolumeZones []string
	// OtherServerZones lists the zones that Nova has besides Zone, which is where a server goes that names none.
	OtherServerZones []string
	// NoCrossZoneAttach makes Nova refuse a volume from another zone than the server's.
	NoCrossZoneAttach bool
	// NoDeviceTags stands for VMware, Ironic and z/VM, which refuse a tag on a
	// disk: a build fails, and an attach is refused.
	NoDeviceTags bool
	// MembersChooseHosts lets members send host and hypervisor_hostname.
	MembersChooseHosts bool
	// DNS gives floating IPs dns_name and dns_domain.
	DNS bool
}

// VolumeEndpoint is one of Cinder's entries in the catalog.
type VolumeEndpoint struct {
	Type string // volume, volumev2, volumev3 or block-storage
	API  string // "v2" or "v3", or empty for a URL without version and project
}

// Cloud is a simulated OpenStack.
type Cloud struct {
	core                  sim.Core
	options               Options
	maxCompute, maxVolume int
	servesV2, servesV3    bool
	quota                 Quota

	serial      int
	tokens      map[string]*token
	servers     map[string]*server
	volumes     map[string]*volume
	snapshots   map[string]*snapshot
	backups     map[string]*backup
	messages    map[string]*message
	disks       map[sim.Identity]*disk
	images      []*image
	networks    []*network
	ports       map[string]*port
	floatingIPs map[string]*floatingIP
	creates     map[string][]byte // request bodies, by the id of what they made
}

var _ sim.Cloud = (*Cloud)(nil)

// New returns a seeded cloud. It panics on a malformed microversion.
func New(options Options) *Cloud {
	if len(options.VolumeCatalog) == 0 {
		options.VolumeCatalog = []VolumeEndpoint{{"volumev3", "v3"}}
	}
	if len(options.Regions) == 0 {
		options.Regions = []string{Region}
	}
	if len(options.VolumeZones) == 0 {
		options.VolumeZones = []string{Zone}
	}
	options.PageSize = cmp.Or(options.PageSize, 1000)
	options.RetryAfter = cmp.Or(options.RetryAfter, "1")
	c := &Cloud{
		options:     options,
		maxCompute:  mustMinor(2, cmp.Or(options.MaxCompute, "2.93")),
		maxVolume:   mustMinor(3, cmp.Or(options.MaxVolume, "3.70")),
		tokens:      map[string]*token{},
		servers:     map[string]*server{},
		volumes:     map[string]*volume{},
		snapshots:   map[string]*snapshot{},
		backups:     map[string]*backup{},
		messages:    map[string]*message{},
		disks:       map[sim.Identity]*disk{},
		images:      slices.Clone(images),
		networks:    seedNetworks(),
		ports:       map[string]*port{},
		floatingIPs: map[string]*floatingIP{},
		creates:     map[string][]byte{},
	}
	for _, entry := range options.VolumeCatalog {
		c.servesV2 = c.servesV2 || entry.API == "v2"
		c.servesV3 = c.servesV3 || entry.API != "v2"
	}
	c.core.SetPace(slowTick, slowWork)
	return c
}

// Core gives access to the request log, the faults and the clock.
func (c *Cloud) Core() *sim.Core { return &c.core }

// Env returns the variables that log in as the member "lab".
func (c *Cloud) Env(baseURL string) map[string]string {
	return map[string]string{
		"OS_AUTH_URL":             baseURL + "/identity/v3",
		"OS_IDENTITY_API_VERSION": "3",
		"OS_REGION_NAME":          c.options.Regions[0],
		"OS_USERNAME":             User,
		"OS_PASSWORD":             Password,
		"OS_PROJECT_NAME":         Project,
		"OS_USER_DOMAIN_NAME":     "Default",
		"OS_PROJECT_DOMAIN_NAME":  "Default",
	}
}

// owner says whose an object is, and where.
type owner struct{ project, user, region string }

// record is what every object has.
type record struct {
	owner
	id               string
	serial           int // the order of creation
	created, updated time.Time
}

func (r *record) head() *record { return r }

type recorded interface{ head() *record }

func (c *Cloud) newRecord(o owner) record {
	c.serial++
	return record{owner: o, id: uuid.NewString(), serial: c.serial, created: c.core.Now(), updated: c.core.Now()}
}

// disk is the data behind a volume or a hypervisor's local disk.
type disk struct {
	identity sim.Identity
	contents string
	volume   *volume
	local    *mapping
}

func (c *Cloud) newDisk(d disk) *disk {
	d.identity = c.core.NewIdentity()
	c.disks[d.identity] = &d
	return &d
}
