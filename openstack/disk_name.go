package openstack

import (
	"context"
	"fmt"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// keepKeys lists the metadata that comes with a keep_as name.
var keepKeys = []string{api.KeepKey, api.LastServerKey, api.LastZoneKey}

func holderNote(server api.Server) map[string]string {
	note := map[string]string{api.LastServerKey: server.ID}
	if server.Zone != "" { // an offloaded server shows none
		note[api.LastZoneKey] = server.Zone
	}
	return note
}

// noteHolder records on a kept volume which server has it. That is no reason to fail an apply,
// and is tried again when the server gives the volume up.
func (s serverDisks) noteHolder(ctx context.Context, server api.Server, id string) {
	if err := s.client.Annotate(ctx, id, holderNote(server)); err != nil {
		s.op.Warn("Volume "+id+" does not record that server "+server.ID+" has it", err.Error())
	}
}

func dropName(ctx context.Context, client *api.Client, id string) error {
	none := map[string]string{}
	for _, key := range keepKeys {
		none[key] = ""
	}
	return client.Annotate(ctx, id, none)
}

// changeFate changes a volume's name and delete_on_termination, in an order
// in which a volume with a name is never set to die with its server.
func (s serverDisks) changeFate(ctx context.Context, disk tfdisk.Disk, change diskapply.Change) error {
	name, dies := newSetting(change, diskdiff.KeepSetting), newSetting(change, "delete_on_termination")
	renames := slices.ContainsFunc(change.Settings, func(c diskdiff.Change) bool {
		return c.Setting == diskdiff.KeepSetting
	})
	if renames && name == "" {
		if err := dropName(ctx, s.client, disk.ID); err != nil {
			return err
		}
	}
	if dies != "" || name != "" && disk.DiesWithVM {
		if err := s.client.SetDeleteOnTermination(ctx, s.link(disk.ID), dies == "true"); err != nil {
			return err
		}
	}
	if name == "" {
		return nil
	}
	server, err := s.client.Server(ctx, s.id)
	if err != nil {
		return err
	}
	metadata := holderNote(server)
	metadata[api.KeepKey] = name
	return s.client.Annotate(ctx, disk.ID, metadata)
}

func (r blockRules) namingCost(disk diskdiff.Disk) diskdiff.Cost {
	volume, err := r.volume(disk.ID)
	if err == nil && volume.InMaintenance() {
		err = volume.Hindrance()
	}
	return costOf(err)
}

// checkKeptRegion refuses a move to another region, where the new server would get blank disks under the old names.
func checkKeptRegion(p *lifecycle.Plan) error {
	if p.Creating() || !edited(p.Request, "region") {
		return nil
	}
	declared, _ := p.Blocks.Declared()
	for _, disk := range p.Blocks.Recorded() {
		asksForIt := func(a tfdisk.Arguments) bool { return a[diskdiff.KeepSetting] == disk.KeepAs }
		if disk.KeepAs != "" && slices.ContainsFunc(declared, asksForIt) {
			return invalid("region", fmt.Errorf("the volume %s, which is kept as %q, cannot follow the server "+
				"to another region. To start there with a new disk, give keep_as another name", disk.ID, disk.KeepAs))
		}
	}
	return nil
}

// refuseKept keeps a volume resource from deleting a volume that has a name.
func refuseKept(volume api.Volume) error {
	if volume.KeptAs() == "" {
		return nil
	}
	return fmt.Errorf("volume %s is kept as %q, and a disk with a name is never deleted. To keep it, remove this "+
		"resource from state. To delete it, first run `openstack volume unset --property %s %[1]s`",
		volume.ID, volume.KeptAs(), api.KeepKey)
}
