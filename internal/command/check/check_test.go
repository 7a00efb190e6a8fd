package check_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/multidisk/terraform-provider-multidisk/internal/command/check"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
)

func TestMain(m *testing.M) { acctest.Main(m) }

const whole = `"errored":false,"complete":true`

func planOf(flags string, changes ...string) string {
	return fmt.Sprintf(`{"format_version":"1.2","resource_changes":[%s],%s}`, strings.Join(changes, ","), flags)
}

// changeOf takes the fields of the change after its actions, and then any of the resource.
func changeOf(kind, actions, fields string, outer ...string) string {
	return fmt.Sprintf(`{"address":"%s.x","type":%[1]q,"provider_name":"a/b/c","change":{"actions":["%s"],%s}%s}`,
		kind, strings.ReplaceAll(actions, ",", `","`), fields, strings.Join(append([]string{""}, outer...), ","))
}

func run(plan string, args ...string) (status int, output string) {
	var text strings.Builder
	status = check.Main(args, strings.NewReader(plan), &text, &text)
	return status, text.String()
}

var spaces = regexp.MustCompile(` +`)

// shows checks for each part, whatever the width of the columns.
func shows(t *testing.T, output string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(spaces.ReplaceAllString(output, " "), part) {
			t.Errorf("want %q in:\n%s", part, output)
		}
	}
}

const (
	server = "openstack_compute_instance_v2"
	// mine starts the attributes of one of this provider's resources.
	mine    = `{"origin":{},`
	edited  = `"before":` + mine + `"name":"old"},"after":` + mine
	grow    = `{"disk":"vdb","disk_id":"7","action":"grow","from_mib":1024,"to_mib":2048,"settings":["size"],` + safe
	safe    = `"data_lost":false,"downtime":false}`
	removal = `{"disk":"vdb","action":"delete","from_mib":1024,"data_lost":true,"downtime":false}`
	keeping = `"before":` + mine + `"disk_fates":{"v":"keep","w":"detach"},
		"block_device":[{"volume_id":"v","computed_device":"vdb","keep_as":"db","computed_size":4}]}`
	returning = `"after":` + mine + `"disk_changes":[{"disk":"vdb","action":"reattach",` + safe + `]}`
)

