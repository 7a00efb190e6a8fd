package api

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/attachinterfaces"
	"github.com/gophercloud/gophercloud/v2/pagination"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

// interfaceTag is the device tag of the interfaces that this provider attaches. It is the
// only mark that Nova stores in the same call that makes the port.
const interfaceTag = "multidisk"

// Interface is a port as Nova shows it.
type Interface struct {
	Port     string    `json:"port_id"`
	Network  string    `json:"net_id"`
	MAC      string    `json:"mac_addr"`
	FixedIPs []FixedIP `json:"fixed_ips"`
	// Tag is empty on a cloud without [ReadableTags].
	Tag string
}

func (i Interface) identity() string { return i.Port }

// Marked reports whether [Client.AttachInterface] is known to have attached the interface.
func (i Interface) Marked() bool { return i.Tag == interfaceTag }

// NIC describes an interface that the server's addresses do not show. It lacks the network's name.
func (i Interface) NIC() NIC {
	nic := NIC{MAC: i.MAC}
	for _, fixed := range i.FixedIPs {
		nic.Addresses = append(nic.Addresses, fixed.Address)
		if strings.Contains(fixed.Address, ":") {
			nic.IPv6 = fixed.Address
		} else {
			nic.IPv4 = fixed.Address
		}
	}
	return nic
}

// Interfaces lists a server's ports. Nova asks Neutron for them, while a [Server]'s NICs come from a cache.
func (c *Client) Interfaces(ctx context.Context, id string) ([]Interface, error) {
	pager := func(nova *serviceClient) pagination.Pager { return attachinterfaces.List(nova, url.PathEscape(id)) }
	return list[Interface](ctx, c, Nova.upTo(ReadableTags.minor), "interfaceAttachments", pager)
}

// InterfacesOf is [Client.Interfaces] for a decision that rests on what is absent. A list
// that lacks one of the server's NICs is believed only if the next one does too.
func (c *Client) InterfacesOf(ctx context.Context, server Server) ([]Interface, error) {
	all, err := c.Interfaces(ctx, server.ID)
	unlisted := func(nic NIC) bool {
		return !slices.ContainsFunc(all, func(i Interface) bool { return i.MAC == nic.MAC })
	}
	if err == nil && slices.ContainsFunc(server.NICs, unlisted) {
		return c.Interfaces(ctx, server.ID)
	}
	return all, err
}

// PortsAttachedLater counts, from a server's history, the interfaces that were attached after it was built.
func (c *Client) PortsAttachedLater(ctx context.Context, id string) (count int, err error) {
	actions, err := c.actions(ctx, id)
	for _, a := range actions {
		if a.Action == "attach_interface" && a.Message == "" {
			count++
		}
	}
	return count, err
}

// interfaceOpts adds the tag, which gophercloud's options lack.
type interfaceOpts struct {
	Plug
	tagged bool
}

// ToAttachInterfacesCreateMap implements [attachinterfaces.CreateOptsBuilder].
func (o interfaceOpts) ToAttachInterfacesCreateMap() (map[string]any, error) {
	asked := object{"net_id": o.Network}
	if o.Port != "" {
		asked = object{"port_id": o.Port}
	}
	if o.FixedIP != "" {
		asked["fixed_ips"] = []FixedIP{{o.FixedIP}}
	}
	if o.tagged {
		asked["tag"] = interfaceTag
	}
	return object{"interfaceAttachment": asked}, nil
}

