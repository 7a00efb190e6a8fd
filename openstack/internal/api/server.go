package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/pagination"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

// Stamp is a time as Nova and Cinder write it, in UTC and without a zone.
type Stamp = gophercloud.JSONRFC3339MilliNoZ

// The values of [Server.State] that matter here.
const (
	Active    = "active"
	Building  = "building"
	Stopped   = "stopped"
	Paused    = "paused"
	Suspended = "suspended"
	Shelved   = "shelved"
	Offloaded = "shelved_offloaded"
	Rescued   = "rescued"
	Resized   = "resized"
	Failed    = "error"
)

// Server is one of Nova's servers. gophercloud's type lacks the description and delete_on_termination.
type Server struct {
	ID, Name, Description string
	Status                string
	State                 string  `json:"OS-EXT-STS:vm_state"`
	Task                  string  `json:"OS-EXT-STS:task_state"`
	Percent               float64 `json:"progress"`
	Fault                 struct{ Message string }
	Created, Updated      time.Time
	Launched              Stamp `json:"OS-SRV-USG:launched_at"`

	// Image is empty for a server that boots from a volume.
	Image  imageRef
	Flavor struct {
		ID              string
		OriginalName    string `json:"original_name"`
		Disk, Ephemeral int
		VCPUs, RAM      int
		Swap            swapSize
	}
	Metadata               map[string]string
	Tags                   []string
	KeyName                string                  `json:"key_name"`
	ConfigDrive            any                     `json:"config_drive"`
	Zone                   string                  `json:"OS-EXT-AZ:availability_zone"`
	Groups                 []struct{ Name string } `json:"security_groups"`
	NICs                   nics                    `json:"addresses"`
	AccessIPv4, AccessIPv6 string
	// Volumes is nil if the reply does not say.
	Volumes []ServerVolume `json:"os-extended-volumes:volumes_attached"`
	Locked  bool
	// Only an administrator is shown these.
	InstanceName string `json:"OS-EXT-SRV-ATTR:instance_name"`
	Hypervisor   string `json:"OS-EXT-SRV-ATTR:hypervisor_hostname"`
	RootDevice   string `json:"OS-EXT-SRV-ATTR:root_device_name"`
}

func (s Server) identity() string { return s.ID }

// Progress says what the server is doing.
func (s Server) Progress() string {
	if s.Task != "" && s.Percent > 0 {
		return fmt.Sprintf("%s, %g%% done", s.Task, s.Percent)
	}
	return cmp.Or(s.Task, s.State)
}

// LockedOut reports whether the server has a lock that holds for this user. None holds for an administrator.
func (s Server) LockedOut() bool { return s.Locked && s.InstanceName == "" }

// HasConfigDrive reads a flag that Nova shows as "True" or "".
func (s Server) HasConfigDrive() bool { return strings.EqualFold(fmt.Sprint(s.ConfigDrive), "true") }

// OverQuota reports whether the server's fault is that of a quota. Only its text says so.
func (s Server) OverQuota() bool {
	fault := strings.ToLower(s.Fault.Message)
	return strings.Contains(fault, "quota") || strings.Contains(fault, "volumesizeexceedslimit")
}

func (s Server) deleted() bool { return s.Status == "DELETED" || s.Status == "SOFT_DELETED" }

// ServerVolume is a volume that Nova has a record of, whether or not Cinder agrees.
type ServerVolume struct {
	ID                  string
	DeleteOnTermination bool `json:"delete_on_termination"`
}

type imageRef struct{ ID string }

func (i *imageRef) UnmarshalJSON(data []byte) error {
	if string(data) == `""` {
		return nil
	}
	return json.Unmarshal(data, (*struct{ ID string })(i))
}

// NIC is a server's interface with its fixed addresses.
type NIC struct {
	Network, MAC, IPv4, IPv6 string
	// Addresses lists them all, since a port can have several of one version.
	Addresses []string
}

type nics []NIC

// UnmarshalJSON keeps the networks in Nova's order, which is the order of attachment.
func (n *nics) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if _, err := decoder.Token(); err != nil {
		return err
	}
	for decoder.More() {
		network, err := decoder.Token()
		if err != nil {
			return err
		}
		var addresses []struct {
			Addr    string
			Version int
			Type    string `json:"OS-EXT-IPS:type"`
			MAC     string `json:"OS-EXT-IPS-MAC:mac_addr"`
		}
		if err := decoder.Decode(&addresses); err != nil {
			return err
		}
		for _, address := range addresses {
			at := slices.IndexFunc(*n, func(nic NIC) bool { return nic.Network == network && nic.MAC == address.MAC })
			if at < 0 {
				at = len(*n)
				*n = append(*n, NIC{Network: fmt.Sprint(network), MAC: address.MAC})
			}
			if address.Type == "floating" {
				continue
			}
			nic := &(*n)[at]
			nic.Addresses = append(nic.Addresses, address.Addr)
			if address.Version == 6 {
				nic.IPv6 = address.Addr
			} else {
				nic.IPv4 = address.Addr
			}
		}
	}
	return nil
}

