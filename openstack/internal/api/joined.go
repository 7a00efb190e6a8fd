package api

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumes"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/fleet"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

// Neither Nova nor Cinder lets a member list by a set of ids. Both sort by the time of the last
// change, and what an apply waits for has changed lately. So reads are joined in one page of that list.

const (
	// itemsPerRead is about how many listed objects cost the cloud as much as one read.
	itemsPerRead = 25
	minPage      = 100
	maxPage      = 1000
	// restAfterMiss is how long no list is tried after one that has failed, or has missed all of
	// at least telling reads, as in a project where others change much more.
	restAfterMiss = 10 * time.Second
	telling       = 40
	// A list that takes longer than slowList holds up the apply. None is tried for slowRest times as long as it took.
	slowList = time.Second
	slowRest = 30
)

type joinedKey struct{}

// Joined lets the reads of volumes and servers share a request with those of other resources.
// Such a request is always sent after the read was asked for.
func Joined(ctx context.Context) context.Context { return context.WithValue(ctx, joinedKey{}, true) }

// joiner joins the reads of one kind of object.
type joiner[T identified] struct {
	batch     fleet.Batch[T]
	restUntil atomic.Pointer[time.Time]
}

// latest asks for the objects that have changed last.
type latest func(ctx context.Context, client *serviceClient, limit int) gophercloud.Result

func (j *joiner[T]) find(ctx context.Context, c *Client, to target, key, id string, page latest) (T, bool) {
	until := j.restUntil.Load()
	if ctx.Value(joinedKey{}) == nil || until != nil && time.Now().Before(*until) {
		var none T
		return none, false
	}
	return j.batch.Find(ctx, id, func(ctx context.Context, ids []string) (map[string]T, error) {
		start := time.Now()
		result, err := c.fetch(wait.Briefly(ctx), to, func(ctx context.Context, s *serviceClient) gophercloud.Result {
			return page(ctx, s, min(max(len(ids)*itemsPerRead, minPage), maxPage))
		})
		var listed []T
		if err == nil {
			listed, _, err = extractPage[T](result, to.service, key)
		}
		found := map[string]T{}
		for _, item := range listed {
			if _, asked := slices.BinarySearch(ids, item.identity()); asked {
				found[item.identity()] = item
			}
		}
		if took := time.Since(start); took > slowList {
			j.restUntil.Store(new(time.Now().Add(slowRest * took)))
		} else if err != nil || len(found) == 0 && len(ids) >= telling {
			j.restUntil.Store(new(time.Now().Add(restAfterMiss)))
		}
		return found, err
	})
}

func (c *Client) joinedVolume(ctx context.Context, id string) (Volume, bool) {
	page := func(ctx context.Context, cinder *serviceClient, limit int) gophercloud.Result {
		return firstPage(ctx, volumes.List(cinder, volumes.ListOpts{Sort: "updated_at:desc", Limit: limit}))
	}
	volume, found := c.joinedVolumes.find(ctx, c, Cinder.upTo(volumeView), "volumes", id, page)
	return volume, found && volume.Status != "" && volume.GiB > 0
}

// joinedServer takes no server without volumes from a list, which shows none if their cell is slow to answer.
func (c *Client) joinedServer(ctx context.Context, id string) (Server, bool) {
	page := func(ctx context.Context, nova *serviceClient, limit int) gophercloud.Result {
		query, err := servers.ListOpts{Limit: limit}.ToServerListQuery()
		if err != nil {
			return gophercloud.Result{Err: err}
		}
		return getOrdered(ctx, nova, nova.ServiceURL("servers", "detail")+query+"&sort_key=updated_at&sort_dir=desc")
	}
	server, found := c.joinedServers.find(ctx, c, Nova.upTo(serverView), "servers", id, page)
	return server, found && len(server.Volumes) > 0 && server.State != "" && !server.deleted()
}
