package stacksim

import (
	"crypto/rand"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

var identityRoutes = []route{
	{"POST auth/tokens", sim.Login, 0, openObject(required("auth", openObject(
		required("identity", openObject(required("methods", arrayOf(anyText))))))), (*Cloud).login},
	{"GET auth/tokens", sim.Login, 0, nil, (*Cloud).validateToken},
}

type token struct {
	user    *user
	project *project // nil when unscoped
	method  string
	issued  time.Time
}

func unauthorized() *answer {
	return refuse(http.StatusUnauthorized, "The request you have made requires authentication.")
}

func (c *Cloud) authenticate(q *call) *answer {
	t := c.tokens[q.Header.Get("X-Auth-Token")]
	if t == nil || t.project == nil {
		return unauthorized()
	}
	q.user, q.project, q.admin = t.user.id, t.project.id, t.user.name == Admin
	return nil
}

func (c *Cloud) login(q *call) *answer {
	auth := q.body.doc("auth")
	identity := auth.doc("identity")
	t := &token{method: strings.Join(identity.texts("methods"), ","), issued: c.core.Now()}
	proof := identity.doc(t.method)
	var refusal *answer
	switch t.method {
	case "password":
		if t.user, refusal = inDomain(users, proof.doc("user"), "user"); refusal != nil {
			return refusal
		}
		if proof.doc("user").text("password") != Password {
			return unauthorized()
		}
	case "token":
		earlier := c.tokens[proof.text("id")]
		if earlier == nil {
			return notFound("Could not recognize Fernet token")
		}
		if earlier.method == "application_credential" {
			return refuse(http.StatusForbidden, "Using method 'application_credential' is not allowed for creating additional tokens.")
		}
		t.user = earlier.user
	case "application_credential":
		if refusal = checkCredential(proof); refusal != nil {
			return refusal
		}
		if auth["scope"] != nil {
			return refuse(http.StatusUnauthorized, "Error authenticating with application credential: Application credentials cannot request a scope.")
		}
		t.user, t.project = users[0], projects[0]
	default:
		return refuse(http.StatusUnauthorized, "Attempted to authenticate with an unsupported method.")
	}
	if scope := auth.doc("scope"); scope != nil {
		// Nobody has a role on a domain or on the system.
		if !scope.has("project") {
			return unauthorized()
		}
		if t.project, refusal = inDomain(projects, scope.doc("project"), "project"); refusal != nil {
			return refusal
		}
		if !slices.Contains(t.user.projects, t.project.id) {
			return unauthorized()
		}
	}
	q.reply.Set("X-Subject-Token", c.issue(t))
	return created(c.showToken(q, t))
}

func (c *Cloud) issue(t *token) string {
	id := "gAAAAA" + rand.Text()
	c.tokens[id] = t
	return id
}

func checkCredential(proof doc) *answer {
	known := proof.text("id") == CredentialID
	if !proof.has("id") {
		holder, refusal := inDomain(users, proof.doc("user"), "user")
		if refusal != nil {
			return refusal
		}
		known = holder.id == UserID && proof.text("name") == CredentialName
	}
	if !known {
		return notFound("Could not find Application Credential: %s.", proof.text("id")+proof.text("name"))
	}
	if proof.text("secret") != CredentialSecret {
		return unauthorized()
	}
	return nil
}

// inDomain finds a user or project by id, or by name and domain.
func inDomain[T interface{ names() named }](all []*T, ref doc, what string) (found *T, refusal *answer) {
	switch domain := ref.doc("domain"); {
	case ref.has("id"):
		found = byID(all, ref.text("id"))
	case domain == nil:
		return nil, badRequest("Expecting to find domain in %s. The server could not comply with the request "+
			"since it is either malformed or otherwise incorrect. The client is assumed to be in error.", what)
	case domain.text("id") == "default" || strings.EqualFold(domain.text("name"), "Default"):
		found = first(all, func(t *T) bool { return (*t).names().name == ref.text("name") })
	}
	if found == nil {
		return nil, unauthorized()
	}
	return found, nil
}

func (c *Cloud) validateToken(q *call) *answer {
	if c.tokens[q.Header.Get("X-Auth-Token")] == nil {
		return unauthorized()
	}
	id := q.Header.Get("X-Subject-Token")
	if c.tokens[id] == nil {
		return notFound("Could not recognize Fernet token")
	}
	q.reply.Set("X-Subject-Token", id)
	return ok(c.showToken(q, c.tokens[id]))
}

func (c *Cloud) showToken(q *call, t *token) doc {
	const layout = "2006-01-02T15:04:05.000000Z"
	domain := doc{"id": "default", "name": "Default"}
	d := doc{
		"methods":    []string{t.method},
		"user":       doc{"domain": domain, "id": t.user.id, "name": t.user.name, "password_expires_at": nil},
		"audit_ids":  []string{rand.Text()},
		"issued_at":  t.issued.UTC().Format(layout),
		"expires_at": t.issued.Add(24 * time.Hour).UTC().Format(layout),
	}
	if t.project != nil {
		roles := []string{"member", "reader"}
		if t.user.name == Admin {
			roles = append(roles, "admin")
		}
		d["project"] = doc{"domain": domain, "id": t.project.id, "name": t.project.name}
		d["is_domain"] = false
		d["roles"] = each(roles, func(name string) doc { return doc{"id": hexID(name), "name": name} })
		d["catalog"] = c.catalog(q.origin, t.project.id)
	}
	return doc{"token": d}
}

func (c *Cloud) catalog(origin, projectID string) (catalog []doc) {
	add := func(kind, name, path string, interfaces ...string) {
		var endpoints []doc
		for _, region := range c.options.Regions {
			for _, face := range interfaces {
				endpoints = append(endpoints, doc{"id": hexID(kind + region + face), "interface": face,
					"region_id": region, "region": region, "url": origin + c.regionPath(region) + path})
			}
		}
		catalog = append(catalog, doc{"id": hexID(kind), "type": kind, "name": name, "endpoints": endpoints})
	}
	for _, entry := range c.options.VolumeCatalog {
		path := "/volume"
		if entry.API != "" {
			path += "/" + entry.API + "/" + projectID
		}
		add(entry.Type, "cinder"+entry.API, path, "public")
	}
	add("image", "glance", "/image", "public")
	add("compute", "nova", "/compute/v2.1", "public")
	add("identity", "keystone", "/identity/v3", "public", "internal")
	add("network", "neutron", "/network", "public")
	return catalog
}

// hexID is a stable id for something that has only a name.
func hexID(name string) string {
	return strings.ReplaceAll(uuid.NewSHA1(uuid.Nil, []byte(name)).String(), "-", "")
}
