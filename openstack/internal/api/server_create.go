package api

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"regexp"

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
	Network string `json:"uuid,omitempty"`
	Port    string `json:"port,omitempty"`
	FixedIP string `json:"fixed_ip,omitempty"`
}

// Mapping asks for one disk. It has no tag, since one fails the build on VMware, Ironic and z/VM.
type Mapping struct {
	SourceType          string `json:"source_type"`
	UUID                string `json:"uuid,omitempty"`
	DestinationType     string `json:"destination_type"`
	GiBOrSwapMiB        int    `json:"volume_size,omitempty"` // Nova counts local swap in MiB
	BootIndex           int    `json:"boot_index"`
	DeleteOnTermination bool   `json:"delete_on_termination"`
	VolumeType          string `json:"volume_type,omitempty"`
	GuestFormat         string `json:"guest_format,omitempty"`
	DeviceType          string `json:"device_type,omitempty"`
	DiskBus             string `json:"disk_bus,omitempty"`
}

func (n NewServer) body(minor int, description string) (body object, secrets []string) {
	server := object{"name": n.Name, "flavorRef": n.FlavorID, "imageRef": n.ImageID, "description": description}
	userData := n.UserData
	if _, err := base64.StdEncoding.DecodeString(userData); err != nil {
		userData = base64.StdEncoding.EncodeToString([]byte(userData))
	}
	secrets = []string{n.AdminPassword, userData}
	put(server, "user_data", userData)
	put(server, "adminPass", n.AdminPassword)
	put(server, "availability_zone", n.Zone)
	put(server, "hypervisor_hostname", n.Hypervisor)
	put(server, "key_name", n.KeyName)
	put(server, "config_drive", n.ConfigDrive)
	if len(n.Metadata) > 0 {
		server["metadata"] = n.Metadata
	}
	if len(n.Tags) > 0 && minor >= tagsAtBoot.minor {
		server["tags"] = n.Tags
	}
	switch {
	case len(n.Networks) > 0:
		server["networks"] = n.Networks
	case n.NetworkMode != "":
		server["networks"] = n.NetworkMode
	case minor >= NetworkMode.minor:
		server["networks"] = "auto" // the key is required from here on
	}

	lists := map[string][]any{}
	for _, name := range n.SecurityGroups {
		lists["security_groups"] = append(lists["security_groups"], object{"name": name})
	}
	for file, contents := range n.Files {
		encoded := base64.StdEncoding.EncodeToString([]byte(contents))
		lists["personality"], secrets = append(lists["personality"], object{"path": file, "contents": encoded}), append(secrets, encoded)
	}
	for _, mapping := range n.Mappings {
		lists["block_device_mapping_v2"] = append(lists["block_device_mapping_v2"], mapping)
	}
	for key, items := range lists {
		server[key] = items
	}
	if body = (object{"server": server}); len(n.Hints) > 0 {
		body["os:scheduler_hints"] = n.Hints
	}
	return body, secrets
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
	body, secrets := n.body(minor, description)
	find := func(ctx context.Context) (string, error) {
		servers, err := list[Server](ctx, c, Nova, "servers", request{
			path: path("servers", "detail"), upTo: serverView, query: url.Values{"name": {"^" + regexp.QuoteMeta(n.Name) + "$"}},
		})
		for _, server := range servers {
			if server.Description == description {
				return server.ID, nil
			}
		}
		return "", err
	}
	r := request{path: path("servers"), upTo: minor, body: body, secrets: secrets}
	var id string
	err = wait.Until(ctx, "Nova to accept the server", func(ctx context.Context) (bool, string, error) {
		id, err = c.create(ctx, Nova, "server", r, find)
		// A multiattach volume has one status for all its servers, so they take turns.
		if passing(err) {
			return false, err.Error(), nil
		}
		return true, "", err
	})
	return id, err
}

// AwaitServer waits until a new server runs.
func (c *Client) AwaitServer(ctx context.Context, id string) (server Server, err error) {
	err = wait.Until(ctx, "server "+id+" to be built", func(ctx context.Context) (bool, string, error) {
		if server, err = c.Server(ctx, id); err == nil && server.State == Failed {
			err = errors.New("the server could not be built: " + c.serverReason(ctx, server, ""))
		}
		return server.State != Building && server.Task == "", server.Progress(), vanished(err, fmt.Sprintf("the new server %s", id))
	})
	return server, err
}
