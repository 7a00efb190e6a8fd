package api

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
)

// Source is a snapshot, a backup or a volume, as something to make a volume from.
type Source struct {
	ID, Status string
	GiB        int `json:"size"`
	// Zone and Type are shown only for a volume.
	Zone string `json:"availability_zone"`
	Type string `json:"volume_type"`
	// VolumeID is the volume that a snapshot or a backup was taken of.
	VolumeID string `json:"volume_id"`
}

func (s Source) identity() string { return s.ID }

// Usable reports whether Cinder makes a volume from the source now.
func (s Source) Usable() bool { return slices.Contains([]string{"available", "in-use"}, s.Status) }

// Source reads a "snapshot", a "backup" or a "volume". One that is usable is read once a run.
func (c *Client) Source(ctx context.Context, kind, id string) (Source, error) {
	fetch := func(ctx context.Context, cinder *serviceClient) (result gophercloud.Result) {
		address := cinder.ServiceURL(kind+"s", url.PathEscape(id))
		_, result.Err = sendRaw(ctx, cinder, http.MethodGet, address, rawOptions{JSONResponse: &result.Body})
		return result
	}
	return keptIf(ctx, &c.sources, [2]string{kind, id}, Source.Usable, func() (Source, error) {
		return get[Source](ctx, c, Cinder.base(), kind, id, fetch)
	})
}
