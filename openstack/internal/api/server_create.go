package api

import (
	"context"
	"encoding/base64"
	"errors"
	"regexp"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/keypairs"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

// NewServer is a server to make. Zero values are left to Nova.
type NewServer struct {
	Name, FlavorID, ImageID   string
	Zone, Hypervisor, KeyName string
	AdminPassword             string
	// UserData is sent as it is if it is base64 already.
	UserData       string
	ConfigDrive    bool
	Metadata       map[string]string
	Tags           []string
	SecurityGroups []string
	// NetworkMode is "auto" or "none", in place of Networks.
	NetworkMode string
	Networks    []Plug
	Mappings    []Mapping
	// Files maps paths in the guest to their contents.
	Files map[string]string
	Hints map[string]any
}

// Plug asks for one interface.
type Plug struct {
	Network string
	Port    string
	FixedIP string
}

// Mapping asks for one disk. It has no tag, since one fails the build on VMware, Ironic and z/VM.
type Mapping struct {
	SourceType          string
	UUID                string
	DestinationType     string
	GiBOrSwapMiB        int // Nova counts local swap in MiB
	BootIndex           int
	DeleteOnTermination bool
	VolumeType          string
	GuestFormat         string
	DeviceType          string
	DiskBus             string
}

// serverOpts adds the description, which gophercloud's options lack.
type serverOpts struct {
	servers.CreateOpts
	description string
}

// ToServerCreateMap implements [servers.CreateOptsBuilder].
func (o serverOpts) ToServerCreateMap() (map[string]any, error) {
	body, err := o.CreateOpts.ToServerCreateMap()
	if err != nil {
		return nil, err
	}
	body["server"].(map[string]any)["description"] = o.description
	return body, nil
}

func (n NewServer) options(minor int) servers.CreateOpts {
	options := servers.CreateOpts{
		Name:               n.Name,
		FlavorRef:          n.FlavorID,
		ImageRef:           n.ImageID,
		AdminPass:          n.AdminPassword,
		AvailabilityZone:   n.Zone,
		HypervisorHostname: n.Hypervisor,
		Metadata:           n.Metadata,
		SecurityGroups:     n.SecurityGroups,
		Networks:           n.networks(minor),
	}
	if n.UserData != "" {
		options.UserData = []byte(n.UserData)
	}
	if n.ConfigDrive {
		options.ConfigDrive = &n.ConfigDrive
	}
	if minor >= tagsAtBoot.minor {
		options.Tags = n.Tags
	}
	for path, contents := range n.Files {
		options.Personality = append(options.Personality, &servers.File{Path: path, Contents: []byte(contents)})
	}
	for _, m := range n.Mappings {
		options.BlockDevice = append(options.BlockDevice, servers.BlockDevice{
			SourceType:          servers.SourceType(m.SourceType),
			UUID:                m.UUID,
			DestinationType:     servers.DestinationType(m.DestinationType),
			VolumeSize:          m.GiBOrSwapMiB,
			BootIndex:           m.BootIndex,
			DeleteOnTermination: m.DeleteOnTermination,
			VolumeType:          m.VolumeType,
			GuestFormat:         m.GuestFormat,
			DeviceType:          m.DeviceType,
			DiskBus:             m.DiskBus,
		})
	}
	return options
}

// networks returns a list, a mode or nil.
func (n NewServer) networks(minor int) any {
	var plugs []servers.Network
	for _, plug := range n.Networks {
		plugs = append(plugs, servers.Network{UUID: plug.Network, Port: plug.Port, FixedIP: plug.FixedIP})
	}
	switch {
	case len(plugs) > 0:
		return plugs
	case n.NetworkMode != "":
		return n.NetworkMode
	case minor >= NetworkMode.minor:
		return "auto" // the key is required from here on
	}
	return nil
}

// secrets lists the secret parts of the request, as they are sent.
func (n NewServer) secrets() []string {
	userData := n.UserData
	if _, err := base64.StdEncoding.DecodeString(userData); err != nil {
		userData = base64.StdEncoding.EncodeToString([]byte(userData))
	}
	secrets := []string{n.AdminPassword, userData}
	for _, contents := range n.Files {
		secrets = append(secrets, base64.StdEncoding.EncodeToString([]byte(contents)))
	}
	return secrets
}

// CreateServer asks for a server and returns its id. [Client.AwaitServer] waits for it.
func (c *Client) CreateServer(ctx context.Context, n NewServer) (string, error) {
	at, err := c.endpoint(ctx, Nova)
	if err != nil {
		return "", err
	}
	minor := min(at.minor, HostAtBoot.minor)
	if len(n.Files) > 0 {
		minor = min(minor, lastWithPersonality)
	}
	// The description finds the server if the reply is lost. Unlike metadata, the guest never sees it.
	description := "Made by Terraform (" + newMarker() + ")"
	options := keypairs.CreateOptsExt{CreateOptsBuilder: serverOpts{n.options(minor), description}, KeyName: n.KeyName}
	post := func(ctx context.Context, nova *serviceClient) gophercloud.Result {
		return servers.Create(ctx, nova, options, servers.SchedulerHintOpts{AdditionalProperties: n.Hints}).Result
	}
	find := func(ctx context.Context) (string, error) {
		named, err := c.searchServers(ctx, servers.ListOpts{Name: "^" + regexp.QuoteMeta(n.Name) + "$"})
		for _, server := range named {
			if server.Description == description {
				return server.ID, nil
			}
		}
		return "", err
	}
	to := target{service: Nova, minor: minor, secrets: n.secrets()}
	var id string
	err = wait.Until(ctx, "Nova to accept the server", func(ctx context.Context) (bool, string, error) {
		id, err = c.create(ctx, to, "server", post, find)
		// A multiattach volume has one status for all its servers, so they take turns.
		if isBusy(err) {
			return false, err.Error(), nil
		}
		return true, "", err
	})
	return id, err
}

// AwaitServer waits until a new server runs.
func (c *Client) AwaitServer(ctx context.Context, id string) (server Server, err error) {
	err = wait.Until(ctx, "server "+id+" to be built", func(ctx context.Context) (bool, string, error) {
		server, err = c.Server(ctx, id)
		if err == nil && server.State == Failed {
			err = errors.New("the server could not be built: " + c.serverReason(ctx, server, ""))
		}
		built := server.State != Building && server.Task == ""
		return built, server.Progress(), vanished(err, "the new server "+id)
	})
	return server, err
}