func TestEachChangeIsJudged(t *testing.T) {
	power := func(from, to string) string {
		return fmt.Sprintf(`"before":%s"power_state":%q},
			"after":%[1]s"power_state":%[3]q,"disk_changes":[],"stops_vm":false}`, mine, from, to)
	}
	applied := mine + `"disk_changes":[` + removal + `]}`
	unchanged := `"before":` + applied + `,"after":` + applied
	// statuses are those without -deny, with -deny data-loss and with -deny downtime.
	for name, test := range map[string]struct{ change, statuses, shown string }{
		"a grow": {
			changeOf(server, "update", edited+`"stops_vm":false,"disk_changes":[`+grow+`]}`),
			"000", "vdb grow 1 GiB -> 2 GiB, size (id 7)\n",
		},
		"a removal": {
			changeOf(server, "update", edited+`"stops_vm":false,"disk_changes":[`+removal+`]}`),
			"010", "Data loss: 1 step, 1 GiB. Downtime: 0 steps.",
		},
		"a labelled disk": {
			changeOf(server, "update", `"before":`+mine+`"block_device":[{"volume_id":"7","computed_device":"vdb",
				"label":"data"}]},"after":`+mine+`"stops_vm":false,"disk_changes":[`+grow+`]}`),
			"000", `vdb "data" grow`,
		},
		"a stop": {
			changeOf(server, "update", edited+`"stops_vm":true,"disk_changes":[]}`), "001", "stops the VM",
		},
		"an open stop":          {changeOf(server, "update", edited+`"disk_changes":[]}`), "001", "may stop"},
		"a pause":               {changeOf(server, "update", power("active", "PAUSED")), "001", "power_state stops"},
		"a start":               {changeOf(server, "update", power("shutoff", "ACTIVE")), "000", "no step"},
		"shelving a stopped VM": {changeOf(server, "update", power("shutoff", "shelved_offloaded")), "000", "no step"},
		"an open power state": {
			changeOf(server, "update", power("active", "")+`,"after_unknown":{"power_state":true}`), "001", "may stop",
		},
		"open steps": {
			changeOf(server, "update", edited+`"stops_vm":false},"after_unknown":{"disk_changes":true}`),
			"222", "not known until apply",
		},
		"an open risk": {
			changeOf("outscale_volume", "update", edited+`"disk_changes":[{"action":"modify","downtime":false}]}`),
			"222", "undecided",
		},
		"an open create": {
			changeOf(server, "create", `"after_unknown":{"origin":true,"disk_changes":true}`), "222", "-allow-undecided-new",
		},
		"the last apply's steps": {changeOf(server, "no-op", unchanged), "000", "no step"},
		"a new sensitive mark":   {changeOf(server, "update", unchanged), "000", "no step"},
		"a replacement": {
			changeOf(server, "delete,create", keeping+","+returning, `"action_reason":"replace_because_tainted"`), "001",
			"replaced (tainted)\n - stop the VM is destroyed; DOWNTIME\n" +
				" vdb \"db\" keep 4 GiB, kept by its keep_as name (id v)\n w detach left behind\n vdb reattach\n",
		},
		"the new one first": {
			changeOf(server, "create,delete", keeping+","+returning), "001", "first\n vdb reattach\n - stop",
		},
		"a deposed VM": {
			changeOf(server, "delete", `"before":`+mine+`"disk_fates":{"local-root":"delete"},
				"block_device":[{"destination_type":"local","volume_id":""}]}`, `"deposed":"1a"`),
			"011", "(deposed object 1a)\n - stop the VM is destroyed; DOWNTIME\n local-root DELETE DATA LOSS\n\n",
		},
		"no fates": {changeOf(server, "delete", `"before":`+mine+`"disk_fates":null}`), "011", "no disk_fates"},
		"a block without a fate": {
			changeOf(server, "delete", strings.Replace(keeping, `"v":"keep",`, "", 1)), "011", "counts as lost",
		},
		"an ephemeral disk": {
			changeOf("outscale_vm", "delete", `"before":`+mine+`"disk_fates":{"v":"detach"},"block_device_mappings":[
				{"device_name":"sdb","virtual_device_name":"ephemeral0"},{"device_name":"sdc","no_device":"true"}]}`),
			"011", "sdb DELETE ephemeral; DATA LOSS\n v detach",
		},
		"upstream's create":  {changeOf(server, "create", `"after":{}`), "222", "its provider, a/b/c,"},
		"upstream's update":  {changeOf(server, "update", `"before":{"a":1},"after":{}`), "222", "its provider"},
		"upstream's destroy": {changeOf(server, "delete", `"before":{}`), "011", "every disk counts as lost"},
		"upstream's last snapshot": {
			changeOf("outscale_volume", "delete", `"before":{"termination_snapshot_name":"last"}`), "010", "DELETE",
		},
		"a last snapshot": {
			changeOf("outscale_volume", "delete", `"before":`+mine+`"termination_snapshot_name":"last"}`),
			"000", "kept as a snapshot",
		},
		"an attached volume": {
			changeOf("outscale_volume", "delete", `"before":`+mine+`"size":3,"linked_volumes":[{}]}`),
			"011", "3 GiB, still attached; DATA LOSS AND DOWNTIME",
		},
		"a detach": {changeOf("outscale_volume_link", "delete", `"before":{"volume_id":"v"}`), "001", "v detach"},
		"a deleted snapshot": {
			changeOf("outscale_snapshot", "delete", `"before":{"id":"s","volume_size":2}`), "010", "s DELETE 2 GiB",
		},
		"a half-made snapshot": {changeOf("multidisk_snapshot", "delete", `"before":{}`), "010", "a snapshot"},
		"an open stop_vm": {
			changeOf("multidisk_snapshot", "create", `"after_unknown":{"stop_vm":true}`), "001", "may stop",
		},
		"forgotten":         {changeOf(server, "forget", keeping), "000", "stays in the cloud"},
		"imported":          {changeOf(server, "no-op", `"importing":{"id":"1"}`), "000", ".x: imported\n"},
		"moved":             {changeOf(server, "no-op", unchanged, `"previous_address":"a.b"`), "000", "moved from a.b"},
		"an unknown action": {changeOf(server, "melt", keeping), "222", "the action melt"},
		"another type":      {changeOf("terraform_data", "delete", `"before":{}`), "000", "no step"},
		"a data source":     {changeOf("outscale_volume", "read", `"after":{}`, `"mode":"data"`), "000", "no step"},
	} {
		t.Run(name, func(t *testing.T) {
			var statuses string
			for _, args := range [][]string{nil, {"-deny=data-loss"}, {"-deny=downtime"}} {
				status, output := run(planOf(whole, test.change), args...)
				statuses += fmt.Sprint(status)
				shows(t, output, test.shown)
			}
			if statuses != test.statuses {
				t.Errorf("the statuses are %s, want %s", statuses, test.statuses)
			}
		})
	}
}

