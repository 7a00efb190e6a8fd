package api

import (
	"context"
	"encoding/xml"
	"fmt"
	"strconv"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/fleet"
)

// Object is what VMs and images have in common.
type Object struct {
	ID          int         `xml:"ID"`
	Name        string      `xml:"NAME"`
	UID         int         `xml:"UID"`
	GID         int         `xml:"GID"`
	UName       string      `xml:"UNAME"`
	GName       string      `xml:"GNAME"`
	Permissions Permissions `xml:"PERMISSIONS"`
	// Lock is 1 for USE, 2 for MANAGE, 3 for ADMIN, and 0 without a lock.
	Lock int `xml:"LOCK>LOCKED"`
}

// Permissions is three octal digits, for owner, group and others, of the bits
// use (4), manage (2) and admin (1).
type Permissions string

// UnmarshalXML reads the nine flags of one of oned's documents.
func (p *Permissions) UnmarshalXML(decoder *xml.Decoder, start xml.StartElement) error {
	var flags Template
	if err := decoder.DecodeElement(&flags, &start); err != nil {
		return err
	}
	for _, who := range []string{"OWNER", "GROUP", "OTHER"} {
		*p += Permissions(fmt.Sprint(4*flags.Int(who+"_U") + 2*flags.Int(who+"_M") + flags.Int(who+"_A")))
	}
	return nil
}

// Handle makes the calls that VMs and images share. All are harmless to repeat.
type Handle struct {
	client *Client
	prefix string
	id     int
}

// VMHandle returns the handle of a VM.
func (c *Client) VMHandle(id int) Handle { return Handle{c, "one.vm.", id} }

// ImageHandle returns the handle of an image.
func (c *Client) ImageHandle(id int) Handle { return Handle{c, "one.image.", id} }

func (h Handle) set(ctx context.Context, method string, args ...any) error {
	return h.client.set(ctx, h.prefix+method, append([]any{h.id}, args...)...)
}

// Rename changes the name.
func (h Handle) Rename(ctx context.Context, name string) error { return h.set(ctx, "rename", name) }

// Chmod changes the permissions.
func (h Handle) Chmod(ctx context.Context, permissions Permissions) error {
	var bits []any
	for _, digit := range permissions {
		n := int(digit - '0')
		bits = append(bits, n>>2&1, n>>1&1, n&1)
	}
	return h.set(ctx, "chmod", bits...)
}

// Chgrp changes the group.
func (h Handle) Chgrp(ctx context.Context, group int) error { return h.set(ctx, "chown", -1, group) }

// SetLock locks at a level of [Object.Lock], or unlocks for 0.
func (h Handle) SetLock(ctx context.Context, level int) error {
	if level == 0 {
		return h.set(ctx, "unlock")
	}
	return h.set(ctx, "lock", level, false)
}

// Update replaces an image's template or a VM's user template, or merges into it.
func (h Handle) Update(ctx context.Context, t Template, merge bool) error {
	text, err := t.encode()
	if err != nil {
		return err
	}
	mode := 0
	if merge {
		mode = 1
	}
	return h.set(ctx, "update", text, mode)
}

// Group is a group of users.
type Group struct {
	ID   int    `xml:"ID"`
	Name string `xml:"NAME"`
}

type groupPool struct {
	XMLName xml.Name `xml:"GROUP_POOL"`
	Groups  []Group  `xml:"GROUP"`
}

// Groups lists the groups that the caller may see.
func (c *Client) Groups(ctx context.Context) ([]Group, error) {
	pool, err := read[groupPool](ctx, c, "one.grouppool.info")
	if err != nil {
		return nil, err
	}
	return pool.Groups, nil
}

// Owners selects whose objects a pool lists.
type Owners int

// The selections.
const (
	Anyone Owners = -2
	Mine   Owners = -3
)

// maxPage keeps a page within the limit on a reply: a VM with its history can take 100 KiB.
const maxPage = 250

type identified interface{ identity() string }

func (o Object) identity() string { return strconv.Itoa(o.ID) }

// readAmongMany reads an object of a kind that a refresh may list ahead, and whose reads an
// apply may join. A pool takes an offset and a negated page size in place of a range of ids.
func readAmongMany[T identified](
	ctx context.Context, c *Client, method string, id int,
	batch *fleet.Batch[T], many func(ctx context.Context, ids []int) ([]T, error),
	pool func(ctx context.Context, offset, size int) ([]T, error),
) (*T, error) {
	page := func(ctx context.Context, cursor string, limit int) ([]T, string, error) {
		offset, _ := strconv.Atoi(cursor) // it is empty at first
		size := min(limit, maxPage)
		objects, err := pool(ctx, offset, size)
		if len(objects) < size {
			return objects, "", err
		}
		return objects, strconv.Itoa(offset + size), err
	}
	return remembered(ctx, c, method+strconv.Itoa(id), func() (*T, error) {
		if listed, found := fleet.Find(ctx, c, strconv.Itoa(id), T.identity, page); found {
			return &listed, nil
		}
		if listed, found := joined(ctx, batch, id, many); found {
			return &listed, nil
		}
		return read[T](ctx, c, method, id, false)
	})
}

func wrongObject(kind string, asked, got int) error {
	return fmt.Errorf("oned was asked for %s %d and did not answer with it (the answer has id %d)", kind, asked, got)
}
