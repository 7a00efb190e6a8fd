package stacksim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

var serverRoutes = []route{
	{"POST servers", sim.CreateVM, 0, serverSchema, (*Cloud).createServer},
	{"GET servers", sim.Read, 0, nil, (*Cloud).listServers},
	{"GET servers/detail", sim.Read, 0, nil, (*Cloud).listServers},
	{"GET servers/*", sim.Read, 0, nil, onServer(func(c *Cloud, q *call, s *server) *answer {
		return ok(doc{"server": c.showServer(q, s)})
	})},
	{"PUT servers/*", sim.OtherWrite, 0, wrapped("server", optional("name", nameText),
		optional("description", nullable(shortText)).when(from(19)), optional("hostname", nameText).when(from(90)),
		optional("accessIPv4", addressText), optional("accessIPv6", addressText)), onServer((*Cloud).updateServer)},
	{"DELETE servers/*", sim.DeleteVM, 0, nil, onServer(func(c *Cloud, q *call, s *server) *answer {
		c.deleteServer(q, s)
		return noContent()
	})},
	{"GET servers/*/os-instance-actions", sim.Read, 0, nil, onServer((*Cloud).listActions)},
	{"GET servers/*/os-instance-actions/*", sim.Read, 0, nil, onServer((*Cloud).getAction)},
}

type server struct {
	record
	name, description, hostname string
	accessIPv4, accessIPv6      string
	keyName, serverGroup        string
	askedZone                   string
	configDrive                 bool
	flavor                      *flavor
	image                       *image // nil without an imageRef
	metadata                    map[string]string
	tags                        []string

	state, task string // Nova's vm_state and task_state
	fault       string
	launched    time.Time // zero until it has run
	placed      bool      // whether the scheduler has found a host
	locked      bool
	stops       int
	// resizedFrom is what to return to from the state "resized".
	resizedFrom struct {
		state  string
		flavor *flavor
	}
	strandsDetach bool

	mappings []*mapping
	ports    []*port
	actions  []*action
}

func onServer(handle func(*Cloud, *call, *server) *answer) handler {
	return func(c *Cloud, q *call) *answer {
		s := find(q, c.servers, q.args[0])
		if s == nil {
			return notFound("Instance %s could not be found.", q.args[0])
		}
		if s.locked && q.heedsLock() {
			return conflict("Instance %s is locked", s.id)
		}
		return handle(c, q, s)
	}
}

// dying reports that a delete has overtaken whatever work was under way.
func (s *server) dying() bool { return s.task == "deleting" || s.state == "deleted" }

func (s *server) running() bool {
	return s.state == "active" && s.task != "resize_migrating" || s.state == "resized" && s.resizedFrom.state == "active"
}

func (c *Cloud) setState(s *server, state, task string) {
	s.state, s.task, s.updated = state, task, c.core.Now()
}

// inState refuses an operation unless the server is in one of the states.
func (s *server) inState(operation string, states ...string) *answer {
	if !slices.Contains(states, s.state) {
		return conflict("Cannot '%s' instance %s while it is in vm_state %s", operation, s.id, s.state)
	}
	return nil
}

// idleIn is inState for operations that cannot overlap another task.
func (s *server) idleIn(operation string, states ...string) *answer {
	if refusal := s.inState(operation, states...); refusal != nil || s.task == "" {
		return refusal
	}
	return conflict("Cannot '%s' instance %s while it is in task_state %s", operation, s.id, s.task)
}

func (s *server) status() string {
	switch {
	case s.state != "resized" && strings.HasPrefix(s.task, "resize_"):
		return "RESIZE"
	case s.task == "resize_reverting":
		return "REVERT_RESIZE"
	}
	byTask := map[string]string{
		"rebuilding": "REBUILD", "rebooting": "REBOOT", "updating_password": "PASSWORD", "migrating": "MIGRATING",
	}
	byState := map[string]string{"building": "BUILD", "stopped": "SHUTOFF", "resized": "VERIFY_RESIZE", "rescued": "RESCUE"}
	return cmp.Or(byTask[s.task], byState[s.state], strings.ToUpper(s.state))
}

func (s *server) powerState() int {
	switch {
	case s.running(), s.state == "rescued":
		return 1
	case s.state == "paused":
		return 3
	case s.launched.IsZero() || s.state == "deleted":
		return 0
	}
	return 4
}

