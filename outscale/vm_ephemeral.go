package outscale

import (
	"context"
	"fmt"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// No read shows an ephemeral disk, so the shared code cannot tell that a destroy or a snapshot's stop would lose one.

// ephemeralKey passes their devices from the plan of a VM to that of its successor.
const ephemeralKey = request.KeyPrefix + "_outscale_ephemeral"

const goWithoutCopy = `To go without a copy, set snapshot_before = "none" in the resource's disk_policy, ` +
	"and apply that first."

// ephemeralIn lists the devices of a VM's ephemeral disks.
func ephemeralIn(vm attr.Object) (devices []string) {
	for _, mapping := range vm.Blocks(mappingsAttribute) {
		if mapping.String("virtual_device_name") != "" {
			devices = append(devices, mapping.String("device_name"))
		}
	}
	return devices
}

// ephemeralToCopy lists those that the policy would have copied before a destroy. A stop has emptied them already.
func ephemeralToCopy(p *lifecycle.Plan) []string {
	if state := p.Prior.String("state"); !takesCopies(p) || halted(state) || state == api.ShuttingDown {
		return nil
	}
	return ephemeralIn(p.Prior)
}

func refuseUncopied(devices []string) error {
	if len(devices) == 0 {
		return nil
	}
	return fmt.Errorf("snapshot_before asks for a copy of %s before the VM is destroyed, "+
		"and the cloud keeps no copy of an ephemeral disk. %s", strings.Join(devices, " and "), goWithoutCopy)
}

// checkEphemeralOfReplaced also catches -replace, which only the successor's plan shows.
func checkEphemeralOfReplaced(p *lifecycle.Plan) error {
	devices := ephemeralToCopy(p)
	if p.Creating() {
		p.Private.Load(ephemeralKey, &devices)
	}
	delete(p.Private, ephemeralKey)
	if p.Creating() || p.Replacing() {
		return refuseUncopied(devices)
	}
	if len(devices) > 0 {
		p.Private.Store(ephemeralKey, devices)
	}
	return nil
}

// shareEphemeral lets a multidisk_snapshot of the same run refuse to stop the VM.
func shareEphemeral(p *lifecycle.Plan, connect connector) {
	devices := ephemeralIn(p.Prior)
	if len(devices) == 0 {
		return
	}
	if client, err := connect(); err == nil { // without a connection no snapshot is taken either
		client.NoteEphemeral(p.Prior.String("id"), devices)
	}
}

// copyBeforeDelete takes the snapshots that snapshot_before asks for.
func copyBeforeDelete(ctx context.Context, op *lifecycle.Operation, vm api.VMWithVolumes, disks []tfdisk.Disk) error {
	if vm.GetState() == api.ShuttingDown {
		return nil // the delete has begun, and its volumes go before a copy could end
	}
	if op.Blocks.PolicyOfDelete().SnapshotBefore != diskdiff.SnapshotNever && !halted(vm.GetState()) {
		if err := refuseUncopied(ephemeralIn(op.Prior)); err != nil {
			return err
		}
	}
	return op.Blocks.CopyBeforeDestroy(ctx, disks)
}
