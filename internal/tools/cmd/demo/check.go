package main

import (
	"bytes"
	"fmt"
	"os"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/command/check"
)

// check reviews a saved plan as CI would, and expects that exit status.
func (s show) check(purpose, plan string, want int) error {
	args := []string{"-deny", "data-loss,downtime"}
	fmt.Printf("\n# %s\n$ terraform show -json %s | terraform-provider-multidisk check %s\n",
		purpose, plan, strings.Join(args, " "))
	shown, err := s.workspace.Command(s.ctx, "show", "-json", plan).Output()
	if err != nil {
		return fmt.Errorf("terraform show: %w", err)
	}
	var output strings.Builder
	status := check.Main(args, bytes.NewReader(shown), &output, os.Stderr)
	for line := range strings.Lines(output.String()) {
		fmt.Print("  │ ", line)
	}
	if status != want {
		return fmt.Errorf("check exited with %d, and not with %d", status, want)
	}
	return nil
}
