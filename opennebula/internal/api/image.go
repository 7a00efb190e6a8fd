package api

import (
	"context"
	"encoding/xml"
	"slices"
	"strconv"
	"strings"
)

// ImageState is an image's STATE.
type ImageState int

// The states that have a part in the provider's decisions.
const (
	ImageDisabled ImageState = 3
	ImageError    ImageState = 5
	ImageCloning  ImageState = 6
	ImageDeleting ImageState = 7
)

var imageStateNames = strings.Fields(`INIT READY USED DISABLED LOCKED ERROR CLONE DELETE
	USED_PERS LOCKED_USED LOCKED_USED_PERS`)

// String returns oned's name for the state.
func (s ImageState) String() string {
	if s >= 0 && int(s) < len(imageStateNames) {
		return imageStateNames[s]
	}
	return "STATE " + strconv.Itoa(int(s))
}

// Unfinished reports whether the image's contents are still being written.
func (s ImageState) Unfinished() bool { return s == 0 || strings.HasPrefix(s.String(), "LOCKED") }

// Unusable reports whether oned refuses to make a disk from the image, and does not wait for it.
func (s ImageState) Unusable() bool {
	return s == ImageDisabled || s == ImageError || s == ImageCloning || s == ImageDeleting
}

// ImageTypes lists the types of image in the order of their numbers.
func ImageTypes() []string {
	return []string{"OS", "CDROM", "DATABLOCK", "KERNEL", "RAMDISK", "CONTEXT"}
}

// Image is an image in a datastore.
type Image struct {
	XMLName xml.Name `xml:"IMAGE"`
	Object
	TypeNumber int        `xml:"TYPE"`
	Persistent bool       `xml:"PERSISTENT"`
	Created    string     `xml:"REGTIME"`
	Path       string     `xml:"PATH"`
	Format     string     `xml:"FORMAT"`
	MiB        int        `xml:"SIZE"`
	State      ImageState `xml:"STATE"`
	Datastore  int        `xml:"DATASTORE_ID"`
	VMs        []int      `xml:"VMS>ID"`
	Clones     []int      `xml:"CLONES>ID"`
	Snapshots  []int      `xml:"SNAPSHOTS>SNAPSHOT>ID"`
	Template   Template   `xml:"TEMPLATE"`
}

// Type returns one of [ImageTypes], or the number of a type that is none of them.
func (i *Image) Type() string {
	if types := ImageTypes(); i.TypeNumber >= 0 && i.TypeNumber < len(types) {
		return types[i.TypeNumber]
	}
	return strconv.Itoa(i.TypeNumber)
}

// Image reads an image.
func (c *Client) Image(ctx context.Context, id int) (*Image, error) {
	page := func(ctx context.Context, offset, size int) ([]Image, error) {
		return c.imagePool(ctx, Anyone, offset, -size)
	}
	image, err := readAmongMany(ctx, c, "one.image.info", id, &c.shared.images, c.imagesAmong, page)
	if err != nil {
		return nil, err
	}
	if image.ID != id || image.Created == "" {
		return nil, wrongObject("image", id, image.ID)
	}
	return image, nil
}

type imagePool struct {
	XMLName xml.Name `xml:"IMAGE_POOL"`
	Images  []Image  `xml:"IMAGE"`
}

// Images lists images.
func (c *Client) Images(ctx context.Context, owners Owners) ([]Image, error) {
	images, err := remembered(ctx, c, "images"+strconv.Itoa(int(owners)), func() ([]Image, error) {
		return c.imagePool(ctx, owners, -1, -1)
	})
	return slices.Clone(images), err
}

func (c *Client) imagePool(ctx context.Context, owners Owners, start, end int) ([]Image, error) {
	pool, err := read[imagePool](ctx, c, "one.imagepool.info", int(owners), start, end)
	if err != nil {
		return nil, err
	}
	return pool.Images, nil
}

// AllocateImage starts to make an image.
func (c *Client) AllocateImage(ctx context.Context, t Template, datastore int) (int, error) {
	text, err := t.encode()
	if err != nil {
		return 0, err
	}
	return c.create(ctx, "one.image.allocate", text, datastore, false)
}

// CloneImage starts to copy an image, and returns the copy's id.
func (c *Client) CloneImage(ctx context.Context, source int, name string, datastore int) (int, error) {
	return c.create(ctx, "one.image.clone", source, name, datastore)
}

// SetImagePersistent makes an image persistent or not. It is harmless to repeat.
func (c *Client) SetImagePersistent(ctx context.Context, id int, persistent bool) error {
	return c.set(ctx, "one.image.persistent", id, persistent)
}

// EnableImage takes an image out of the state ERROR. It is harmless to repeat.
func (c *Client) EnableImage(ctx context.Context, id int) error {
	return c.set(ctx, "one.image.enable", id, true)
}

// SetImageType changes an image's type. It is harmless to repeat.
func (c *Client) SetImageType(ctx context.Context, id int, imageType string) error {
	return c.set(ctx, "one.image.chtype", id, imageType)
}

// DeleteImage starts to delete an image.
func (c *Client) DeleteImage(ctx context.Context, id int) error {
	return c.write(ctx, "one.image.delete", id)
}