func (c *Cloud) showServer(q *call, s *server) doc {
	volumes := each(s.volumeMappings(), func(m *mapping) doc {
		d := doc{"id": m.volume.id}
		q.since(3, d, doc{"delete_on_termination": m.deleteOnTermination})
		return d
	})
	sim.Shuffle(&c.core, volumes)
	d := doc{
		"id": s.id, "name": s.name, "status": s.status(), "tenant_id": s.project, "user_id": s.user,
		"metadata": s.metadata, "hostId": "", "image": "",
		"flavor":  doc{"id": s.flavor.id, "links": q.bookmark("flavors", s.flavor.id)},
		"created": zoned(s.created), "updated": zoned(s.updated), "addresses": s.addresses(),
		"accessIPv4": s.accessIPv4, "accessIPv6": s.accessIPv6, "links": q.links("servers", s.id),
		"OS-DCF:diskConfig": "MANUAL", "OS-EXT-AZ:availability_zone": "", "config_drive": "", "key_name": orNull(s.keyName),
		"OS-SRV-USG:launched_at": stamp(s.launched), "OS-SRV-USG:terminated_at": nil,
		"OS-EXT-STS:task_state": orNull(s.task), "OS-EXT-STS:vm_state": s.state, "OS-EXT-STS:power_state": s.powerState(),
		"os-extended-volumes:volumes_attached": volumes,
	}
	if s.placed {
		d["hostId"], d["OS-EXT-AZ:availability_zone"] = hexID(s.project+Hypervisor), s.zone()
	}
	if s.image != nil {
		d["image"] = doc{"id": s.image.id, "links": q.bookmark("images", s.image.id)}
	}
	if s.configDrive {
		d["config_drive"] = "True"
	}
	if slices.Contains([]string{"ACTIVE", "BUILD", "REBUILD", "RESIZE", "VERIFY_RESIZE"}, s.status()) {
		d["progress"] = 0
	}
	if s.state == "error" {
		d["fault"] = doc{"code": 500, "created": zoned(s.updated), "message": s.fault}
	}
	// Groups belong to ports: a server lists one per port, and none without.
	var groups []doc
	for _, p := range s.ports {
		groups = append(groups, each(p.groups, func(g *securityGroup) doc { return doc{"name": g.name} })...)
	}
	if groups != nil {
		d["security_groups"] = groups
	}
	if q.admin {
		d["OS-EXT-SRV-ATTR:instance_name"] = fmt.Sprintf("instance-%08x", s.serial)
		d["OS-EXT-SRV-ATTR:host"], d["OS-EXT-SRV-ATTR:hypervisor_hostname"] = Hypervisor, Hypervisor
		if root := s.root(); root != nil {
			q.since(3, d, doc{"OS-EXT-SRV-ATTR:root_device_name": orNull(root.device)})
		}
	}
	f := s.flavor
	q.since(9, d, doc{"locked": s.locked})
	q.since(19, d, doc{"description": orNull(s.description)})
	q.since(26, d, doc{"tags": s.tags})
	q.since(47, d, doc{"flavor": doc{"vcpus": f.vcpus, "ram": f.ramMiB, "disk": f.rootGiB, "ephemeral": f.ephemeralGiB,
		"swap": f.swapMiB, "original_name": f.name, "extra_specs": doc{}}})
	q.since(63, d, doc{"trusted_image_certificates": nil})
	q.since(73, d, doc{"locked_reason": nil})
	q.since(90, d, doc{"OS-EXT-SRV-ATTR:hostname": s.hostname})
	if !q.wantsDetail() {
		q.since(71, d, doc{"server_groups": without([]string{s.serverGroup}, "")})
	}
	return d
}

func (c *Cloud) updateServer(q *call, s *server) *answer {
	asked := q.body.doc("server")
	for key, value := range map[string]*string{"name": &s.name, "description": &s.description, "hostname": &s.hostname,
		"accessIPv4": &s.accessIPv4, "accessIPv6": &s.accessIPv6} {
		if asked.has(key) {
			*value = asked.text(key)
		}
	}
	s.updated = c.core.Now()
	return ok(doc{"server": c.showServer(q, s)})
}

func (c *Cloud) deleteServer(q *call, s *server) {
	if s.dying() {
		return
	}
	j := q.job(sim.DeleteVM)
	a := c.begin(s, q.owner, j, "delete", "compute_terminate_instance")
	c.setState(s, s.state, "deleting")
	c.drive(j, "", nil, func(failure string) {
		c.finish(a, failure)
		switch {
		case s.state == "deleted": // an administrator was faster
		case j.vanishes() && s.state != "building":
			c.setState(s, s.state, "")
		case failure != "":
			s.fault = failure
			c.setState(s, "error", "")
		default:
			c.dismantle(s, func(v *volume) { c.startDeleting(v, job{kind: sim.DeleteDisk, requestID: j.requestID}) })
			c.core.Later(j.kind, func() { delete(c.servers, s.id) })
		}
	})
}

// dismantle frees a server's ports and disks, and hands the volumes that die
// with it to doom. Nova goes by its own records, whatever Cinder thinks, and
// silently leaves a volume that Cinder will not delete.
func (c *Cloud) dismantle(s *server, doom func(*volume)) {
	for _, m := range slices.Clone(s.mappings) {
		c.release(m)
		c.forget(m)
		if m.volume != nil && m.deleteOnTermination && m.volume.deletable(false) {
			doom(m.volume)
		}
	}
	for _, p := range slices.Clone(s.ports) {
		c.unplug(p)
	}
	c.setState(s, "deleted", "")
}

func (s *server) zone() string { return cmp.Or(s.askedZone, Zone) }
