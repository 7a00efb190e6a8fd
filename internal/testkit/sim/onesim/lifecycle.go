package onesim

import (
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// start is how a pending VM comes up.
type start struct {
	prolog, boot State
	fault        sim.Fault // strikes the prolog
}

// imagesChanged moves a VM on that waits for its images.
func (c *Cloud) imagesChanged(v *vm) {
	if v.state != cloning {
		return
	}
	waiting := false
	for _, d := range v.disks {
		switch {
		case !d.vector.yes("CLONING"):
		case d.image.phase == imageError:
			v.enter(cloningFailure)
			return
		case d.image.phase == imageLocked:
			waiting = true
		default:
			delete(d.vector, "CLONING")
			d.vector["SOURCE"] = d.image.source()
			c.giveData(d)
		}
	}
	switch {
	case waiting:
	case strings.EqualFold(v.template.get("SUBMIT_ON_HOLD"), "YES"):
		v.enter(Hold)
	default:
		c.schedule(v)
	}
}

func (c *Cloud) schedule(v *vm) {
	v.enter(Pending)
	if !c.options.NoScheduler {
		c.run(v, sim.CreateVM, func() { c.deploy(v, sim.NoFault) })
	}
}

func (c *Cloud) vmDeploy(q *call, v *vm) (any, error) {
	if host := q.int(1); host != 0 {
		return nil, missing("host", host)
	}
	if !slices.Contains([]State{Pending, Hold, Stopped, Undeployed}, v.state) {
		return nil, refuse(codeAction, "Deploy action is not available for state %s", v.state)
	}
	c.deploy(v, q.fault)
	return v.id, nil
}

// place gives a VM what it gets from a host and a system datastore.
func (c *Cloud) place(v *vm) {
	v.placed = true
	v.deployID = hostName + ":" + v.name + ":dummy"
	v.template.set("TM_MAD_SYSTEM", "dummy")
	for _, d := range v.disks {
		d.place()
	}
	v.assignPort()
}

func (v *vm) assignPort() {
	if graphics := v.template.vector("GRAPHICS"); graphics != nil && graphics["PORT"] == "" {
		graphics.setInt("PORT", 5900+v.id%(65535-5900))
	}
}

func (c *Cloud) deploy(v *vm, bootFault sim.Fault) {
	if c.chooseNetworks(v) != nil {
		return // it stays pending, as when no network has room
	}
	s := v.nextStart
	v.nextStart = start{prolog, boot, sim.NoFault}
	c.place(v)
	v.enter(active)
	stages := v.through(s.prolog, s.boot, Running)
	switch {
	case fails(s.fault):
		stages = append(stages[:1], c.failInto(v, PrologFailure, s.fault, transferDriver))
	case fails(bootFault):
		stages = append(stages[:2], c.failInto(v, BootFailure, bootFault, "DEPLOY"))
	}
	c.run(v, sim.CreateVM, stages...)
}

func (c *Cloud) failInto(v *vm, s State, fault sim.Fault, operation string) func() {
	return func() {
		c.report(v, fault, operation)
		v.enter(s)
	}
}

type action struct {
	kind      sim.Kind
	operation string
	hard      bool // it has a "-hard" form
	// paths holds the states to go through, by the state to start from.
	paths map[State][]State
}

var actions = map[string]action{
	"hold":    {sim.OtherWrite, "", false, map[State][]State{Pending: {Hold}}},
	"release": {sim.StartVM, "", false, map[State][]State{Hold: {Pending}}},
	"reboot":  {sim.StopVM, "REBOOT", true, map[State][]State{Running: {Running}}},
	"suspend": {sim.StopVM, "SAVE", false, map[State][]State{Running: {saveSuspend, Suspended}}},
	"poweroff": {sim.StopVM, "SHUTDOWN", true, map[State][]State{
		Running: {shutdownPoweroff, Poweroff}, Unknown: {shutdownPoweroff, Poweroff},
	}},
	"stop": {sim.StopVM, "SAVE", false, map[State][]State{
		Running: {saveStop, epilogStop, Stopped}, Suspended: {epilogStop, Stopped},
	}},
	"undeploy": {sim.StopVM, "SHUTDOWN", true, map[State][]State{
		Running: {shutdownUndeploy, epilogUndeploy, Undeployed}, Unknown: {shutdownUndeploy, epilogUndeploy, Undeployed},
		Poweroff: {epilogUndeploy, Undeployed},
	}},
	"resume": {sim.StartVM, "DEPLOY", false, map[State][]State{
		Poweroff: {bootPoweroff, Running}, Suspended: {bootSuspended, Running}, Unknown: {boot, Running},
		Stopped: {Pending}, Undeployed: {Pending},
	}},
	"terminate": {sim.DeleteVM, "SHUTDOWN", true, map[State][]State{
		Running: {shutdown, epilog, done}, Unknown: {shutdown, epilog, done},
		Poweroff: {epilog, done}, Suspended: {epilog, done}, Stopped: {epilog, done}, Undeployed: {epilog, done},
		Pending: {done}, Hold: {done}, cloning: {done}, cloningFailure: {done},
		BootFailure: {done}, PrologFailure: {done}, EpilogFailure: {done}, UndeployFailure: {done}, done: {},
	}},
}

// vmAction only accepts an action. The VM shows its old state for one stage.
func (c *Cloud) vmAction(q *call) (any, error) {
	v, err := findVM(c, q.int(1))
	if err != nil {
		return nil, err
	}
	if err := q.user.authorize(manage, &v.object); err != nil {
		return nil, err
	}
	name, hard := strings.CutSuffix(q.string(0), "-hard")
	a, ok := actions[name]
	if !ok || hard && !a.hard {
		return nil, refuse(codeAction, `Action "%s" is not supported`, q.string(0))
	}
	path, ok := a.paths[v.state]
	switch {
	case !ok && name == "terminate":
		return nil, refuse(codeAction, "Error performing action %q: Could not terminate VM %d, wrong state %s.", q.string(0), v.id, v.state)
	case !ok:
		return nil, refuse(codeAction, "Error performing action %q: This action is not available for state %s", q.string(0), v.state)
	case len(path) == 0, v.job != nil && v.job.action: // the action accepted first wins
		return v.id, nil
	}

	stages := v.through(path...)
	last := &stages[len(stages)-1]
	switch end := path[len(path)-1]; {
	case fails(q.fault) && slices.Contains(path, epilog) && (path[0] == epilog || v.hasHostCopies()):
		*last = c.failInto(v, EpilogFailure, q.fault, transferDriver)
	case fails(q.fault) && path[0] > active:
		stages = append(stages[:1], c.failInto(v, v.state, q.fault, a.operation))
	case name == "reboot":
		*last = func() { v.stops++ }
	case end == done:
		*last = func() { c.end(v) }
	case end == Pending:
		*last = func() { c.resubmit(v, q.fault) }
	}
	c.run(v, q.kind, stages...)
	v.job.action = true
	return v.id, nil
}

func (c *Cloud) resubmit(v *vm, fault sim.Fault) {
	switch v.state {
	case Stopped:
		v.nextStart = start{prolog: prologResume, boot: bootStopped}
	case Undeployed:
		v.nextStart = start{prolog: prologUndeploy, boot: bootUndeploy}
	}
	if fails(fault) {
		v.nextStart.fault = fault
	}
	if v.placed && v.template.has("AUTOMATIC_DS_REQUIREMENTS") {
		v.template.set("AUTOMATIC_DS_REQUIREMENTS", inCluster+` & (TM_MAD = "dummy")`)
	}
	c.schedule(v)
}

// end makes a VM DONE. Its disks stay listed, but their data is gone.
func (c *Cloud) end(v *vm) {
	for _, d := range v.disks {
		if !d.persistent() || d.data == nil {
			continue
		}
		// A VM in a failure state is deleted, with no epilog to move its disks back.
		if v.state.failed() && d.copied() {
			*d.data = d.original
		}
		if v.state.failed() {
			d.image.phase = imageError
		}
		if d.size() > d.vector.int("ORIGINAL_SIZE") {
			d.image.size = d.size()
		}
	}
	v.job = nil
	v.enter(done)
	v.ended = c.core.Now().Unix()
	delete(v.template.vector("GRAPHICS"), "PORT")
	c.releaseAll(v)
}

func (c *Cloud) releaseAll(v *vm) {
	for _, d := range v.disks {
		d.release(v)
	}
	for _, nic := range v.template.vectors("NIC", "NIC_ALIAS") {
		c.releaseLease(nic)
	}
}

// retryEpilog is the retry of a terminate that failed.
func (c *Cloud) retryEpilog(q *call, v *vm) (any, error) {
	if v.state != EpilogFailure {
		return nil, refuse(codeAction, "A retry in state %s is not simulated", v.state)
	}
	v.enter(epilog)
	last := func() { c.end(v) }
	if fails(q.fault) {
		last = c.failInto(v, EpilogFailure, q.fault, transferDriver)
	}
	c.run(v, sim.DeleteVM, last)
	return v.id, nil
}

// vmRecover serves the operations that need no stuck driver.
func (c *Cloud) vmRecover(q *call, v *vm) (any, error) {
	const retry, remove, recreate = 2, 3, 4
	operation := q.int(1)
	if operation == retry {
		return c.retryEpilog(q, v)
	}
	if operation != remove && operation != recreate {
		return nil, refuse(codeAction, "Recovery operation %d is not simulated", operation)
	}
	v.finish()
	switch {
	case v.state == done, operation == recreate && v.state < active:
		return nil, refuse(codeAction, "Cannot recover VM %d, wrong state %s.", v.id, v.state)
	case operation == remove:
		c.end(v)
		return v.id, nil
	}
	v.enter(cleanupResubmit)
	c.run(v, q.kind, func() {
		for _, d := range v.disks {
			if !d.persistent() {
				d.snapshots = nil
				delete(d.vector, "DISK_SNAPSHOT_TOTAL_SIZE")
				c.giveData(d)
			}
		}
		c.resubmit(v, q.fault)
	})
	return v.id, nil
}
