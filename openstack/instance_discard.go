package openstack

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// discardUnbuilt clears up after a build that failed. Nova leaves the volumes that it has made
// so far, and each retry would make more. No guest has seen them, so they hold nobody's data.
//
// A server that failed on a quota goes too. Any other stays, for its owner to look into.
func discardUnbuilt(
	ctx context.Context, op *lifecycle.Operation, client *api.Client, server api.Server, asked []api.Mapping,
) {
	if server.State != api.Failed || !time.Time(server.Launched).IsZero() {
		return
	}
	deletable := server.OverQuota()
	for _, record := range server.Volumes {
		if slices.ContainsFunc(asked, func(m api.Mapping) bool { return strings.EqualFold(m.UUID, record.ID) }) {
			// The user's own volume must not go with the server.
			deletable = deletable && !record.DeleteOnTermination
		} else if err := discardVolumeOf(ctx, client, server, record.ID); err != nil {
			op.Warn("The unused volume "+record.ID+" is left behind", err.Error())
			deletable = false
		}
	}
	if !deletable {
		return
	}
	if err := client.DeleteServer(ctx, server.ID, false); err != nil {
		op.Warn("The server that could not be built is left behind", err.Error())
		return
	}
	op.SetID("")
}

func discardVolumeOf(ctx context.Context, client *api.Client, server api.Server, id string) error {
	volume, err := client.IdleVolume(ctx, id)
	switch {
	case errors.Is(err, api.ErrNotFound):
		return nil
	case err != nil:
		return err
	case time.Time(volume.Created).Before(server.Created):
		return errors.New("it is older than the server, so the server's image may have named it")
	}
	return client.DeleteVolume(ctx, id)
}