// AttachInterface gives a server an interface. A port that Nova makes for it has the
// default security group. [Client.AwaitInterface] waits until the server shows it.
func (c *Client) AttachInterface(ctx context.Context, id string, plug Plug) (made Interface, err error) {
	server, err := c.IdleServer(ctx, id)
	if err != nil {
		return made, err
	}
	before, err := c.InterfacesOf(ctx, server)
	if err != nil {
		return made, err
	}
	takesTags, err := c.Has(ctx, TaggedAttach)
	if err != nil {
		return made, err
	}
	// A port that exists is found again by its id.
	options := interfaceOpts{Plug: plug, tagged: takesTags && plug.Port == ""}
	post := func(ctx context.Context, nova *serviceClient) error {
		result := attachinterfaces.Create(ctx, nova, url.PathEscape(id), options).Result
		_ = extract(result, "interfaceAttachment", &made) // without a sound reply it is looked for below
		return result.Err
	}
	find := func(ctx context.Context) (found bool, err error) {
		made, err = c.newInterface(ctx, id, plug, before)
		return made.Port != "", err
	}
	_, err = c.write(ctx, Nova.upTo(TaggedAttach.minor), post, find)
	if options.tagged && refusedWith(err, http.StatusBadRequest, "Tagged network interface attachment") {
		options.tagged = false
		_, err = c.write(ctx, Nova.base(), post, find)
	}
	if err == nil && made.Port == "" {
		if _, err = find(ctx); err == nil && made.Port == "" {
			err = fmt.Errorf("server %s does not show the interface that Nova has accepted: %s", id, noReason)
		}
	}
	return made, err
}

// newInterface returns the interface that answers a plug and was not there before, or the zero Interface.
func (c *Client) newInterface(ctx context.Context, id string, plug Plug, before []Interface) (Interface, error) {
	server, err := c.Server(ctx, id)
	if err != nil {
		return Interface{}, err
	}
	all, err := c.InterfacesOf(ctx, server)
	for _, i := range all {
		isNew := !slices.ContainsFunc(before, func(old Interface) bool { return old.Port == i.Port })
		// Nova stores the tag a moment after it has made the port.
		if i.Port == plug.Port || plug.Port == "" && isNew && i.Network == plug.Network && (i.Marked() || i.Tag == "") {
			return i, nil
		}
	}
	return Interface{}, err
}

// AwaitInterface waits until a server shows an interface's addresses.
func (c *Client) AwaitInterface(ctx context.Context, id string, made Interface) error {
	return wait.Until(ctx, "port "+made.Port+" to be attached", func(ctx context.Context) (bool, string, error) {
		server, err := c.Server(ctx, id)
		if err != nil || slices.ContainsFunc(server.NICs, func(nic NIC) bool { return nic.MAC == made.MAC }) {
			return true, "", err
		}
		attached, err := c.hasPort(ctx, id, made.Port)
		if err == nil && !attached {
			err = fmt.Errorf("port %s was taken from the server again: %s", made.Port, noReason)
		}
		// A server never shows a port that has no address.
		return len(made.FixedIPs) == 0, "not among the server's addresses", err
	})
}

func (c *Client) hasPort(ctx context.Context, id, port string) (bool, error) {
	fetch := func(ctx context.Context, nova *serviceClient) gophercloud.Result {
		return attachinterfaces.Get(ctx, nova, url.PathEscape(id), url.PathEscape(port)).Result
	}
	_, err := get[Interface](ctx, c, Nova.base(), "interfaceAttachment", port, fetch)
	if hasStatus(err, http.StatusNotFound) {
		return false, nil
	}
	return true, err
}

// DetachPort takes a port from a server, if it has it. Nova deletes a port that it made itself, and no other.
func (c *Client) DetachPort(ctx context.Context, id, port string) error {
	if _, err := c.IdleServer(ctx, id); err != nil {
		return err
	}
	detach := func(ctx context.Context, nova *serviceClient) error {
		return attachinterfaces.Delete(ctx, nova, url.PathEscape(id), url.PathEscape(port)).Err
	}
	gone := func(ctx context.Context) (bool, error) {
		attached, err := c.hasPort(ctx, id, port)
		return !attached, err
	}
	requestID, err := c.write(ctx, Nova.base(), detach, gone)
	if hasStatus(err, http.StatusNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	return wait.Until(ctx, "port "+port+" to be detached", func(ctx context.Context) (bool, string, error) {
		// The action is read first, so that a port seen after its end has really stayed.
		outcome := c.actionOrEmpty(ctx, id, requestID)
		done, err := gone(ctx)
		if !done && err == nil && (outcome.finished() || outcome.failure() != "") {
			err = fmt.Errorf("port %s was not detached: %s", port, outcome.reason())
		}
		return done, "attached", err
	})
}
