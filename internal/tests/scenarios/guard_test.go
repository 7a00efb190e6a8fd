package scenarios_test

import (
	"bytes"
	"encoding/base64"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

func TestCtrlCDuringAWaitLeavesTrueState(t *testing.T) {
	each(t, func(e *Env) {
		e.NeedSim("it needs work that does not end")
		m := e.Create(VM{Disks: sizes(3, 4)})
		config := e.Config(VM{Disks: sizes(5, 4, 6)})
		e.Write(config)
		core := e.Sim.Core()
		// An apply that ignored the interrupt would outlast the test's own time limit.
		core.SetPace(24*time.Hour, sim.AttachDisk)
		attaching := make(chan struct{}, 1)
		core.Inject(sim.Rule{Times: 1, Match: func(r sim.Request) bool {
			if r.Kind == sim.AttachDisk {
				attaching <- struct{}{}
			}
			return r.Kind == sim.AttachDisk
		}})

		var output bytes.Buffer
		apply := e.Command(e.Context(), "apply", "-json", "-auto-approve")
		apply.Stdout = &output
		e.Must(apply.Start())
		ended := make(chan error, 1)
		go func() { ended <- apply.Wait() }()
		select {
		case <-attaching:
			e.Must(apply.Process.Signal(os.Interrupt))
		case <-ended:
			e.Fatalf("the apply ended before its attach:\n%s", &output)
		}
		if <-ended == nil {
			e.Fatal("the interrupted apply reports success")
		}
		expectChanges(e, e.State(e.Cloud.Address()), "grow 3072 5120")
		for i, disk := range m.Disks {
			if got := e.Blocks()[i].Get(e.Cloud.DiskID).String(); got != disk.ID {
				e.Fatalf("block %d has the disk %q, want %q", i, got, disk.ID)
			}
		}

		core.SetPace(sim.DefaultPace, sim.AttachDisk)
		core.Settle()
		e.Converge(config)
		e.Expect(m, want(0, 10, 1, 5, 2, 4, fresh, 6))
		if disks := e.Truth.Disks(); len(disks) != 4 {
			e.Errorf("the cloud has %+v, want four disks", disks)
		}
	})
}

func TestDiskOfAKilledApplyIsClaimed(t *testing.T) {
	each(t, func(e *Env) {
		m := e.Create(VM{Disks: sizes(3)})
		// A kill between the attach and the save leaves the state as it was.
		state := e.Terraform("state", "pull")
		config := e.Config(VM{Disks: sizes(3, 6)})
		e.Apply(config)
		made := e.Machine()
		e.WriteFile("terraform.tfstate", state)

		calls := e.Calls()
		expectLine(e, preview(e, e.Converge(config)), made.Disks[2], "unchanged", "6 GiB; already attached")
		e.Expect(made, same(10, 3, 6))
		calls.None()
		if made.ID != m.ID {
			e.Errorf("the VM was replaced")
		}
	})
}

func TestNotFoundElsewhereRemovesNothing(t *testing.T) {
	each(t, func(e *Env) {
		e.NeedSim("it needs a second cloud")
		m := e.Create(VM{Disks: sizes(3)})
		home := maps.Clone(e.Env)
		other := e.Cloud.NewSim()
		server := httptest.NewServer(other)
		defer server.Close()

		for name, variables := range map[string]map[string]string{"endpoint": other.Env(server.URL), "project": e.Cloud.OtherProject} {
			if variables == nil {
				continue
			}
			e.Log("another", name)
			maps.Copy(e.Env, variables)
			e.Fails([]string{"apply", "-refresh-only"}, m.ID)
			e.Fails([]string{"destroy", "-refresh=false"}, m.ID)
			if name == "endpoint" {
				e.Fails([]string{"plan"}, "terraform state rm")
			}
			e.Env = maps.Clone(home)
		}
		e.EmptyPlan()
		e.Expect(m, same(10, 3))

		e.Log("nor does not-found while state does not say where the VM lives")
		forgetAdditions(e)
		e.Must(e.Truth.DeleteVM(m.ID))
		maps.Copy(e.Env, other.Env(server.URL))
		e.Fails([]string{"plan"}, "terraform state rm")
	})
}

func TestBadInputFailsAtPlanAndNamesTheAttribute(t *testing.T) {
	each(t, func(e *Env) {
		size := e.Cloud.Size[strings.LastIndex(e.Cloud.Size, ".")+1:]
		for _, gib := range []string{"0", "-1", "1e15", "1e30", "1/3"} {
			result := e.Refused(e.Config(VM{Disks: []Disk{{GiBFrom: gib}}}))
			if d := result.Errors[0]; !strings.Contains(d.String()+d.Snippet.Code, size) {
				e.Errorf("the error for a size of %s does not name %s: %+v", gib, size, d)
			}
		}
		e.Refused(e.Config(VM{Policy: `on_shrink = "truncate"`}), "on_shrink")
		e.Refused(e.Config(VM{Disks: []Disk{{GiB: 3, Label: "a"}, {GiB: 4, Label: "a"}}}), "same label")
		if e.Cloud.NamesDevices {
			e.Refused(e.Config(VM{Disks: []Disk{{GiB: 3, Slot: 'b'}, {GiB: 4, Slot: 'b'}}}), "same device")
		}
		many := "dynamic \"" + e.Cloud.Blocks + "\" {\nfor_each = range(256)\ncontent {\n" + e.Cloud.BlockBody(Disk{GiB: 1, Slot: 'b'}, false) + "\n}\n}"
		e.Refused(e.Config(VM{Extra: many}), e.Cloud.Blocks, "256")

		e.Write(e.Config(VM{}))
		for _, id := range []string{"../1", "-1", "db"} {
			output, err := e.Command(e.Context(), "import", "-no-color", "--", e.Cloud.Address(), id).CombinedOutput()
			if err == nil || !strings.Contains(string(output), `"`+id+`"`) {
				e.Errorf("importing %q: %v\n%s", id, err, output)
			}
		}
	})
}

func TestNoSecretReachesALogOrADiagnostic(t *testing.T) {
	each(t, func(e *Env) {
		e.NeedSim("it injects faults")
		secrets := map[string]bool{}
		e.Intercept(func(r *http.Request) {
			_, signature, _ := strings.Cut(r.Header.Get("Authorization"), "Signature=")
			secrets[signature], secrets[r.Header.Get("X-Auth-Token")] = true, true
		})
		var output strings.Builder
		run := func(command string) { output.WriteString(e.Try(command).Output) }
		e.Env["TF_LOG"] = "trace"
		e.Write(e.Config(VM{Disks: sizes(3)}))
		run("apply")
		e.Write(e.Config(VM{Disks: sizes(4)}))
		for _, fault := range []sim.Fault{sim.Forbidden, sim.Garble, sim.WorkFails} {
			e.Sim.Core().Inject(sim.Rule{Fault: fault, Match: func(r sim.Request) bool { return r.Kind.IsWrite() }})
			run("apply")
			heal(e)
		}
		for name, value := range e.Env {
			if strings.HasSuffix(name, "PASSWORD") || strings.HasSuffix(name, "SECRET_KEY") {
				e.Env[name] = value + "-mistyped"
				secrets[value], secrets[base64.StdEncoding.EncodeToString([]byte(value))] = true, true
			}
		}
		output.WriteString(tfcli.Text(e.Fails([]string{"plan"}).Errors))
		run("plan")

		e.Contains(output.String(), "API request")
		for secret := range secrets {
			if secret != "" && strings.Contains(output.String(), secret) {
				e.Errorf("the output holds the secret %q", secret)
			}
		}
	})
}
