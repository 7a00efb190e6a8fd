package stacksim

import (
	"cmp"
	"encoding/json"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// exchange is one request to a real OpenStack and its answer.
type exchange struct {
	Note    string
	Request struct {
		Method, URL string
		Headers     map[string]string
		Body        json.RawMessage
	}
	Response struct {
		Status  int
		Headers map[string]string
		Body    any
	}
}

const anyUUID = `[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`

var labPorts = strings.NewReplacer("127.0.0.1:25000", "example.com/identity", "127.0.0.1:25001", "example.com/image",
	"127.0.0.1:25003", "example.com/compute", "127.0.0.1:25004", "example.com/network", "127.0.0.1:25005", "example.com/volume")

// volatile matches what differs between any two runs of a cloud.
var volatile = regexp.MustCompile(anyUUID + `|[0-9a-f]{32,}|\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{6})?|fa:16:3e[0-9a-f:]+|` +
	`(198\.51\.100|203\.0\.113)\.\d+|"adminPass": "\w+"|"audit_ids": \[\s+"[\w-]+"`)

// stable prints a body without its volatile parts. The catalog loses Placement,
// which is not simulated.
func stable(body any) string {
	if all, is := body.(map[string]any); is && all["token"] != nil {
		token := doc(all).doc("token")
		token["catalog"] = slices.DeleteFunc(token.list("catalog"), func(entry any) bool { return entry.(map[string]any)["type"] == "placement" })
	}
	text := strings.ReplaceAll(string(got(json.MarshalIndent(body, "", " "))), `\u0026`, "&")
	return volatile.ReplaceAllString(labPorts.Replace(text), "_")
}

// scenes bring the cloud to where it stood before each exchange, by its note.
func scenes() map[string]func(*world) {
	sized := func(fields string) func(*world) {
		return func(w *world) { w.newServer(""); w.newVolume(fields); w.do(attachLine("")) }
	}
	three := sized(`"size": 3, "name": "data"`)
	extending := during(sized(`"size": 3, "name": "data", "metadata": {"lab_slow_extend": "3"}`), extendLine("3.42", 4))
	second := func(fields string) func(*world) {
		return func(w *world) { together(w); w.newVolume(fields); w.do(attachLine("")) }
	}
	failedExtend := then(second(`"size": 1, "metadata": {"lab_fail_extend": "1"}`), extendLine("3.42", 2))
	tagged := func(w *world) {
		with := func(entry, fields string) string { return strings.TrimSuffix(entry, "}") + "," + fields + "}" }
		w.newServer("", with(bootEntry, `"tag": "root"`), with(blankEntry, `"tag": "data-0", "delete_on_termination": true`), with(blankEntry, `"tag": "data-1"`))
		w.v = w.Disks()[0].ID
	}
	nearQuota := func(w *world) { w.newVolume(`"size": 17`); w.newVolume(`"size": 5`); w.SetQuota(Quota{GiB: 23}) }
	// For floating IPs, {s} is the port and {v} the address.
	floating := func(w *world) {
		w.v = w.do("POST " + neutron + `/floatingips {"floatingip": {"floating_network_id": "` + PublicNetworkID + `"}}`).doc("floatingip").text("id")
	}
	portAndIP := func(w *world) {
		w.newServer("")
		w.s = w.start("GET " + neutron + "/ports").docs("ports")[0].text("id")
		floating(w)
	}
	associated := then(portAndIP, "PUT "+neutron+`/floatingips/{v} {"floatingip": {"port_id": "{s}"}}`)
	named := func(names ...string) func(*world) {
		return func(w *world) {
			for _, name := range names {
				w.newVolume(`"size": 1, "name": ` + name)
			}
		}
	}
	const blank = `"` + nobody + `-blank-vol"`
	scenes := map[string]func(*world){
		"attached volume":                       three,
		"duplicate device, libvirt naming":      func(w *world) { together(w); w.newVolume(`"size": 1`) },
		"detach while extending":                extending,
		"attach a volume that is being created": volumeCreating,
		"attach to a building server":           building,
		"duplicate device, generic naming":      genericWithSDX,
		"attach a volume in use elsewhere":      attachedElsewhere,
		"multiattach below 2.60":                sharedVolume,
		"messages after no capacity":            then(together, extendLine("3.42", 2_000_000)),
		"associate":                             portAndIP,
		"second address on the same port":       func(w *world) { associated(w); floating(w) },
		"disassociate":                          associated,
		"first page":                            named(`"older"`, `""`, blank),
		"second page":                           named(blank, "null", `""`),
		"page after an exactly full page":       named(`""`),
		"retype to the current type":            then(apart, retypeLine("fast", "never")),
		"after extending":                       func(w *world) { extending(w); w.Core().Settle() },
		"server actions after an online extend": then(together, extendLine("3.42", 4)),
		"the hypervisor failed to grow the disk; Cinder shows success": then(together, serverMetadata("lab_fail_extend"), extendLine("3.42", 4)),
	}
	for _, group := range []struct {
		scene func(*world)
		notes []string
	}{
		{nothing, []string{"boot from volume with tags", "password login; the catalog is in the body", "Cinder version list", "Nova version document",
			"Cinder v3 document", "microversion above the maximum", "allocate", "unknown marker", "unknown volume", "create"}},
		{apart, []string{"attach asking for /dev/vdx", "detach when not attached", "servers", "shrink", "same size", "extend while available"}},
		{together, []string{"list at 2.1", "list at 2.70", "list at 2.79", "list at 2.89", "detach", "attach the same volume again",
			"extend in use, no microversion", "delete while attached", "snapshot in use without force", "extend in use at 3.42"}},
		{extending, []string{"extend while extending", "while extending: old size"}},
		{tagged, []string{"detach the root volume", "tags map each entry to its volume", "server as a member sees it", "root volume",
			"change delete_on_termination in place"}},
		{sized(`"size": 1`), []string{"extend that the backend will fail"}},
		{failedExtend, []string{"after the failure", "user messages", "retry", "reset as a member"}},
		{nearQuota, []string{"extend over the gigabytes quota", "create over the gigabytes quota"}},
	} {
		for _, note := range group.notes {
			scenes[note] = group.scene
		}
	}
	return scenes
}

// retarget points a recorded URL or body at the world's own objects.
func (w *world) retarget(text string) string {
	replace := func(before, id string) {
		if id != "" {
			text = regexp.MustCompile("("+before+")"+anyUUID).ReplaceAllString(text, "${1}"+id)
		}
	}
	replace(`servers/|"port_id":\s*"`, w.s)
	replace(`volumes/|attachments/|floatingips/|marker=|resource_uuid=|"(?:volumeId|volume_id)":\s*"`, w.v)
	if s := w.servers[w.s]; s != nil {
		replace(`os-instance-actions/req-`, strings.TrimPrefix(s.actions[len(s.actions)-1].requestID, "req-"))
	}
	return strings.ReplaceAll(labPorts.Replace(text), "REDACTED", Password)
}

func TestAnswersMatchTheRecordings(t *testing.T) {
	files := got(filepath.Glob("testdata/wire/*.json"))
	if len(files) == 0 {
		t.Fatal("there are no recordings")
	}
	for _, file := range files {
		var exchanges []exchange
		if err := json.Unmarshal(got(os.ReadFile(file)), &exchanges); err != nil {
			t.Fatal(err)
		}
		for _, e := range exchanges {
			t.Run(e.Note, func(t *testing.T) { replay(newWorld(t, Options{}), e) })
		}
	}
}

func replay(w *world, e exchange) {
	scene := scenes()[e.Note]
	if scene == nil {
		w.Fatal("this recording has no scene")
	}
	scene(w)
	body := strings.TrimPrefix(w.retarget(string(e.Request.Body)), "null")
	request := httptest.NewRequest(e.Request.Method, w.retarget(e.Request.URL), strings.NewReader(body))
	for name, value := range e.Request.Headers {
		request.Header.Set(name, strings.Replace(value, "REDACTED", w.token, 1))
	}
	r := w.serve(request)

	w.equal(r.Code, e.Response.Status)
	for name, want := range e.Response.Headers {
		header := r.Header().Get(name)
		if want == "REDACTED" && header != "" {
			continue
		}
		w.equal(stable(name+": "+header), stable(name+": "+strings.TrimSuffix(want, "; charset=UTF-8")))
	}
	var answer any
	w.must(json.Unmarshal([]byte(cmp.Or(r.Body.String(), "null")), &answer))
	w.equal(stable(answer), stable(e.Response.Body))
}
