package openstack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

func (i instance) plan(ctx context.Context, d *schema.ResourceDiff, connect connector) error {
	cloud := abilitiesAt(ctx, d, connect)
	declared, known := i.blocks.Declared(ctx)
	if err := checkBootOrder(declared); err != nil {
		return invalid("block_device", err)
	}
	if err := checkServerTags(texts(d.Get("tags"))); err != nil {
		return invalid("tags", err)
	}
	if lifecycle.CallOf(ctx).Prior.IsNull() {
		i.warnOfUnlistedRoot(d, cloud, i.blocks.Plan(ctx, diskRules(cloud, d)))
		return checkNewServer(d, cloud, declared, known)
	}
	if d.Id() == "" {
		return nil // the SDK's second run for a replacement, which Terraform plans again as a new server
	}

	var stops []string
	was, _ := d.GetChange("power_state")
	resizes, target := edited(d, "flavor_id", "flavor_name"), powerTarget(d)
	if resizes && was != "shutoff" {
		stops = append(stops, "changing the flavor stops the VM")
	}
	if was == api.Active && d.HasChange("power_state") && d.NewValueKnown("power_state") && target != api.Active {
		stops = append(stops, fmt.Sprintf("power_state = %q stops the VM", text(d, "power_state")))
	}
	plan := i.blocks.Plan(ctx, diskRules(cloud, d), stops...)
	if was == "build" && len(plan.Steps)+len(plan.Replace) > 0 {
		return invalid("block_device", errors.New("the server is still building, so its disks are not known yet; plan again when it has been built"))
	}
	replaced, err := planImage(d, cloud, declared)
	if err != nil {
		return err
	}
	if replaced || len(plan.Replace) > 0 || editsBuildArgument(d) {
		return checkUnlocked(cloud, d.Id())
	}
	if err := checkState(d, cloud); err != nil {
		return err
	}
	i.warnOfUnlistedRoot(d, cloud, plan)
	hadTags, wantedTags := d.GetChange("tags")
	warnOfReleased(ctx, "tags", minus(texts(hadTags), texts(wantedTags)))
	warnOfReleased(ctx, "metadata", droppedKeys(d))
	if resizes {
		if err := i.planFlavor(d, cloud); err != nil {
			return err
		}
	}
	if d.HasChange("power_state") && target == api.Offloaded {
		if err := checkShelve(d, cloud); err != nil {
			return invalid("power_state", err)
		}
	}
	if d.HasChange("tags") {
		if err := cloud.require(api.ServerTags); err != nil {
			return invalid("tags", err)
		}
	}

	touched := len(plan.Steps) > 0 || !plan.Decided() || !known ||
		edited(d, "name", "metadata", "tags", "security_groups", "admin_pass", "power_state") || resizes
	movesAccess := edited(d, "network")
	var errs []error
	for name, changes := range map[string]bool{
		"updated": touched, "all_metadata": edited(d, "metadata"), "all_tags": edited(d, "tags"),
		"flavor_id":       resizes && !configured(d, "flavor_id") || pending(d, "flavor_id"),
		"flavor_name":     resizes && !configured(d, "flavor_name") || pending(d, "flavor_name"),
		"security_groups": pending(d, "security_groups"),
		"access_ip_v4":    movesAccess, "access_ip_v6": movesAccess,
	} {
		if changes {
			errs = append(errs, d.SetNewComputed(name))
		}
	}
	return errors.Join(errs...)
}

// editsBuildArgument reports whether the SDK replaces the server for one of its own arguments.
func editsBuildArgument(d *schema.ResourceDiff) bool {
	attributes := instanceSchema()
	// Only the arguments of a hint force a replacement, and blocks that are not known yet have none.
	hintsKnown := d.GetRawConfig().GetAttr("scheduler_hints").IsKnown()
	return slices.ContainsFunc(d.GetChangedKeysPrefix(""), func(key string) bool {
		name, _, _ := strings.Cut(key, ".")
		replaces := attributes[name] != nil && attributes[name].ForceNew || name == "scheduler_hints" && hintsKnown
		return replaces && !strings.HasSuffix(key, ".access_network") && d.HasChange(key)
	})
}

