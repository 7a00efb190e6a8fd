package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// audit attaches a disk behind Terraform's back, and expects the audit to find it.
func (s show) audit() error {
	stray, err := s.cloud.AttachDisk(s.cloud.VMs()[0].ID, 5*1024)
	if err != nil {
		return err
	}
	fmt.Print("\n# Someone attaches a disk by hand. Audit the state.\n",
		"$ terraform show -json | terraform-provider-multidisk audit\n")
	terraform := s.workspace.Command(s.ctx, "show", "-json")
	shown, err := terraform.Output()
	if err != nil {
		return fmt.Errorf("terraform show: %w", err)
	}
	// A process of its own has only the simulator's credentials.
	audit := exec.CommandContext(s.ctx, filepath.Join(s.bin, "terraform-provider-multidisk"), "audit")
	audit.Env, audit.Stdin = terraform.Env, bytes.NewReader(shown)
	output, err := audit.CombinedOutput()
	for line := range strings.Lines(string(output)) {
		fmt.Print("  │ ", line)
	}
	if !bytes.Contains(output, []byte("Attached, but in no state: 1,")) || audit.ProcessState.ExitCode() != 1 {
		return fmt.Errorf("audit has not found that disk (%v)", err) //nolint:errorlint // it may be nil
	}
	return s.cloud.DetachDisk(stray)
}
