package onesim

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

const (
	systemDatastore = 0
	imageDatastore  = 1
	// datastoreFree is the size of the largest image that passes the capacity check.
	datastoreFree   = 16 << 20
	imageAllocation = "Error allocating a new image. "
)

// The types of image that can be disks.
const (
	imageOS = iota
	imageCDROM
	imageDatablock
)

var imageTypes = []string{"OS", "CDROM", "DATABLOCK", "KERNEL", "RAMDISK", "CONTEXT"}

// The states of an image.
const (
	imageReady                = 1
	imageUsed                 = 2
	imageLocked               = 4
	imageError                = 5
	imageCloning              = 6
	imageDeleting             = 7
	imageUsedPersistent       = 8
	imageLockedUsed           = 9
	imageLockedUsedPersistent = 10
)

var imageStates = []string{
	"INIT", "READY", "USED", "DISABLED", "LOCKED", "ERROR", "CLONE", "DELETE", "USED", "LOCKED_USED", "LOCKED_USED",
}

type image struct {
	object
	kind                     int
	phase                    int // the state, leaving aside who uses the image
	persistent               bool
	size                     int
	path, format, filesystem string
	template                 template
	data                     *data // nil until it is made
	seeded                   bool
	datastore                int

	holds   int         // disks that use it
	vms     map[int]int // the same, by VM
	clones  []int       // images being copied from it
	cloneOf int
}

func (img *image) state() int {
	switch {
	case img.phase == imageLocked && img.holds > 0 && img.persistent:
		return imageLockedUsedPersistent
	case img.phase == imageLocked && img.holds > 0:
		return imageLockedUsed
	case img.phase != imageReady:
		return img.phase
	case img.persistent && img.holds > 0:
		return imageUsedPersistent
	case img.persistent && len(img.clones) > 0:
		return imageCloning
	case img.holds > 0 || len(img.clones) > 0:
		return imageUsed
	}
	return imageReady
}

func (img *image) source() string {
	if img.data == nil && img.format != "save_as" {
		return ""
	}
	return "dummy_path"
}

func findImage(c *Cloud, id int) (*image, error) {
	if img, ok := c.images[id]; ok {
		return img, nil
	}
	return nil, missing("image", id)
}

func (c *Cloud) imageNamed(owner *user, name string) *image {
	for _, img := range c.images {
		if img.owner == owner && img.name == name {
			return img
		}
	}
	return nil
}

func (c *Cloud) checkImageName(owner *user, name string) error {
	if other := c.imageNamed(owner, name); other != nil {
		return invalid("NAME is already taken by IMAGE %d.", other.id)
	}
	return checkName(name)
}

// imageType returns a type that the image datastore can hold.
func imageType(name string) (int, error) {
	kind := slices.Index(imageTypes, strings.ToUpper(name))
	if kind < 0 {
		return 0, invalid("Unknown type %s", name)
	}
	if kind > imageDatablock {
		return 0, invalid("IMAGES of type KERNEL, RAMDISK and CONTEXT can only be registered in a FILE_DS datastore")
	}
	return kind, nil
}

// datastore is one that holds images.
type datastore struct{ name, driver string }

func (c *Cloud) checkDatastore(id int) error {
	if _, exists := c.datastores[id]; exists {
		return nil
	}
	if id == systemDatastore {
		return refuse(codeAllocate, "New images cannot be allocated in a system datastore.")
	}
	return missing("datastore", id)
}

func (c *Cloud) addImage(owner *user, name string, t template) *image {
	img := &image{
		object: c.newObject("IMAGE", c.nextImage, name, owner),
		phase:  imageLocked, template: t, vms: map[int]int{}, cloneOf: -1, datastore: imageDatastore,
	}
	c.images[img.id] = img
	c.nextImage++
	return img
}

func (c *Cloud) fill(img *image, contents string) {
	img.phase = imageReady
	img.data = &data{c.core.NewIdentity(), img.size, contents}
}

func (c *Cloud) failImage(img *image, fault sim.Fault, operation string) {
	img.phase = imageError
	if fault == sim.WorkFails {
		img.template.set("ERROR", c.core.Now().UTC().Format(time.ANSIC)+" : "+operation+": "+sim.FailureText)
	}
}

// conclude ends the making of an image, and wakes the VMs that wait for it.
func (c *Cloud) conclude(img *image, fault sim.Fault, operation, contents string) {
	switch {
	case img.phase != imageLocked: // deleted meanwhile
	case fails(fault):
		c.failImage(img, fault, operation)
	default:
		c.fill(img, contents)
	}
	for _, id := range slices.Sorted(maps.Keys(img.vms)) {
		c.imagesChanged(c.vms[id])
	}
}

// imageEnable takes an image out of ERROR.
func (c *Cloud) imageEnable(q *call, img *image) (any, error) {
	state := img.state()
	switch {
	case !q.bool(1), img.data == nil:
		return nil, refuse(codeAction, "Disabling an image, or enabling one without data, is not simulated")
	case state != imageError && state != imageReady:
		return nil, refuse(codeInternal, "Could not enable image: Image cannot be in state %s.", imageStates[state])
	}
	img.phase = imageReady
	return img.id, nil
}

