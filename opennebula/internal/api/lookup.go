package api

import (
	"context"
	"encoding/xml"
)

// Network is a virtual network.
type Network struct {
	XMLName xml.Name `xml:"VNET"`
	// Groups is the list of security groups that every NIC on the network gets.
	Groups string         `xml:"TEMPLATE>SECURITY_GROUPS"`
	Ranges []AddressRange `xml:"AR_POOL>AR"`
}

// AddressRange is a part of a network. Its leases are only those that the caller may see.
type AddressRange struct {
	ID     int     `xml:"AR_ID"`
	Groups string  `xml:"SECURITY_GROUPS"`
	Leases []Lease `xml:"LEASES>LEASE"`
}

// Lease is an address in use. VM is -1 for one on hold, and empty for a reservation's or a router's.
type Lease struct {
	IP string `xml:"IP"`
	VM string `xml:"VM"`
}

// Network reads a virtual network.
func (c *Client) Network(ctx context.Context, id int) (*Network, error) {
	return read[Network](ctx, c, "one.vn.info", id, false)
}

type networkPool struct {
	XMLName xml.Name `xml:"VNET_POOL"`
	Names   []string `xml:"VNET>NAME"`
}

// NetworkNames lists the networks that the caller may see.
func (c *Client) NetworkNames(ctx context.Context) ([]string, error) {
	pool, err := read[networkPool](ctx, c, "one.vnpool.info", int(Anyone), -1, -1)
	if err != nil {
		return nil, err
	}
	return pool.Names, nil
}

// SecurityGroup is a set of firewall rules.
type SecurityGroup struct {
	XMLName xml.Name `xml:"SECURITY_GROUP"`
}

// SecurityGroup reads a security group.
func (c *Client) SecurityGroup(ctx context.Context, id int) (*SecurityGroup, error) {
	return read[SecurityGroup](ctx, c, "one.secgroup.info", id, false)
}

// VMGroup is a group of VMs that are placed together or apart.
type VMGroup struct {
	XMLName xml.Name `xml:"VM_GROUP"`
	Roles   []string `xml:"ROLES>ROLE>NAME"`
}

// VMGroup reads a VM group.
func (c *Client) VMGroup(ctx context.Context, id int) (*VMGroup, error) {
	return read[VMGroup](ctx, c, "one.vmgroup.info", id, false)
}

// The types of datastore that hold images.
const (
	ImageDatastore = 0
	FileDatastore  = 2
)

// Datastore is where images or running VMs are kept.
type Datastore struct {
	XMLName xml.Name `xml:"DATASTORE"`
	Type    int      `xml:"TYPE"`
	Driver  string   `xml:"DS_MAD"`
	// CloneTarget and LinkTarget say where the disk of an image that is not persistent,
	// and of one that is, takes up room: SYSTEM, SELF or NONE.
	CloneTarget string `xml:"TEMPLATE>CLONE_TARGET"`
	LinkTarget  string `xml:"TEMPLATE>LN_TARGET"`
}

// Datastore reads a datastore.
func (c *Client) Datastore(ctx context.Context, id int) (*Datastore, error) {
	return read[Datastore](ctx, c, "one.datastore.info", id, false)
}
