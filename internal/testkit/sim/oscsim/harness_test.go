package oscsim

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go/aws/credentials"  //nolint:staticcheck // the signer that the Outscale SDK uses
	v4 "github.com/aws/aws-sdk-go/aws/signer/v4" //nolint:staticcheck // the signer that the Outscale SDK uses
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim/apicheck"
)

// client calls a cloud whose work finishes only when it is settled.
type client struct {
	*Cloud
	t                            testing.TB
	spec                         *apicheck.Spec // nil without the reference material
	key, secret, region, service string
	skew                         time.Duration
	ids                          map[string]string
}

var loadSpec sync.Once
var referenceSpec *apicheck.Spec

func newClient(t testing.TB, options Options) *client {
	loadSpec.Do(func() { referenceSpec = apicheck.Reference(t) })
	cloud := New(options)
	cloud.Core().SetPace(time.Hour)
	return &client{cloud, t, referenceSpec, AccessKey, SecretKey, cloud.options.Region, "oapi", 0, map[string]string{}}
}

// furnished has a running $vm with $root, $sdb and $sdc, a stopped $off, an
// unlinked $vol of 10 GiB, and its snapshot $snap.
func furnished(t testing.TB, options Options) *client {
	c := newClient(t, options)
	vms, err := c.SeedVMs(2)
	if err != nil {
		t.Fatal(err)
	}
	disks := c.Disks()
	c.ids = map[string]string{"vm": vms[0], "off": vms[1], "root": disks[0].ID, "sdb": disks[1].ID, "sdc": disks[2].ID, "offroot": disks[3].ID}
	c.run(`StopVms {"VmIds":["$off"]}
		CreateVolume {"Size":10,"SubregionName":"eu-west-2a"} => vol:=Volume.VolumeId
		settle
		CreateSnapshot {"VolumeId":"$vol"} => snap:=Snapshot.SnapshotId
		settle`)
	return c
}

func (c *client) expand(text string) string {
	return os.Expand(text, func(name string) string { return c.ids[name] })
}

func (c *client) signed(call, body string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "http://127.0.0.1/api/v1/"+call, nil)
	r.Header.Set("Content-Type", "application/json")
	signer := v4.NewSigner(credentials.NewStaticCredentials(c.key, c.secret, ""))
	if _, err := signer.Sign(r, strings.NewReader(body), c.service, c.region, time.Now().Add(c.skew)); err != nil {
		c.t.Fatal(err)
	}
	return r
}

// call checks every reply, and every request that was accepted, against the
// OpenAPI document when there is one.
func (c *client) call(call, body string) (status int, tree any) {
	c.t.Helper()
	w := httptest.NewRecorder()
	c.ServeHTTP(w, c.signed(call, body))
	if err := json.Unmarshal(w.Body.Bytes(), &tree); err != nil {
		c.t.Fatalf("%s: %v", call, err)
	}
	if c.spec != nil {
		if err := c.spec.CheckReply(call, w.Code, w.Body.Bytes()); err != nil {
			c.t.Error(err)
		}
		if err := c.spec.CheckRequest(call, []byte(body)); err != nil && w.Code == http.StatusOK {
			c.t.Errorf("accepted: %v", err)
		}
	}
	return w.Code, tree
}

// at follows a dotted path. The step # gives a list's length.
func at(tree any, path string) string {
	for step := range strings.SplitSeq(path, ".") {
		object, _ := tree.(map[string]any)
		items, isList := tree.([]any)
		tree = object[step]
		if i, err := strconv.Atoi(step); err == nil && i < len(items) {
			tree = items[i]
		} else if step == "#" && isList {
			tree = len(items)
		}
	}
	if tree == nil {
		return "absent"
	}
	return strings.ReplaceAll(fmt.Sprint(tree), " ", "_")
}

// run follows a script. A line is `settle`, `fault <name>` for the next call,
// or `Call {body} => checks`. A check is status/code for a refusal, path=value,
// or name:=path to keep a value as $name.
func (c *client) run(script string) {
	c.t.Helper()
	for line := range strings.Lines(script) {
		line = c.expand(strings.TrimSpace(line))
		request, checks, _ := strings.Cut(line+" ", " => ")
		verb, body, _ := strings.Cut(strings.TrimSpace(request), " ")
		switch verb {
		case "":
		case "settle":
			c.Core().Settle()
		case "fault":
			c.Core().Inject(sim.Rule{Fault: sim.Fault(body), Times: 1})
		default:
			status, tree := c.call(verb, body)
			if status != http.StatusOK {
				if got := fmt.Sprint(status, "/", at(tree, "Errors.0.Code")); got != strings.TrimSpace(checks) {
					c.t.Fatalf("%s\ngot %s %v", line, got, tree)
				}
				continue
			}
			for check := range strings.FieldsSeq(checks) {
				if name, path, ok := strings.Cut(check, ":="); ok {
					c.ids[name] = at(tree, path)
				} else if path, want, _ := strings.Cut(check, "="); at(tree, path) != want {
					c.t.Fatalf("%s\ngot 200 with %s=%s in %v", line, path, at(tree, path), tree)
				}
			}
		}
	}
}

type scenario struct {
	name    string
	options Options
	script  string
}

func runScenarios(t *testing.T, scenarios []scenario) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) { furnished(t, s.options).run(s.script) })
	}
}
