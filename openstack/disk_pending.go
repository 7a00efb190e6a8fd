package openstack

import (
	"context"
	"errors"

	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// unattached returns the id of the volume with a marker, unless a server has it.
func (m machine) unattached(ctx context.Context, marker string) (string, error) {
	id, err := m.client.MarkedVolume(ctx, marker)
	if id == "" || err != nil {
		return "", err
	}
	volume, err := m.client.Volume(ctx, id)
	if errors.Is(err, api.ErrNotFound) || len(volume.Attachments) > 0 {
		return "", nil
	}
	return id, err
}
