package check_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

type (
	vm   = acctest.VM
	disk = acctest.Disk
)

func savedPlan(e *acctest.Env) string { return e.Terraform("show", "-json", "saved.tfplan") }

// section returns the lines about one resource.
func section(output, address string) string {
	_, rest, _ := strings.Cut("\n"+output, "\n"+address+": ")
	lines, _, _ := strings.Cut(rest, "\n\n")
	return lines
}

func TestARealPlanIsPreviewedAsTheCloudThenShowsIt(t *testing.T) {
	acctest.Each(t, func(e *acctest.Env) {
		e.NeedSim("it needs many VMs")
		c := e.Cloud
		volume := strings.Split(c.Volume(""), `"`)[1] // the type
		named := func(name string, v vm) string { return c.Named(name, name, v) }
		module := func(body string) {
			e.WriteFile("m/main.tf", fmt.Sprintf(
				"terraform {\nrequired_providers {\nmultidisk = { source = %q }\n}\n}\n%s", tfcli.Address, body))
		}
		same := "module \"m\" { source = \"./m\" }\n" + named("same", vm{}) +
			named("kept", vm{Disks: []disk{{GiB: 6, KeepAs: "rows"}}})
		module(named("gone", vm{Disks: []disk{{GiB: 7, Label: "log"}}}))
		e.Write(same)
		e.Terraform("get")
		var attachment string
		if c.Attachment != nil {
			attachment = c.Attachment("vm", 9)
		}
		e.Apply(same + attachment + named("vm", vm{Disks: acctest.Sizes(3)}) + named("less", vm{Disks: acctest.Sizes(5)}) +
			c.Volume("dropped") + c.Volume("forgotten") + c.Volume("old"))

		module("")
		e.Plan(same+named("vm", vm{Disks: acctest.Sizes(4), Large: true})+named("less", vm{Policy: `on_discard = "delete"`})+
			named("hidden", vm{Disks: []disk{{GiBFrom: "sensitive(13)", Extra: `label = sensitive("hush")`}}})+
			c.Volume("new")+fmt.Sprintf(`
moved {
  from = %s.old
  to   = %[1]s.new
}
removed {
  from = %[1]s.forgotten
  lifecycle { destroy = false }
}`, volume), "-replace="+c.VMType+".kept")
		status, output := run(savedPlan(e), "-deny=data-loss,downtime")
		e.Log(output)
		if status != 1 || strings.Contains(output, ".same") || strings.Contains(output, "hush") ||
			strings.Contains(output, "13 GiB") {
			e.Errorf("the status is %d, or the output tells too much", status)
		}
		for address, parts := range map[string][]string{
			c.VMType + ".vm":   {"grow 3 GiB -> 4 GiB", "the edit stops the VM; DOWNTIME"},
			c.VMType + ".less": {"DELETE 5 GiB"},
			c.VMType + ".kept": {
				"replaced (-replace)", "DELETE 10 GiB", `"rows" keep 6 GiB`, "add 10 GiB", "reattach 6 GiB",
			},
			c.VMType + ".hidden":             {"(sensitive) add"},
			"module.m." + c.VMType + ".gone": {"destroyed", `"log" DELETE 7 GiB`},
			volume + ".dropped":              {"DELETE 1 GiB"},
			volume + ".forgotten":            {"forgotten"},
			volume + ".new":                  {"moved from " + volume + ".old"},
		} {
			shows(e.T, section(output, address), parts...)
		}
		if attachment != "" {
			shows(e.T, output, "detach the volume is kept", "DELETE 9 GiB")
		}

		for _, d := range e.Truth.Disks() {
			e.Must(e.Truth.Write(d.Identity, fmt.Sprint("rows of ", d.Identity)))
		}
		before := e.Truth.Disks()
		if result := e.ApplyPlan(); result.Failed {
			e.Fatal(tfcli.Text(result.Errors))
		}
		shows(e.T, output, lossOf(before, e.Truth.Disks()))
	})
}

// lossOf gives the total of the disks whose contents are gone.
func lossOf(before, after []sim.Disk) string {
	survives := map[string]bool{}
	for _, d := range after {
		survives[d.Contents] = true
	}
	var steps, gib int64
	for _, d := range before {
		if !survives[d.Contents] {
			steps, gib = steps+1, gib+d.MiB/1024
		}
	}
	return fmt.Sprintf("Data loss: %d steps, %d GiB.", steps, gib)
}

func TestRealPlansThatCannotBeJudged(t *testing.T) {
	e := acctest.Simulated(t, acctest.Outscale, acctest.Outscale.NewSim())
	unjudged := func(why string) {
		t.Helper()
		status, output := run(savedPlan(e), "-deny=data-loss")
		if shows(t, output, "Cannot judge", why); status != 2 {
			t.Errorf("the status is %d:\n%s", status, output)
		}
	}
	config := e.Config(vm{Disks: acctest.Sizes(3)})
	e.Apply(config)

	e.Plan(e.Config(vm{Disks: []disk{{GiBFrom: "terraform_data.size.output"}}}) +
		`resource "terraform_data" "size" { input = 4 }`)
	unjudged("not known until apply")

	e.Write(e.Config(vm{Disks: acctest.Sizes(2)}))
	e.Fails([]string{"plan", "-out=saved.tfplan"}, "on_shrink")
	unjudged("has errors")

	e.Plan(config, "-target="+e.Cloud.Address())
	if plan := savedPlan(e); strings.Contains(plan, `"complete":`) { // OpenTofu does not tell
		unjudged("-target")
	}
}

func TestARealSnapshotIsTakenAndLost(t *testing.T) {
	e := acctest.Simulated(t, acctest.Outscale, acctest.Outscale.NewSim())
	config := e.Config(vm{Disks: []disk{{GiB: 3, Label: "data"}}}) +
		e.Cloud.Snapshot("vm_id = outscale_vm.vm.id", `disks = ["data"]`, "stop_vm = true")
	e.Apply(config)
	e.Plan(config, "-replace=multidisk_snapshot.it")
	_, output := run(savedPlan(e))
	shows(t, output, "data DELETE 3 GiB, a snapshot (id snap-", "stop_vm stops the VM", "data snapshot")
}
