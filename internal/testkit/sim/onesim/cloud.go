// Package onesim simulates OpenNebula's oned 7.0.2 behind its XML-RPC API.
//
// It shares no code with the provider's client, so that a mistake in one cannot
// hide in the other. A new cloud has images 0, 2 and 3 (DATABLOCK) and 1 (OS),
// all qcow2 of 1024 MB; datastores 0 (system) and 1 (images); network 0;
// security group 0; template 0; groups 0 (oneadmin) and 1 (users); and two
// users, oneadmin and a regular one.
//
// sim.WorkFails makes the driver fail and leave sim.FailureText in ERROR, and
// sim.WorkVanishes makes it fail without a word. A new VM then ends in
// PROLOG_FAILURE, or in BOOT_FAILURE if the fault strikes one.vm.deploy.
package onesim

import (
	"cmp"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// The accounts, as OPENNEBULA_USERNAME and OPENNEBULA_PASSWORD take them.
const (
	AdminName       = "oneadmin"
	AdminPassword   = "simulated-admin-password"
	RegularName     = "tenant"
	RegularPassword = "simulated-tenant-password"
)

// Options vary the cloud. The zero value is the usual one.
type Options struct {
	// Regular makes Env name the regular user, whom quotas, permissions and
	// restricted attributes bind. That user then owns what SeedVMs makes.
	Regular bool
	// NoScheduler leaves a pending VM alone until one.vm.deploy.
	NoScheduler bool
	// CopyingDatastore gives the image datastore an LN_TARGET of SYSTEM. A VM then
	// works on a copy of a persistent image. The image shows the copy's growth
	// only when the VM ends, and never gets its writes if the VM is deleted.
	CopyingDatastore bool
	// WipingDetach makes a detach fail only after storage has zeroed the disk.
	WipingDetach bool
	// AllowETHUpdates is CONTEXT_ALLOW_ETH_UPDATES, which lets a context's ETH keys be edited.
	AllowETHUpdates bool
	// RestrictedSerial adds DISK/SERIAL to VM_RESTRICTED_ATTR.
	RestrictedSerial bool
	// Version is what one.system.version answers in place of 7.0.2. Nothing else changes with it.
	Version string
}

// Cloud is a simulated OpenNebula. It implements sim.Cloud.
type Cloud struct {
	core    sim.Core
	options Options
	// later is core.Later, except where a test steps through the stages.
	later func(sim.Kind, func())

	admin, regular *user
	groups         []string // names, by id
	networks       []*network
	securityGroups []string // names, by id
	vmGroups       []vmGroup
	templates      []*vmTemplate
	vms            map[int]*vm // terminated ones too, as in oned
	images         map[int]*image
	datastores     map[int]datastore
	nextVM         int
	nextImage      int
}

var _ sim.Cloud = (*Cloud)(nil)

const seededTemplate = `CPU="0.1" MEMORY="128" ROLE="web"
DISK=[IMAGE_ID="1",SIZE="4096"] DISK=[IMAGE_ID="0",SIZE="2048"] NIC=[NETWORK_ID="0"]
CONTEXT=[NETWORK="YES"] GRAPHICS=[LISTEN="0.0.0.0",TYPE="VNC"]`

// New returns a seeded cloud without VMs.
func New(options Options) *Cloud {
	c := &Cloud{
		options:  options,
		admin:    &user{id: 0, name: AdminName, password: AdminPassword},
		regular:  &user{id: 2, group: 1, name: RegularName, password: RegularPassword},
		groups:   []string{"oneadmin", "users"},
		networks: []*network{{name: "net0", prefix: [3]byte{192, 0, 2}, leased: map[byte]bool{}}},
		vms:      map[int]*vm{},
		images:   map[int]*image{},
	}
	c.securityGroups = []string{"default"}
	c.datastores = map[int]datastore{imageDatastore: {"default", "dummy"}}
	c.later = c.core.Later
	c.core.Do(func() {
		for _, name := range []string{"data", "os", "data2", "data3"} {
			img := c.addImage(c.admin, name, template{{name: "DEV_PREFIX", value: "vd"}})
			img.kind, img.format, img.size, img.seeded = imageDatablock, "qcow2", 1024, true
			if name == "os" {
				img.kind = imageOS
			}
			img.mode[otherUse] = 1
			c.fill(img, "")
		}
		body, err := parseTemplate(seededTemplate)
		if err != nil {
			panic(err)
		}
		c.addTemplate(c.admin, "base", body)
	})
	return c
}

// Core gives access to the request log, the faults and the clock.
func (c *Cloud) Core() *sim.Core { return &c.core }

// Env returns the variables that point a client at the cloud.
func (c *Cloud) Env(baseURL string) map[string]string {
	return map[string]string{
		"OPENNEBULA_ENDPOINT": strings.TrimSuffix(baseURL, "/") + rpcPath,
		"OPENNEBULA_USERNAME": c.client().name,
		"OPENNEBULA_PASSWORD": c.client().password,
	}
}

// client is the user that Env names.
func (c *Cloud) client() *user {
	if c.options.Regular {
		return c.regular
	}
	return c.admin
}

func (c *Cloud) systemVersion(*call) (any, error) { return cmp.Or(c.options.Version, "7.0.2"), nil }
