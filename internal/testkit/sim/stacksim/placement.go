package stacksim

import "github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"

// placementRoutes show the key pair, the server group and the zone that a new server can name.
var placementRoutes = []route{
	{"GET os-keypairs", sim.Read, 0, nil, func(c *Cloud, q *call) *answer {
		key := doc{"name": KeyPair, "public_key": "ssh-ed25519 AAAA", "fingerprint": "00:11:22:33"}
		q.since(2, key, doc{"type": "ssh"})
		return c.unordered(q, "keypairs", []doc{{"keypair": key}})
	}},
	{"GET os-server-groups/*", sim.Read, 0, nil, func(_ *Cloud, q *call) *answer {
		if q.args[0] != ServerGroupID {
			return notFound("Instance group %s could not be found.", q.args[0])
		}
		return ok(doc{"server_group": doc{"id": ServerGroupID, "name": "lab-group", "members": []string{}}})
	}},
	{"GET os-availability-zone", sim.Read, 0, nil, func(c *Cloud, q *call) *answer {
		names := append([]string{Zone, DownZone}, c.options.OtherServerZones...)
		return c.unordered(q, "availabilityZoneInfo", each(names, func(name string) doc {
			return doc{"zoneName": name, "zoneState": doc{"available": name != DownZone}, "hosts": nil}
		}))
	}},
}

// DownZone is a zone that Nova lists, and whose hosts are all disabled.
const DownZone = "down"
