// Command demo runs the configurations in examples/ on the simulators: it
// creates a VM, grows its disks, shows that their data survived, shows a
// refused shrink, and replaces the VM around a kept disk. It uses no credentials but the simulators'.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/clouds"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

func main() {
	log.SetFlags(0)
	bin := flag.String("bin", "bin", "the folder that holds the provider")
	examples := flag.String("examples", "examples", "the folder that holds a configuration for each cloud")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *bin, *examples)
	stop()
	if err != nil {
		log.Fatal("demo: ", err)
	}
}

func run(ctx context.Context, bin, examples string) error {
	terraform, err := tfcli.Find()
	if err != nil {
		return err
	}
	if bin, err = filepath.Abs(bin); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "multidisk-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	served, stop := clouds.Serve()
	defer stop()

	for _, cloud := range served {
		workspace, err := tfcli.NewWorkspace(terraform, filepath.Join(dir, cloud.Name), map[string]string{tfcli.Address: bin})
		if err != nil {
			return err
		}
		maps.Copy(workspace.Env, cloud.Variables)
		// Only the configuration, and no state that a user's own run left beside it.
		config, err := os.ReadFile(filepath.Join(examples, cloud.Name, "main.tf"))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(workspace.Dir, "main.tf"), config, 0o600); err != nil {
			return err
		}
		fmt.Printf("\n=== %s (simulated): %s ===\n", cloud.Name, filepath.Join(examples, cloud.Name, "main.tf"))
		if err := (show{ctx, workspace, cloud, addressIn(config), bin}).perform(); err != nil {
			return fmt.Errorf("%s: %w", cloud.Name, err)
		}
	}
	fmt.Println("\nOn all three clouds the disks grew in place, and the data outlived its VM.")
	return nil
}

var resourceHeader = regexp.MustCompile(`resource "(\w+)" "db"`)

func addressIn(config []byte) string { return string(resourceHeader.FindSubmatch(config)[1]) + ".db" }

// show is the demo on one cloud.
type show struct {
	ctx       context.Context
	workspace *tfcli.Workspace
	cloud     sim.Cloud
	// address is the VM's.
	address string
	// bin is the folder that holds the provider.
	bin string
}

func (s show) perform() error {
	if _, err := s.terraform("Create a VM with three disks.", "apply", "-auto-approve"); err != nil {
		return err
	}
	for _, disk := range s.cloud.Disks() {
		if err := s.cloud.Write(disk.Identity, "rows written to "+disk.Device); err != nil {
			return err
		}
	}
	vms, before := s.cloud.VMs(), s.listDisks()

	grown := []string{"-var=data_gib=20", "-var=log_gib=20"}
	plan, err := s.terraform("Double both data disks.", "plan", append(grown, "-out=grow.tfplan")...)
	if err != nil {
		return err
	}
	quote("Warning", plan.Warnings)
	if err := s.check("Check that plan, as CI would.", "grow.tfplan", 0); err != nil {
		return err
	}
	if _, err := s.terraform("Apply that plan.", "apply", "grow.tfplan"); err != nil {
		return err
	}
	after := s.listDisks()
	if !slices.Equal(vms, s.cloud.VMs()) || !slices.EqualFunc(before, after, func(was, is sim.Disk) bool {
		if !was.Boot {
			was.MiB *= 2
		}
		return is == was
	}) {
		return errors.New("the VM or its disks are not as planned")
	}
	fmt.Println("  Same VM, never stopped. Same disks, same contents.")

	refused, err := s.terraform("Try to shrink one.", "plan", "-var=data_gib=5", grown[1])
	if !strings.Contains(tfcli.Text(refused.Errors), "on_shrink") {
		return errors.Join(errors.New("the shrink was not refused"), err)
	}
	quote("Error", refused.Errors)
	if err := s.replace(grown); err != nil {
		return err
	}
	if err := s.audit(); err != nil {
		return err
	}
	_, err = s.terraform("Clean up.", "destroy", append(grown, "-auto-approve")...)
	return err
}

// replace replaces the VM, and checks that the disk with keep_as comes back.
func (s show) replace(variables []string) error {
	old, before := s.cloud.VMs()[0], s.cloud.Disks()
	kept := before[slices.IndexFunc(before, func(disk sim.Disk) bool { return !disk.DiesWithVM })]
	arguments := append(slices.Clone(variables), "-replace="+s.address, "-out=replace.tfplan")
	if _, err := s.terraform("Replace the VM. One of its disks has keep_as.", "plan", arguments...); err != nil {
		return err
	}
	if err := s.check("CI would stop this plan, and say which disks die.", "replace.tfplan", 1); err != nil {
		return err
	}
	if _, err := s.terraform("Apply it all the same.", "apply", "replace.tfplan"); err != nil {
		return err
	}
	vm := s.cloud.VMs()[0]
	cameBack := func(disk sim.Disk) bool { return disk.VM == vm.ID && disk.Contents == kept.Contents }
	if vm.ID == old.ID || !slices.ContainsFunc(s.listDisks(), cameBack) {
		return errors.New("the kept disk has not come back on a new VM")
	}
	fmt.Printf("  A new VM, %s in place of %s. The kept disk is back, with its contents.\n", vm.ID, old.ID)
	return nil
}

func (s show) terraform(purpose, command string, args ...string) (tfcli.Result, error) {
	fmt.Printf("\n# %s\n$ terraform %s %s\n", purpose, command, strings.Join(args, " "))
	result, err := s.workspace.Run(s.ctx, command, args...)
	if err == nil && result.Failed {
		err = fmt.Errorf("terraform %s failed:\n%s", command, result.Output)
	}
	return result, err
}

// listDisks prints what the cloud holds, and returns it.
func (s show) listDisks() []sim.Disk {
	disks := s.cloud.Disks()
	for _, disk := range slices.SortedFunc(slices.Values(disks), func(a, b sim.Disk) int { return strings.Compare(a.Device, b.Device) }) {
		fmt.Printf("  the cloud has %-9s %7s  %q\n", disk.Device, diskdiff.Size(disk.MiB)*diskdiff.MiB, disk.Contents)
	}
	return disks
}

func quote(severity string, diagnostics []tfcli.Diagnostic) {
	for _, d := range diagnostics {
		for line := range strings.Lines(severity + ": " + d.String() + "\n") {
			fmt.Print("  │ ", line)
		}
	}
}
