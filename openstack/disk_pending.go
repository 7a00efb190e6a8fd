package openstack

import (
	"context"
	"errors"

	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// unattached returns the id of the volume with a marker, unless a server has it.
func (s serverDisks) unattached(ctx context.Context, marker string) (string, error) {
	id, err := s.client.MarkedVolume(ctx, marker)
	if id == "" || err != nil {
		return "", err
	}
	volume, err := s.client.Volume(ctx, id)
	if errors.Is(err, api.ErrNotFound) || len(volume.Attachments) > 0 {
		return "", nil
	}
	return id, err
}