// bootsLocally reports whether a server's root disk is its flavor's, unless it is known to be a volume.
func (i instance) bootsLocally(d *schema.ResourceDiff, cloud abilities) bool {
	if image, _ := d.GetChange("image_id"); image == noImageID || d.Id() == "" {
		return image != noImageID
	}
	disks, asked, _ := ask(cloud, func(client *api.Client) ([]tfdisk.Disk, error) {
		server, err := client.Server(cloud.ctx, d.Id())
		if err != nil {
			return nil, err
		}
		return i.machine(client, server.ID).look(cloud.ctx, server, false)
	})
	return !asked || hasLocalRoot(disks)
}

// warnOfUnlistedRoot guards the way back. Upstream takes a server whose blocks
// have no local root for one without an image, and rebuilds it to give it image_id.
func (i instance) warnOfUnlistedRoot(d *schema.ResourceDiff, cloud abilities, plan diskdiff.Plan) {
	ctx := cloud.ctx
	declared, _ := i.blocks.Declared(ctx)
	adds := slices.ContainsFunc(plan.Steps, func(step diskdiff.Step) bool { return step.Action == diskdiff.Add })
	listed := slices.ContainsFunc(declared, func(a tfdisk.Arguments) bool { return a.Int("boot_index") == 0 })
	if adds && !listed && configured(d, "image_id") && i.bootsLocally(d, cloud) {
		lifecycle.Warn(ctx, "The root disk has no block_device", "The upstream provider would rebuild this server, which wipes that disk, if it ever took the server over. "+
			`To prevent that, add a block with source_type = "image", uuid set to the image's id, destination_type = "local" and delete_on_termination = true. Adding it changes nothing in the cloud.`)
	}
}

// planImage replaces a server whose local root would get another image. Nova
// could rebuild it, but that wipes the disk under the name of an update.
func planImage(d *schema.ResourceDiff, cloud abilities, declared []tfdisk.Arguments) (replaced bool, err error) {
	image, _ := d.GetChange("image_id")
	lastName, _ := d.GetChange("image_name")
	switch {
	case image == noImageID:
		if d.HasChange("image_name") {
			lifecycle.Warn(cloud.ctx, "image_name has no effect", "The server boots from a volume, whose image is the uuid of its block_device.")
		}
		return false, nil
	case declaresRootVolume(declared):
		return false, nil
	case pending(d, "image_id"):
		return true, errors.Join(d.SetNewComputed("image_id"), d.ForceNew("image_id"))
	case d.HasChange("image_id"):
		return true, d.ForceNew("image_id")
	case pending(d, "image_name") && !configured(d, "image_id"):
		return true, errors.Join(d.SetNewComputed("image_name"), d.ForceNew("image_name"))
	case !d.HasChange("image_name") || configured(d, "image_id"):
		return false, nil
	}
	named, asked, err := ask(cloud, func(c *api.Client) (string, error) { return c.ImageNamed(cloud.ctx, text(d, "image_name")) })
	switch {
	case err != nil:
		return false, invalid("image_name", err)
	case named == image:
		return false, nil // the image was renamed
	case !asked && lastName == noImageName:
		return false, d.Clear("image_name") // the image was deleted, and the configuration still has its name
	}
	return true, d.ForceNew("image_name")
}

// planFlavor previews what a new flavor does to the local disks. It refuses a
// smaller one, which Nova would accept and then silently not make.
func (i instance) planFlavor(d *schema.ResourceDiff, cloud abilities) error {
	argument, find := "flavor_name", (*api.Client).FlavorNamed
	if configured(d, "flavor_id") {
		argument, find = "flavor_id", (*api.Client).Flavor
	}
	if pending(d, argument) {
		return nil
	}
	to, asked, err := ask(cloud, func(c *api.Client) (api.Flavor, error) { return find(c, cloud.ctx, text(d, argument)) })
	if err != nil || !asked {
		return err
	}
	server, err := cloud.server(d.Id())
	if err != nil {
		return invalid(argument, err)
	}
	from, err := currentFlavor(d, cloud)
	switch {
	case err != nil:
	case server.State == api.Resized && to.ID != server.Flavor.ID:
		err = fmt.Errorf("it cannot change while the server is %s", describeState(server.State))
	case configured(d, "flavor_name") && !pending(d, "flavor_name") && to.Name != text(d, "flavor_name"):
		err = fmt.Errorf("flavor %s is named %q and not %q; set only one of flavor_id and flavor_name", to.ID, to.Name, text(d, "flavor_name"))
	case to.RootGiB < from.RootGiB && i.bootsLocally(d, cloud):
		err = fmt.Errorf("the local root disk has %d GiB and cannot shrink to the %d GiB of %s; choose a flavor with a disk as large, or taint the server", from.RootGiB, to.RootGiB, to.Name)
	case to.EphemeralGiB < from.EphemeralGiB:
		err = fmt.Errorf("the ephemeral disk has %d GiB and cannot shrink to the %d GiB of %s; choose a flavor with one as large, or taint the server", from.EphemeralGiB, to.EphemeralGiB, to.Name)
	}
	if err != nil {
		return invalid(argument, err)
	}
	i.blocks.Foretell(cloud.ctx, localRoot, diskdiff.Size(to.RootGiB)*diskdiff.GiB, "with the flavor")
	return nil
}