func TestAPlanThatIsNotWholePassesOnlyByAFlag(t *testing.T) {
	lossy := changeOf("opennebula_image", "delete", `"before":{}`)
	openNew := changeOf(server, "create", `"after_unknown":{"origin":true,"disk_changes":true}`)
	openEdit := changeOf("opennebula_image", "update", edited+`"size":2}`)
	// statuses are those without and with the two -allow flags.
	for _, test := range []struct{ plan, statuses, shown string }{
		{planOf(whole), "00", "Allowed: no data loss."},
		{planOf(`"errored":false`), "00", "Allowed"},
		{planOf(`"errored":true`), "22", "has errors"},
		{planOf(`"errored":true`, lossy), "22", "has errors"},
		{planOf(`"errored":false,"complete":false`), "20", "-target"},
		{planOf(`"errored":false,"complete":false`, lossy), "11", "Denied"},
		{planOf(whole + `,"deferred_changes":[{}]`), "20", "defers 1 change"},
		{planOf(`"terraform_version":"1.5.7"`), "20", "Terraform 1.5"},
		{planOf(whole, openNew), "20", "not known until apply"},
		{planOf(whole, openEdit), "22", "1 resource are undecided"},
		{planOf(whole, openEdit, lossy), "11", "undecided"},
	} {
		strict, output := run(test.plan, "-deny=data-loss")
		shows(t, output, test.shown)
		lenient, output := run(test.plan, "-deny=data-loss", "-allow-incomplete", "-allow-undecided-new")
		shows(t, output, test.shown)
		if got := fmt.Sprintf("%d%d", strict, lenient); got != test.statuses {
			t.Errorf("%s: the statuses are %s, want %s", test.plan, got, test.statuses)
		}
	}
}

func TestArguments(t *testing.T) {
	plan := planOf(whole, changeOf("opennebula_image", "delete", `"before":{}`))
	file := filepath.Join(t.TempDir(), "plan.json")
	if err := os.WriteFile(file, []byte(plan), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		args   []string
		status int
		shown  string
	}{
		{[]string{"-help"}, 0, "terraform show -json tfplan | terraform-provider-multidisk check"},
		{[]string{"-deny=data-loss", "-deny=downtime", file}, 1, "Denied"},
		{[]string{"-deny=downtime, data-loss", file}, 1, "Denied"},
		{[]string{"-deny=dataloss", file}, 2, `"dataloss" is neither`},
		{[]string{"-deny=", file}, 2, "is neither"},
		{[]string{file, "-deny=data-loss"}, 2, "give the flags first"},
		{[]string{"-format=html", file}, 2, "text or markdown"},
		{[]string{file + ".missing"}, 2, "plan.json.missing"},
		{[]string{"-"}, 2, "is empty"},
	} {
		status, output := run("", test.args...)
		if shows(t, output, test.shown); status != test.status {
			t.Errorf("%q exits with %d, want %d", test.args, status, test.status)
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space") }

func TestAReportThatCannotBeWrittenIsNoPass(t *testing.T) {
	if status := check.Main(nil, strings.NewReader(planOf(whole)), fullDisk{}, io.Discard); status != 2 {
		t.Errorf("the status is %d", status)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	odd, _ := json.Marshal("`a``|b\\|<img src=x>\x1b[2J\n\t\u202e@all")
	plan := planOf(whole, fmt.Sprintf(`{"address":%s,"previous_address":%[1]s,"deposed":%[1]s,"type":"outscale_volume",
		"change":{"actions":["create"],"after":{"disk_changes":[
		{"disk":%[1]s,"disk_id":"|","action":%[1]s,"settings":[%[1]s],%s]}}}`, odd, safe))
	_, text := run(plan)
	_, markdown := run(plan, "-format=markdown")
	if strings.ContainsFunc(text+markdown, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
		t.Errorf("a control character is printed: %q", text+markdown)
	}
	if lines := strings.Count(text, "\n"); lines != 6 {
		t.Errorf("the text has %d lines:\n%s", lines, text)
	}
	const span = "``` `a``\\|b\\\\x7c<img src=x>\\x1b[2J\\n\\t\\u202e@all ```"
	shows(t, markdown, "| "+span+": created", "| "+span+" | `\\|` | \\`a\\`\\`\\|b\\\\\\|\\<img")
	outside := regexp.MustCompile(`\\.`).ReplaceAllString(strings.ReplaceAll(markdown, span, ""), "")
	if strings.Count(outside, "|") != 3*7 || strings.Contains(outside, "<") {
		t.Errorf("markup has got out of its cell:\n%s", markdown)
	}
}
