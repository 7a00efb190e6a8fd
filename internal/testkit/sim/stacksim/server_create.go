package stacksim

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// taggable says where a device may have a tag: a bug left a gap before 2.42.
func taggable(lastBeforeGap int) func(int) bool {
	return func(version int) bool { return version >= 42 || version >= 32 && version <= lastBeforeGap }
}

var (
	networkListSchema = arrayOf(object(optional("uuid", uuidText), optional("port", nullable(uuidText)),
		optional("fixed_ip", addressText), optional("tag", tagText).when(taggable(36))))
	personalitySchema = arrayOf(object(optional("path", anyText), optional("contents", base64Text)))
	hintsSchema       = openObject(optional("group", uuidText), optional("build_near_host_ip", addressText))

	serverSchema = object(
		required("server", object(
			required("name", nameText),
			required("flavorRef", anything),
			optional("imageRef", orExactly("", uuidText)),
			field{name: "networks", check: networksSchema, required: from(37)},
			optional("block_device_mapping_v2", arrayOf(mappingSchema)),
			optional("adminPass", anyText),
			optional("metadata", metadataMap),
			optional("security_groups", arrayOf(object(optional("name", nameText)))),
			optional("key_name", nameText),
			optional("user_data", base64Text),
			optional("config_drive", boolean),
			optional("availability_zone", nameText),
			optional("accessIPv4", addressText), optional("accessIPv6", addressText),
			optional("personality", personalitySchema).when(below(57)),
			optional("description", nullable(shortText)).when(from(19)),
			optional("tags", arrayOf(tagText)).when(from(52)),
			optional("host", nameText).when(from(74)), optional("hypervisor_hostname", nameText).when(from(74)),
			optional("hostname", nameText).when(from(90)),
		)),
		optional("os:scheduler_hints", hintsSchema), optional("OS-SCH-HNT:scheduler_hints", hintsSchema),
	)
)

func networksSchema(name string, value any, version int) string {
	if version >= 37 && (value == "auto" || value == "none") {
		return ""
	}
	return networkListSchema(name, value, version)
}

func (c *Cloud) createServer(q *call) *answer {
	asked := q.body.doc("server")
	s := &server{
		name: asked.text("name"), description: asked.text("description"),
		hostname:   cmp.Or(asked.text("hostname"), strings.ToLower(asked.text("name"))),
		accessIPv4: asked.text("accessIPv4"), accessIPv6: asked.text("accessIPv6"),
		keyName: asked.text("key_name"), configDrive: asked.flag("config_drive"),
		serverGroup: q.body.doc("os:scheduler_hints").text("group") + q.body.doc("OS-SCH-HNT:scheduler_hints").text("group"),
		flavor:      byID(flavors, asked.text("flavorRef")), image: byID(c.images, asked.text("imageRef")),
		metadata: asked.textMap("metadata"), tags: tagSet(asked.texts("tags")),
		state: "building", task: "scheduling",
	}
	s.askedZone, _, _ = strings.Cut(asked.text("availability_zone"), ":")
	if refusal := c.checkServer(q, asked, s); refusal != nil {
		return refusal
	}
	groups, refusal := askedGroups(asked)
	if refusal != nil {
		return refusal
	}
	plugs, refusal := c.askedPlugs(q, asked)
	if refusal != nil {
		return refusal
	}
	if s.mappings, refusal = c.askedMappings(q, asked, s); refusal != nil {
		return refusal
	}

	if refusal := cmp.Or(s.root().image, s.image).checkBoot(s.flavor, s.root()); refusal != nil {
		return refusal
	}
	if refusal := c.checkServerQuota(q.owner, 1, s.flavor.vcpus, s.flavor.ramMiB); refusal != nil {
		return refusal
	}

	s.record = c.newRecord(q.owner)
	c.servers[s.id], c.creates[s.id] = s, q.raw
	for _, m := range s.volumeMappings() {
		c.reserve(m, m.volume)
	}
	j := q.job(sim.CreateVM)
	b := &build{Cloud: c, job: j, server: s, plugs: plugs, groups: groups,
		action: c.begin(s, q.owner, j, "create", "compute__do_build_and_run_instance")}
	b.stage(b.place)

	q.reply.Set("Location", q.base()+"/servers/"+s.id)
	return accepted(doc{"server": doc{"id": s.id, "links": q.links("servers", s.id), "OS-DCF:diskConfig": "MANUAL",
		"security_groups": each(groups, func(g *securityGroup) doc { return doc{"name": g.name} }),
		"adminPass":       cmp.Or(asked.text("adminPass"), rand.Text()[:12])}})
}

func (c *Cloud) checkServer(q *call, asked doc, s *server) *answer {
	zone, forcedHost, _ := strings.Cut(asked.text("availability_zone"), ":")
	host := cmp.Or(asked.text("hypervisor_hostname"), asked.text("host"))
	choosesHosts := q.admin || c.options.MembersChooseHosts
	switch {
	case forcedHost != "" && !choosesHosts:
		return forbidden("os_compute_api:servers:create:forced_host")
	case host != "" && !choosesHosts:
		return forbidden("compute:servers:create:requested_destination")
	case host != "" && host != Hypervisor:
		return badRequest("Compute host %s could not be found.", host)
	case zone != "" && zone != Zone && !slices.Contains(c.options.OtherServerZones, zone):
		return badRequest("The requested availability zone is not available")
	case asked.text("imageRef") == "" && len(asked.list("block_device_mapping_v2")) == 0:
		return badRequest("Missing imageRef attribute")
	case s.flavor == nil:
		return badRequest("Flavor %s could not be found.", asked.text("flavorRef"))
	case s.image == nil && asked.text("imageRef") != "":
		return badRequest("Can not find requested image")
	case s.keyName != "" && s.keyName != KeyPair:
		return badRequest("Invalid key_name provided.")
	case s.serverGroup != "" && s.serverGroup != ServerGroupID:
		return badRequest("Instance group %s could not be found.", s.serverGroup)
	}
	return nil
}