// serverView is the last microversion that shows the id of a server's flavor.
const serverView = 46

// getOrdered takes the place of servers.Get and servers.List. They decode a reply
// into a map, which loses the order of a server's networks.
func getOrdered(ctx context.Context, nova *serviceClient, url string) gophercloud.Result {
	var body json.RawMessage
	_, err := sendRaw(ctx, nova, http.MethodGet, url, rawOptions{JSONResponse: &body})
	return gophercloud.Result{Body: body, Err: err}
}

func (c *Client) getServer(ctx context.Context, id string, minor int) (Server, error) {
	fetch := func(ctx context.Context, nova *serviceClient) gophercloud.Result {
		return getOrdered(ctx, nova, nova.ServiceURL("servers", url.PathEscape(id)))
	}
	return get[Server](ctx, c, Nova.upTo(minor), "server", id, fetch)
}

func serverPage(ctx context.Context, nova *serviceClient, marker string, limit int) gophercloud.Result {
	query, err := servers.ListOpts{Marker: marker, Limit: limit}.ToServerListQuery()
	if err != nil {
		return gophercloud.Result{Err: err}
	}
	return getOrdered(ctx, nova, nova.ServiceURL("servers", "detail")+query)
}

// searchServers lists the servers that pass a filter. Their NICs are in no useful order.
func (c *Client) searchServers(ctx context.Context, filter servers.ListOpts) ([]Server, error) {
	return list[Server](ctx, c, Nova.upTo(serverView), "servers", func(nova *serviceClient) pagination.Pager {
		return servers.List(nova, filter)
	})
}

// Server reads a server. A deleted one that Nova still shows is [ErrNotFound].
func (c *Client) Server(ctx context.Context, id string) (Server, error) {
	var err error
	server, found := findListed[Server](ctx, c, Nova.upTo(serverView), "servers", id, serverPage)
	if !found {
		server, found = c.joinedServer(ctx, id)
	}
	if !found {
		server, err = c.getServer(ctx, id, serverView)
	}
	switch {
	case err != nil:
		return server, err
	case server.deleted():
		return server, fmt.Errorf("%w: server %s is %s", ErrNotFound, id, server.Status)
	case server.Volumes == nil || server.State == "":
		// Nova answers with a stub while the server's cell is down.
		return server, fmt.Errorf("the reply for server %s (status %s) lacks its state or its volumes",
			id, server.Status)
	}
	return server, nil
}

// IdleServer waits until a server has no task.
func (c *Client) IdleServer(ctx context.Context, id string) (server Server, err error) {
	err = wait.Until(ctx, "server "+id+" to finish its task", func(ctx context.Context) (bool, string, error) {
		server, err = c.Server(ctx, id)
		return server.Task == "" && server.State != Building, server.Progress(), err
	})
	return server, err
}

// ErrNotDeleted says that Nova accepted a delete, and then showed the server without a task.
var ErrNotDeleted = errors.New("was not deleted")

// DeleteServer deletes a server, at once if forced and else as the cloud is set up to.
func (c *Client) DeleteServer(ctx context.Context, id string, force bool) error {
	remove := func(ctx context.Context, nova *serviceClient) error {
		if force {
			return servers.ForceDelete(ctx, nova, url.PathEscape(id)).Err
		}
		return servers.Delete(ctx, nova, url.PathEscape(id)).Err
	}
	requestID, err := c.write(ctx, Nova.base(), remove, func(ctx context.Context) (bool, error) {
		server, err := c.Server(ctx, id)
		if errors.Is(err, ErrNotFound) {
			return true, nil
		}
		return server.Task == "deleting" || server.Task == "soft-deleting", err
	})
	if err != nil {
		return err
	}
	return wait.Until(ctx, "server "+id+" to be deleted", func(ctx context.Context) (bool, string, error) {
		server, err := c.Server(ctx, id)
		switch {
		case errors.Is(err, ErrNotFound):
			return true, "", nil
		case err == nil && server.Task == "":
			reason := c.serverReason(ctx, server, requestID)
			err = fmt.Errorf("server %s %w and is %s: %s", id, ErrNotDeleted, server.State, reason)
		}
		return false, server.Progress(), err
	})
}