func (c *Cloud) imageAllocate(q *call) (any, error) {
	t, err := parseTemplate(q.string(0))
	if err != nil {
		return nil, err
	}
	if name := q.user.setsRestricted(t, restrictedInImage); name != "" {
		return nil, q.user.denied("Template includes a restricted attribute %s.", name)
	}
	if err := c.checkDatastore(q.int(1)); err != nil {
		return nil, err
	}
	storable, name, path := t.storable(), t.take("NAME"), t.take("PATH")
	size, err := strconv.Atoi(t.take("SIZE"))
	format, operation := cmp.Or(t.take("FORMAT"), "raw"), "Error creating datablock"
	if path != "" {
		// The file decides, and every file is the same here.
		size, format, operation = 1024, "qcow2", "Error copying image in the datastore"
	} else if err != nil || size <= 0 {
		return nil, refuse(codeInternal, "Cannot parse image SIZE: Wrong number or missing SIZE attribute.")
	}
	if skipCheck := q.bool(2) && q.user.isAdmin(); size > datastoreFree && !skipCheck {
		return nil, refuse(codeAction, "Not enough space in datastore")
	}
	if err := c.checkQuota(q.user, q.user, Quota{Images: 1, ImageMiB: size}); err != nil {
		return nil, err
	}
	kind, err := imageType(cmp.Or(t.take("TYPE"), "OS"))
	switch {
	case err != nil:
	case !storable:
		err = invalid("Error transforming the Image to XML.")
	case kind == imageCDROM && path == "":
		err = invalid("No PATH nor SOURCE in template.")
	default:
		err = c.checkImageName(q.user, name)
	}
	if err != nil {
		return nil, coded(codeAllocate, imageAllocation, err)
	}
	persistent, filesystem := strings.EqualFold(t.take("PERSISTENT"), "YES"), t.take("FS")
	if t.get("DEV_PREFIX") == "" {
		t.set("DEV_PREFIX", map[bool]string{true: "hd", false: "sd"}[kind == imageCDROM])
	}
	img := c.addImage(q.user, name, t)
	img.kind, img.size, img.persistent, img.datastore = kind, size, persistent, q.int(1)
	img.path, img.format, img.filesystem = path, format, filesystem
	c.later(q.kind, func() { c.conclude(img, q.fault, operation, "") })
	return img.id, nil
}

func (c *Cloud) imageClone(q *call, source *image) (any, error) {
	target := source.datastore
	if len(q.args) > 2 && q.int(2) != -1 {
		target = q.int(2)
	}
	if err := c.checkDatastore(target); err != nil {
		return nil, err
	}
	if c.datastores[target].driver != c.datastores[source.datastore].driver {
		return nil, refuse(codeAction, "Clone only supported to same DS_MAD Datastores")
	}
	if state := source.state(); state != imageReady && state != imageUsed && state != imageCloning {
		return nil, refuse(codeAllocate, "%sCannot clone image in state: %s", imageAllocation, imageStates[state])
	}
	if err := c.checkImageName(q.user, q.string(1)); err != nil {
		return nil, coded(codeAllocate, imageAllocation, err)
	}
	if err := c.checkQuota(q.user, q.user, Quota{Images: 1, ImageMiB: source.size}); err != nil {
		return nil, err
	}
	img := c.addImage(q.user, q.string(1), source.template.clone())
	img.kind, img.size, img.persistent, img.cloneOf = source.kind, source.size, source.persistent, source.id
	img.path, img.format, img.filesystem = source.source(), source.format, source.filesystem
	img.datastore = target
	source.clones = append(source.clones, img.id)
	c.later(q.kind, func() {
		source.clones = slices.DeleteFunc(source.clones, func(id int) bool { return id == img.id })
		img.cloneOf = -1
		c.conclude(img, q.fault, "Error cloning from Image "+strconv.Itoa(source.id), source.data.contents)
	})
	return img.id, nil
}

func (c *Cloud) imageInfo(_ *call, img *image) (any, error) {
	var d document
	c.writeImage(&d, img)
	return d.String(), nil
}

func (c *Cloud) imageDelete(q *call, img *image) (any, error) {
	switch force := q.bool(1) && q.user.isAdmin(); {
	case img.holds > 0:
		return nil, refuse(codeAction, "Cannot delete image. There are %d VMs using it.", img.holds)
	case len(img.clones) > 0:
		return nil, refuse(codeAction, "Cannot delete image. There are active cloning operations.")
	case img.phase == imageLocked && !force:
		return nil, refuse(codeAction, "Cannot delete image. Image is locked.")
	}
	img.phase = imageDeleting
	c.later(q.kind, func() {
		if fails(q.fault) {
			c.failImage(img, q.fault, "Error removing image from datastore")
		} else {
			delete(c.images, img.id)
		}
	})
	return img.id, nil
}

func (c *Cloud) imagePersistent(q *call, img *image) (any, error) {
	if state := img.state(); state != imageReady {
		return nil, refuse(codeInternal, "Could not make image %s: Image cannot be in state %s.",
			map[bool]string{true: "persistent", false: "non-persistent"}[q.bool(1)], imageStates[state])
	}
	img.persistent = q.bool(1)
	return img.id, nil
}

func (c *Cloud) imageChangeType(q *call, img *image) (any, error) {
	kind, err := imageType(q.string(1))
	if err != nil {
		return nil, coded(codeAction, "", err)
	}
	img.kind = kind
	return img.id, nil
}

func (c *Cloud) imageUpdate(q *call, img *image) (_ any, err error) {
	img.template, err = updated(q, img.template, restrictedInImage)
	return img.id, err
}

func (c *Cloud) imageRename(q *call, img *image) (any, error) {
	if name := q.string(1); name != img.name {
		if other := c.imageNamed(img.owner, name); other != nil {
			return nil, refuse(codeAction, "image cannot be renamed to %s because it collides with image %d", name, other.id)
		}
		if err := checkName(name); err != nil {
			return nil, coded(codeAction, "", err)
		}
		img.name = name
	}
	return img.id, nil
}