func askedGroups(asked doc) (groups []*securityGroup, refusal *answer) {
	for _, entry := range asked.docs("security_groups") {
		group := byIDOrName(securityGroups, entry.text("name"))
		if group == nil {
			return nil, badRequest("Unable to find security_group with name or id '%s'", entry.text("name"))
		}
		groups = append(without(groups, group), group)
	}
	if groups == nil {
		groups = []*securityGroup{securityGroups[0]}
	}
	return groups, nil
}

// build takes a server from BUILD to ACTIVE or ERROR.
type build struct {
	*Cloud
	job
	server     *server
	action     *action
	plugs      []plug
	groups     []*securityGroup
	lastVolume time.Time
}

func (b *build) overtaken() bool { return b.server.dying() || b.server.state != "building" }

func (b *build) stage(next func()) {
	b.core.Later(b.kind, func() {
		if !b.overtaken() {
			next()
		}
	})
}

func (b *build) place() {
	s := b.server
	if b.vanishes() {
		b.fail("No valid host was found. ")
		return
	}
	if b.options.NoDeviceTags && slices.ContainsFunc(s.mappings, func(m *mapping) bool { return m.tag != "" }) {
		b.fail("Attempt to boot guest with tagged devices on host that does not support tagging.")
		return
	}
	s.placed = true
	for _, p := range b.plugs {
		if _, refusal := b.plugIn(s, p, b.groups); refusal != nil {
			b.abort("Failed to allocate the network(s), not rescheduling.")
			return
		}
	}
	b.setState(s, "building", "block_device_mapping")
	queue := s.nameDevices()
	for _, m := range s.mappings {
		if m.local {
			m.disk = b.newDisk(disk{local: m})
		}
	}
	b.connect(queue)
}

// connect makes and attaches the volumes, one after another, and then spawns.
func (b *build) connect(queue []*mapping) {
	if len(queue) == 0 {
		b.spawn()
		return
	}
	m := queue[0]
	attach := func() {
		b.setStatus(m.volume, "attaching")
		b.stage(func() {
			b.complete(m)
			b.connect(queue[1:])
		})
	}
	if m.volume != nil {
		attach()
		return
	}
	if refusal := b.checkQuota(b.server.owner, m.kind, 1, m.mib>>10, m.mib>>10); refusal != nil {
		b.abort(refusal.refusal)
		return
	}
	if refusal := m.image.checkVolume(m.gib()); refusal != nil {
		b.abort(refusal.refusal)
		return
	}
	v := b.volumeFor(m)
	// A real Nova polls for each volume, so no two are made in one second.
	if !v.created.After(b.lastVolume.Add(time.Second)) {
		v.created = b.lastVolume.Add(time.Second)
	}
	b.lastVolume = v.created
	b.provision(v, job{kind: b.kind, requestID: b.requestID}, func() {
		switch {
		case !b.overtaken() && v.is("available"):
			b.reserve(m, v)
			attach()
			return
		case !b.overtaken():
			b.abort(fmt.Sprintf("Volume %s did not finish being created even after we waited 0 seconds or 1 attempts. "+
				"And its status is error.", v.id))
		}
		if m.deleteOnTermination {
			b.removeVolume(v)
		}
	})
}

// volumeFor enters the volume that Nova asks Cinder for on behalf of a mapping.
func (c *Cloud) volumeFor(m *mapping) *volume {
	v := &volume{name: "", description: "", gib: m.mib >> 10, kind: m.kind, image: m.image}
	if c.options.NoCrossZoneAttach {
		v.zone = m.server.zone() // Nova names it
	}
	var contents string
	if m.source == "blank" {
		v.name = m.server.id + "-blank-vol"
	} else if s := m.snapshot; s != nil {
		v.snapshotID, v.kind, v.image, contents = s.id, cmp.Or(m.kind, s.volume.kind), s.volume.image, s.contents
	}
	c.addVolume(m.server.owner, v).contents = contents
	return v
}

func (b *build) spawn() {
	s := b.server
	b.setState(s, "building", "spawning")
	b.drive(b.job, "spawn", s.metadata, func(failure string) {
		switch {
		case b.overtaken():
		case failure != "":
			b.fail("Exceeded maximum number of retries. Exhausted all hosts available for retrying build failures for instance " + s.id + ".")
		default:
			s.launched = b.core.Now()
			b.setState(s, "active", "")
			b.finish(b.action, "")
		}
	})
}

func (b *build) abort(why string) { b.fail("Build of instance " + b.server.id + " aborted: " + why) }

// fail leaves the server in ERROR. Cinder frees its volumes, but Nova keeps
// its records of them.
func (b *build) fail(fault string) {
	s := b.server
	for _, m := range slices.Clone(s.mappings) {
		if b.release(m); m.local {
			b.forget(m)
		}
	}
	for _, p := range slices.Clone(s.ports) {
		b.unplug(p)
	}
	s.fault, s.placed = fault, false
	b.setState(s, "error", "")
	b.finish(b.action, "") // only the fault tells
}