func currentFlavor(d *schema.ResourceDiff, cloud abilities) (api.Flavor, error) {
	flavor, _, err := ask(cloud, func(c *api.Client) (api.Flavor, error) {
		server, err := c.Server(cloud.ctx, d.Id())
		if err != nil {
			return api.Flavor{}, err
		}
		return c.FlavorOf(cloud.ctx, server)
	})
	return flavor, err
}

// checkShelve holds shelving to on_discard, since Nova saves the root disk and no other local one.
func checkShelve(d *schema.ResourceDiff, cloud abilities) error {
	flavor, err := currentFlavor(d, cloud)
	if err != nil || flavor.EphemeralGiB == 0 {
		return err
	}
	loss := fmt.Sprintf("shelving destroys the data on the ephemeral disk (%d GiB)", flavor.EphemeralGiB)
	if tfdisk.Policy(cloud.ctx).OnDiscard != diskdiff.DiscardDelete {
		return errors.New(loss + `; use "shutoff", or set on_discard = "delete" in disk_policy`)
	}
	lifecycle.Warn(cloud.ctx, "Data is lost", `As on_discard = "delete" allows, `+loss+".")
	return nil
}

// checkNewServer refuses arguments that do not go together, or that the cloud is too old for.
func checkNewServer(d *schema.ResourceDiff, cloud abilities, declared []tfdisk.Arguments, known bool) error {
	given := func(kind, variable string) bool {
		return configured(d, kind+"_id") || configured(d, kind+"_name") || os.Getenv(variable+"_ID")+os.Getenv(variable+"_NAME") != ""
	}
	some := func(test func(tfdisk.Arguments) bool) bool { return slices.ContainsFunc(declared, test) }
	typed := some(func(a tfdisk.Arguments) bool { return a["volume_type"] != "" && a["source_type"] != "volume" })
	shared := some(func(a tfdisk.Arguments) bool { return a.Bool("multiattach") })
	switch {
	case !given("flavor", "OS_FLAVOR"):
		return invalid("flavor_name", errors.New("set it or flavor_id"))
	case known && !given("image", "OS_IMAGE") && !some(func(a tfdisk.Arguments) bool { return a.Int("boot_index") == 0 }):
		return invalid("image_name", errors.New("set it or image_id, or add a block_device with boot_index = 0"))
	case len(nested(d, "personality")) > 0 && (typed || shared):
		return invalid("personality", fmt.Errorf("files are injected only up to Nova's microversion 2.56, and volume_type and multiattach in block_device need %s and %s; use user_data",
			api.VolumeTypeAtBoot, api.Multiattach))
	}
	if err := checkBootSequence(declared); err != nil {
		return invalid("block_device", err)
	}
	if err := checkNetworks(d); err != nil {
		return invalid("network", err)
	}
	for _, need := range []struct {
		argument, what string
		used           bool
		feature        api.Feature
	}{
		{"tags", "", len(texts(d.Get("tags"))) > 0, api.ServerTags},
		{"network_mode", "", configured(d, "network_mode"), api.NetworkMode},
		{"hypervisor_hostname", "", configured(d, "hypervisor_hostname"), api.HostAtBoot},
		{"block_device", "volume_type is set on a new server: ", typed, api.VolumeTypeAtBoot},
		{"block_device", "multiattach is set: ", shared, api.Multiattach},
	} {
		if need.used {
			if err := cloud.require(need.feature); err != nil {
				return invalid(need.argument, fmt.Errorf("%s%w", need.what, err))
			}
		}
	}
	return nil
}
