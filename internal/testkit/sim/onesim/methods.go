package onesim

import (
	"strconv"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

type handler func(*Cloud, *call) (any, error)

type method struct {
	// signature has a letter for each argument after the auth string: int,
	// string or bool. Capitals are optional.
	signature string
	kind      sim.Kind
	handle    handler
}

var methods = map[string]method{
	"one.system.version": {"", sim.Read, (*Cloud).systemVersion},
	"one.system.config":  {"", sim.Read, (*Cloud).systemConfig},
	"one.user.info":      {"iB", sim.Read, (*Cloud).userInfo},
	"one.userpool.info":  {"", sim.Read, (*Cloud).userPool},
	"one.group.info":     {"iB", sim.Read, (*Cloud).groupInfo},
	"one.grouppool.info": {"", sim.Read, (*Cloud).groupPool},

	"one.vn.info":        {"iB", sim.Read, (*Cloud).networkInfo},
	"one.vnpool.info":    {"iii", sim.Read, (*Cloud).networkPool},
	"one.secgroup.info":  {"iB", sim.Read, (*Cloud).securityGroupInfo},
	"one.vmgroup.info":   {"iB", sim.Read, (*Cloud).vmGroupInfo},
	"one.datastore.info": {"iB", sim.Read, (*Cloud).datastoreInfo},

	"one.vm.allocate":   {"sB", sim.CreateVM, (*Cloud).vmAllocate},
	"one.vm.info":       {"iB", sim.Read, on(findVM, inspect, (*Cloud).vmInfo)},
	"one.vm.action":     {"si", sim.OtherWrite, (*Cloud).vmAction},
	"one.vm.deploy":     {"iiBIS", sim.OtherWrite, on(findVM, administer, (*Cloud).vmDeploy)},
	"one.vm.recover":    {"ii", sim.OtherWrite, on(findVM, administer, (*Cloud).vmRecover)},
	"one.vm.resize":     {"isb", sim.ResizeVM, on(findVM, manage, (*Cloud).vmResize)},
	"one.vm.update":     {"isI", sim.OtherWrite, on(findVM, manage, (*Cloud).vmUpdate)},
	"one.vm.updateconf": {"isI", sim.OtherWrite, on(findVM, manage, (*Cloud).vmUpdateConf)},
	"one.vm.rename":     {"is", sim.OtherWrite, on(findVM, manage, (*Cloud).vmRename)},
	"one.vm.chmod":      {"iiiiiiiiii", sim.OtherWrite, on(findVM, manage, chmod)},
	"one.vm.chown":      {"iii", sim.OtherWrite, on(findVM, manage, chown)},
	"one.vm.lock":       {"iiB", sim.OtherWrite, on(findVM, relock, lock)},
	"one.vm.unlock":     {"i", sim.OtherWrite, on(findVM, relock, unlock)},

	"one.vm.attach":             {"is", sim.AttachDisk, on(findVM, manage, (*Cloud).vmAttach)},
	"one.vm.detach":             {"ii", sim.DetachDisk, on(findVM, manage, (*Cloud).vmDetach)},
	"one.vm.diskresize":         {"iis", sim.GrowDisk, on(findVM, manage, (*Cloud).vmDiskResize)},
	"one.vm.disksaveas":         {"iissi", sim.SaveDisk, on(findVM, manage, (*Cloud).vmDiskSaveAs)},
	"one.vm.disksnapshotcreate": {"iis", sim.SaveDisk, on(findVM, manage, (*Cloud).vmDiskSnapshot)},
	"one.vm.disksnapshotrevert": {"iii", sim.ModifyDisk, on(findVM, manage, (*Cloud).vmDiskRevert)},
	"one.vm.snapshotcreate":     {"is", sim.OtherWrite, on(findVM, manage, (*Cloud).vmSnapshot)},
	"one.vm.attachnic":          {"is", sim.OtherWrite, on(findVM, manage, (*Cloud).vmAttachNIC)},
	"one.vm.detachnic":          {"ii", sim.OtherWrite, on(findVM, manage, (*Cloud).vmDetachNIC)},
	"one.vm.attachsg":           {"iii", sim.OtherWrite, on(findVM, manage, (*Cloud).vmAttachGroup)},
	"one.vm.detachsg":           {"iii", sim.OtherWrite, on(findVM, manage, (*Cloud).vmDetachGroup)},

	"one.vmpool.info":         {"iiiiS", sim.Read, vmPool(false)},
	"one.vmpool.infoextended": {"iiiiS", sim.Read, vmPool(true)},
	"one.vmpool.infoset":      {"sb", sim.Read, (*Cloud).vmSet},

	"one.image.allocate":   {"siB", sim.CreateDisk, (*Cloud).imageAllocate},
	"one.image.clone":      {"isI", sim.CreateDisk, on(findImage, use, (*Cloud).imageClone)},
	"one.image.info":       {"iB", sim.Read, on(findImage, inspect, (*Cloud).imageInfo)},
	"one.image.delete":     {"iB", sim.DeleteDisk, on(findImage, manage, (*Cloud).imageDelete)},
	"one.image.persistent": {"ib", sim.ModifyDisk, on(findImage, manage, (*Cloud).imagePersistent)},
	"one.image.enable":     {"ib", sim.ModifyDisk, on(findImage, manage, (*Cloud).imageEnable)},
	"one.image.chtype":     {"is", sim.ModifyDisk, on(findImage, manage, (*Cloud).imageChangeType)},
	"one.image.update":     {"isI", sim.ModifyDisk, on(findImage, manage, (*Cloud).imageUpdate)},
	"one.image.rename":     {"is", sim.OtherWrite, on(findImage, manage, (*Cloud).imageRename)},
	"one.image.chmod":      {"iiiiiiiiii", sim.OtherWrite, on(findImage, manage, chmod)},
	"one.image.chown":      {"iii", sim.OtherWrite, on(findImage, manage, chown)},
	"one.image.lock":       {"iiB", sim.OtherWrite, on(findImage, relock, lock)},
	"one.image.unlock":     {"i", sim.OtherWrite, on(findImage, relock, unlock)},
	"one.imagepool.info":   {"iii", sim.Read, (*Cloud).imagePool},

	"one.template.allocate":    {"s", sim.OtherWrite, (*Cloud).templateAllocate},
	"one.template.info":        {"iBB", sim.Read, on(findTemplate, inspect, (*Cloud).templateInfo)},
	"one.template.instantiate": {"isBSB", sim.CreateVM, on(findTemplate, use, (*Cloud).templateInstantiate)},
	"one.templatepool.info":    {"iii", sim.Read, (*Cloud).templatePool},
}

// on makes a handler for a method whose first argument is an object's id.
func on[T owned](find func(*Cloud, int) (T, error), need right, handle func(*Cloud, *call, T) (any, error)) handler {
	return func(c *Cloud, q *call) (any, error) {
		target, err := find(c, q.int(0))
		if err != nil {
			return nil, err
		}
		if err := q.user.authorize(need, target.base()); err != nil {
			return nil, err
		}
		return handle(c, q, target)
	}
}

// describe settles the call's kind and returns its entry for the request log.
// A disk is its DISK_ID in a call on a VM, and its image's id otherwise.
func describe(q *call) sim.Request {
	m, ok := methods[q.name]
	if !ok {
		return sim.Request{Kind: sim.Read, Call: q.name}
	}
	request := sim.Request{Kind: m.kind, Call: q.name}
	first := strconv.Itoa(q.int(0))
	switch {
	case q.name == "one.vm.action":
		request.VM = strconv.Itoa(q.int(1))
		if action, ok := actions[strings.TrimSuffix(q.string(0), "-hard")]; ok {
			request.Kind = action.kind
		}
	case q.name == "one.vmpool.infoset" && !strings.Contains(q.string(0), ","):
		request.VM = q.string(0)
	case !strings.HasPrefix(m.signature, "i"):
	case q.name == "one.vm.detach", strings.HasPrefix(q.name, "one.vm.disk"):
		request.VM, request.Disk = first, strconv.Itoa(q.int(1))
	case strings.HasPrefix(q.name, "one.vm."):
		request.VM = first
	case strings.HasPrefix(q.name, "one.image."):
		request.Disk = first
	}
	if q.name == "one.image.clone" && isSnapshotName(q.string(1)) {
		request.Kind = sim.SaveDisk
	}
	q.kind = request.Kind
	return request
}
