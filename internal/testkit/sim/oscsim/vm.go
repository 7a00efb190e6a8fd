package oscsim

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// The states of a VM.
const (
	pending      = "pending"
	running      = "running"
	stopping     = "stopping"
	stopped      = "stopped"
	shuttingDown = "shutting-down"
	terminated   = "terminated"
	quarantine   = "quarantine"
)

const (
	hypervisor = "xen"

	byUser     = "Client.UserInitiatedShutdown"
	noCapacity = "InsufficientInstanceCapacity"

	terminatedFor = time.Hour // how long a terminated VM stays readable
)

type vm struct {
	vmView // without mappings, NICs and tags

	volumes      []*volume
	ephemeral    []string // slots that virtual devices take
	scratch      string   // the contents of those devices
	nics         []*nic   // by device number
	password     string
	hung         bool // the guest ignores a shutdown
	stops        int
	moves        int // changes of state so far
	terminatedAt time.Time
}

type vmView struct {
	ActionsOnNextBoot                   struct{ SecureBoot string }
	Architecture                        string
	BlockDeviceMappings                 []mappingView
	BootMode                            string
	BsuOptimized                        bool   // accepted by the API, and never in effect
	ClientToken                         string `json:",omitempty"`
	CreationDate                        string
	DeletionProtection                  bool
	Hypervisor, ImageId                 string
	IsSourceDestChecked                 bool
	KeypairName                         string `json:",omitempty"`
	LaunchNumber                        int
	NestedVirtualization                bool
	NetId, SubnetId                     string `json:",omitempty"`
	Nics                                []nic  `json:",omitempty"`
	Performance                         string
	Placement                           struct{ SubregionName, Tenancy string }
	PrivateDnsName, PrivateIp           string `json:",omitempty"`
	ProductCodes                        []string
	PublicDnsName, PublicIp             string `json:",omitempty"`
	ReservationId                       string
	RootDeviceName, RootDeviceType      string
	SecurityGroups                      []group `json:",omitempty"`
	ShutdownBehaviorConfiguration       struct{ GuestAction, HostAction string }
	State, StateReason                  string
	Tags                                []tag
	TpmEnabled                          bool
	UserData, VmId                      string
	VmInitiatedShutdownBehavior, VmType string
}

type mappingView struct {
	Bsu        bsuView
	DeviceName string
}

type bsuView struct {
	DeleteOnVmDeletion        bool
	LinkDate, State, VolumeId string
}

func (a *account) vmView(v *vm) vmView {
	view := v.vmView
	view.BlockDeviceMappings = make([]mappingView, len(v.volumes))
	for i, linked := range v.volumes {
		l := linked.link
		view.BlockDeviceMappings[i] = mappingView{bsuView{l.diesWithVM, l.date, l.state, linked.id}, l.device}
	}
	for _, linked := range v.nics {
		n := *linked
		n.SecurityGroups = disorder(a.Cloud, slices.Clone(n.SecurityGroups))
		view.Nics = append(view.Nics, n)
	}
	disorder(a.Cloud, view.BlockDeviceMappings)
	disorder(a.Cloud, view.Nics)
	view.SecurityGroups = disorder(a.Cloud, slices.Clone(v.SecurityGroups))
	view.Tags = a.tagsOf(v.VmId)
	return view
}

// move changes a VM's state, and so calls off the stage that it was waiting for.
func (v *vm) move(state, reason string) {
	v.State, v.StateReason = state, reason
	v.moves++
}

// then schedules a stage that runs unless the VM changes state first.
func (c *Cloud) then(v *vm, kind sim.Kind, stage func()) {
	moves := v.moves
	c.core.Later(kind, func() {
		if v.moves == moves {
			stage()
		}
	})
}

// checkState refuses to go on unless the VM is in one of the given states.
func (v *vm) checkState(allowed ...string) error {
	switch {
	case slices.Contains(allowed, v.State):
		return nil
	case v.State == pending:
		return wrongState(codeVMPending, v.VmId, v.State)
	}
	return wrongState(codeWrongState, v.VmId, v.State)
}

func (v *vm) checkSteady() error { return v.checkState(running, stopped) }

// boot ends a pending VM's wait.
func (a *account) boot(v *vm) {
	if a.noCapacity {
		a.halt(v, noCapacity)
	} else {
		a.run(v)
	}
}

func (a *account) run(v *vm) {
	v.move(running, "")
	v.ActionsOnNextBoot.SecureBoot = "none"
	if v.NetId == "" { // outside a Net, each start brings a new public address
		v.PublicIp = a.nextAddress(198, 18).String()
		v.PublicDnsName = "ows-" + strings.ReplaceAll(v.PublicIp, ".", "-") + "." + a.options.Region + ".compute.example.com"
	}
	if slices.Contains(v.ProductCodes, windowsProduct) {
		a.then(v, sim.CreateVM, func() { v.password = AdminPassword })
	}
}

func (c *Cloud) nextAddress(first, second byte) netip.Addr {
	c.addresses++
	return netip.AddrFrom4([4]byte{first, second + byte(c.addresses>>16&1), byte(c.addresses >> 8), byte(c.addresses)})
}

func (a *account) halt(v *vm, reason string) {
	v.move(stopped, reason)
	v.scratch = ""
	v.hung = false
	for _, linked := range slices.Clone(v.volumes) {
		a.unmount(linked)
	}
	v.PublicIp, v.PublicDnsName = "", ""
}

func (a *account) terminate(v *vm, reason string) {
	v.move(terminated, reason)
	v.terminatedAt = a.core.Now()
	delete(a.unseen, v.VmId)
	for _, linked := range slices.Clone(v.volumes) {
		dies := linked.link.diesWithVM
		linked.detach()
		delete(a.unseen, linked.id)
		if dies {
			a.erase(linked)
			a.core.Later(sim.DeleteDisk, func() { a.removeVolume(linked) })
		}
	}
	for _, n := range v.nics {
		a.releaseNIC(n)
	}
	v.nics, v.SecurityGroups = nil, nil
	v.NetId, v.SubnetId, v.PrivateIp, v.PrivateDnsName, v.PublicIp, v.PublicDnsName = "", "", "", "", "", ""
}

func (a *account) forget(v *vm) {
	delete(a.vms, v.VmId)
	delete(a.tags, v.VmId)
}
