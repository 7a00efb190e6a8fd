package stacksim

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

func parseVersion(text string) (major, minor int, valid bool) {
	before, after, _ := strings.Cut(text, ".")
	major, majorErr := strconv.Atoi(before)
	minor, minorErr := strconv.Atoi(after)
	return major, minor, majorErr == nil && minorErr == nil
}

func mustMinor(wantMajor int, text string) int {
	major, minor, valid := parseVersion(text)
	if !valid || major != wantMajor {
		panic(fmt.Sprintf("stacksim: %q is no microversion of the form %d.N", text, wantMajor))
	}
	return minor
}

func (c *Cloud) serves(service, api string) bool {
	switch service + "/" + api {
	case "volume/v2":
		return c.servesV2
	case "volume/v3":
		return c.servesV3
	case "identity/v3", "compute/v2.1", "image/v2", "network/v2.0",
		"identity/", "compute/", "image/", "network/", "volume/":
		return true
	}
	return false
}

// negotiate sets the call's microversion. Cinder's v2 API has none, and
// ignores the header.
func (c *Cloud) negotiate(q *call, service string) *answer {
	var major, least, most int
	var asked string
	switch {
	case service == "compute":
		major, least, most = 2, 1, c.maxCompute
		asked = q.Header.Get("X-OpenStack-Nova-API-Version")
	case service == "volume" && q.api != "v2":
		major, most = 3, c.maxVolume
	default:
		return nil
	}
	if header := q.Header.Get("OpenStack-API-Version"); header != "" {
		// Of the catalog's names, Cinder takes "volumev3" and refuses "block-storage".
		name, version, _ := strings.Cut(header, " ")
		if name == service || service == "volume" && strings.Contains(name, service) {
			asked = version
		} else if service == "volume" {
			return badRequest("The server could not comply with the request since it is either malformed or otherwise incorrect.")
		}
	}
	if asked == "latest" {
		asked = fmt.Sprintf("%d.%d", major, most)
	}
	asked = cmp.Or(asked, fmt.Sprintf("%d.%d", major, least))
	askedMajor, minor, valid := parseVersion(asked)
	if !valid {
		return badRequest("API Version String %s is of invalid format. Must be of format MajorNum.MinorNum.", asked)
	}
	q.reply.Set("OpenStack-API-Version", service+" "+asked)
	if askedMajor != major || minor < least || minor > most {
		return refuse(http.StatusNotAcceptable, "Version %s is not supported by the API. Minimum is %d.%d and maximum is %d.%d.",
			asked, major, least, major, most)
	}
	q.version = minor
	return nil
}

// discover answers with the versions of a service, or the one in the path.
func (c *Cloud) discover(q *call, service string) *answer {
	self := func(api string) doc { return doc{"rel": "self", "href": q.root + "/" + api + "/"} }
	media := func(suffix string) []doc {
		return []doc{{"base": "application/json", "type": "application/vnd.openstack." + suffix}}
	}
	choices := func(versions any) *answer {
		return &answer{status: http.StatusMultipleChoices, body: doc{"versions": versions}}
	}
	switch service {
	case "identity":
		v3 := doc{"id": "v3.14", "status": "stable", "updated": "2020-04-07T00:00:00Z",
			"links": []doc{self("v3")}, "media-types": media("identity-v3+json")}
		if q.api == "" {
			return choices(doc{"values": []doc{v3}})
		}
		return ok(doc{"version": v3})
	case "compute":
		v21 := doc{"id": "v2.1", "status": "CURRENT", "version": fmt.Sprintf("2.%d", c.maxCompute), "min_version": "2.1",
			"updated": "2013-07-23T11:33:21Z", "links": []doc{self("v2.1")}}
		if q.api == "" {
			v20 := doc{"id": "v2.0", "status": "SUPPORTED", "version": "", "min_version": "",
				"updated": "2011-01-21T11:33:21Z", "links": []doc{self("v2")}}
			return ok(doc{"versions": []doc{v20, v21}})
		}
		v21["links"] = []doc{self("v2.1"), {"rel": "describedby", "type": "text/html", "href": "http://docs.openstack.org/"}}
		v21["media-types"] = media("compute+json;version=2.1")
		return ok(doc{"version": v21})
	case "volume":
		var versions []doc
		add := func(api, status, least, most string) {
			if c.serves(service, api) && (q.api == "" || q.api == api) {
				versions = append(versions, doc{"id": api + ".0", "status": status, "version": most, "min_version": least,
					"updated": "2022-08-31T00:00:00Z", "media-types": media("volume+json;version=" + api[1:]),
					"links": []doc{{"rel": "describedby", "type": "text/html", "href": "https://docs.openstack.org/"}, self(api)}})
			}
		}
		add("v2", "DEPRECATED", "", "")
		add("v3", "CURRENT", "3.0", fmt.Sprintf("3.%d", c.maxVolume))
		if q.api == "" {
			return choices(versions)
		}
		return ok(doc{"versions": versions})
	}
	switch {
	case q.api == "v2.0":
		return ok(doc{"resources": []doc{{"name": "network", "collection": "networks"}, {"name": "port", "collection": "ports"}}})
	case q.api != "":
		return noSuchResource()
	case service == "image":
		return choices([]doc{{"id": "v2.15", "status": "CURRENT", "links": []doc{self("v2")}}})
	}
	return ok(doc{"versions": []doc{{"id": "v2.0", "status": "CURRENT", "links": []doc{self("v2.0")}}}})
}
