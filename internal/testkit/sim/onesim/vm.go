package onesim

import (
	"slices"
	"strconv"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

const hostName = "host0"

type vm struct {
	object
	// staleContext says that a NIC was attached while the VM was off, which the context shows at the next boot.
	staleContext bool

	state        State
	template     template // without the disks
	userTemplate template
	backup       vector // BACKUPS/BACKUP_CONFIG
	disks        []*disk
	ended        int64
	placed       bool // on a host, now or before
	deployID     string
	stops        int

	job *job
	// nextStart holds what the next deployment goes through, and its fault.
	nextStart start
	failedAt  time.Time
}

func findVM(c *Cloud, id int) (*vm, error) {
	if v, ok := c.vms[id]; ok {
		return v, nil
	}
	return nil, missing("virtual machine", id)
}

func (c *Cloud) vmInfo(q *call, v *vm) (any, error) {
	d := document{decrypt: q.bool(1) && q.user.isAdmin()}
	c.writeVM(&d, v)
	return d.String(), nil
}

func (v *vm) fullTemplate() template {
	t := slices.Clone(v.template)
	for _, d := range v.disks {
		t.add("DISK", d.vector)
	}
	return t
}

func (v *vm) memory() int {
	mib, _ := strconv.Atoi(v.template.get("MEMORY")) // checked when it was set
	return mib
}

func (v *vm) enter(s State) {
	if s == Running && v.staleContext {
		v.refreshNetworkContext()
		v.staleContext = false
	}
	if v.state.guestRuns() && !s.guestRuns() {
		v.stops++
	}
	v.state = s
}

// job is the asynchronous work on a VM. A new job displaces the one before,
// as oned drops an accepted action that finds the VM in another state.
type job struct {
	stages []func()
	action bool // started by one.vm.action
}

func (c *Cloud) run(v *vm, kind sim.Kind, stages ...func()) {
	j := &job{stages: stages}
	v.job = j
	var next func()
	next = func() {
		if v.job == j {
			v.step()
		}
		if v.job == j {
			c.later(kind, next)
		}
	}
	c.later(kind, next)
}

func (v *vm) step() {
	j := v.job
	stage := j.stages[0]
	if j.stages = j.stages[1:]; len(j.stages) == 0 {
		v.job = nil
	}
	stage()
}

// finish does the rest of the VM's work at once.
func (v *vm) finish() {
	for v.job != nil {
		v.step()
	}
}

// through returns stages that enter the given states in turn.
func (v *vm) through(states ...State) (stages []func()) {
	for _, s := range states {
		stages = append(stages, func() { v.enter(s) })
	}
	return stages
}

// transferDriver starts the errors of the storage driver. Those of the
// hypervisor's driver start with the name of its operation.
const transferDriver = "Error executing image transfer script"

// operate enters a transient state at once, and later returns to the present
// one whether the driver succeeds or not. end makes the change or undoes it.
func (c *Cloud) operate(q *call, v *vm, transient State, operation string, end func(ok bool)) {
	stable := v.state
	if stable != Running {
		operation = transferDriver
	}
	v.enter(transient)
	c.run(v, q.kind, func() {
		end(!fails(q.fault))
		c.report(v, q.fault, operation)
		v.enter(stable)
	})
}

func fails(fault sim.Fault) bool { return fault == sim.WorkFails || fault == sim.WorkVanishes }

// report records the driver's words, if it failed and had any. Nothing but an
// update of the user template removes them.
func (c *Cloud) report(v *vm, fault sim.Fault, operation string) {
	if fault != sim.WorkFails {
		return
	}
	// Real drivers are too slow to fail twice under one timestamp.
	v.failedAt = time.Unix(max(c.core.Now().Unix(), v.failedAt.Unix()+1), 0)
	v.userTemplate.set("ERROR", v.failedAt.UTC().Format(time.ANSIC)+": "+operation+": "+sim.FailureText)
}
