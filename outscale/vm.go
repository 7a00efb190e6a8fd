package outscale

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

// vms is the resource outscale_vm, and its [lifecycle.Keeper].
type vms struct{ *tfdisk.Blocks }

func vmResource() resource {
	r := vms{newMappings()}
	return resource{
		Description: "An Outscale VM whose volumes are grown, changed, added and removed in place.",
		Schema:      vmSchema(),
		Timeouts:    timeouts(15*time.Minute, 10*time.Minute),
		Keeper:      noting{r},
		Origin:      origin,
		Plan:        r.plan,
		Create:      r.create,
		Read:        r.read,
		Update:      r.update,
		Delete:      r.delete,
		Import:      importer(api.VMKind),
	}
}

func (r vms) create(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	wanted := r.Wanted(ctx)
	id, err := client.CreateVM(ctx, expandVM(d, wanted))
	if err != nil {
		return err
	}
	d.SetId(id)
	// The tags go first, so that a VM that never comes up can be recognised.
	if _, err := client.VM(ctx, id); err != nil {
		return err
	}
	if err := applyTags(ctx, client, id, nil); err != nil {
		return err
	}
	vm, err := client.SettledMachine(ctx, id)
	if err != nil {
		return err
	}
	if err := vm.Expect(d.Get("state").(string)); err != nil {
		return err
	}
	for _, mapping := range vm.Mappings() {
		if err := client.Retag(ctx, mapping.Bsu.GetVolumeId(), nil, namedTags(ctx, mapping.Bsu.GetVolumeId(), mapping.GetDeviceName())); err != nil {
			return fmt.Errorf("tagging %s: %w", mapping.GetDeviceName(), err)
		}
	}
	config := attr.ObjectOf(d.GetRawConfig())
	if check := config.Bool("is_source_dest_checked"); config.IsSet("is_source_dest_checked") && check != vm.GetIsSourceDestChecked() {
		if err := client.UpdateVM(ctx, osc.UpdateVmRequest{VmId: id, IsSourceDestChecked: &check}); err != nil {
			return err
		}
	}
	return awaitPassword(ctx, d, client, vm.VM)
}

// awaitPassword does not wait for a password that cannot come.
func awaitPassword(ctx context.Context, d *schema.ResourceData, client *api.Client, vm api.VM) error {
	if d.Get("get_admin_password").(bool) && d.Get("state") == api.Running && vm.HasAdminPassword() {
		return client.AwaitAdminPassword(ctx, d.Id())
	}
	return nil
}

func expandVM(d *schema.ResourceData, wanted []tfdisk.NewDisk) osc.CreateVmsRequest {
	config := attr.ObjectOf(d.GetRawConfig())
	str := func(name string) *string { return api.Optional(d.Get(name).(string)) }
	request := osc.CreateVmsRequest{
		ImageId:                       d.Get("image_id").(string),
		VmType:                        str("vm_type"),
		Performance:                   str("performance"),
		UserData:                      str("user_data"),
		KeypairName:                   api.Optional(keypairOf(d)),
		BootMode:                      (*osc.BootMode)(str("boot_mode")),
		BootOnCreation:                new(d.Get("state") == api.Running),
		BsuOptimized:                  api.Optional(d.Get("bsu_optimized").(bool)),
		DeletionProtection:            new(d.Get("deletion_protection").(bool)),
		NestedVirtualization:          new(d.Get("nested_virtualization").(bool)),
		ActionsOnNextBoot:             expandBootActions(d),
		VmInitiatedShutdownBehavior:   str("vm_initiated_shutdown_behavior"),
		ShutdownBehaviorConfiguration: expandShutdown(d),
		Placement:                     api.Optional(osc.Placement{SubregionName: str("placement_subregion_name"), Tenancy: str("placement_tenancy")}),
		SubnetId:                      str("subnet_id"),
		PrivateIps:                    unlessEmpty(attr.Texts(d.Get("private_ips"))),
		SecurityGroupIds:              unlessEmpty(attr.Texts(d.Get("security_group_ids"))),
		SecurityGroups:                unlessEmpty(attr.Texts(d.Get("security_group_names"))),
		Nics:                          unlessEmpty(newNICs(d.GetRawConfig())),
	}
	// Left out, it is the image's choice.
	if config.IsSet("tpm_enabled") {
		request.TpmEnabled = new(config.Bool("tpm_enabled"))
	}
	var mappings []osc.BlockDeviceMappingVmCreation
	for _, disk := range wanted {
		mappings = append(mappings, expandMapping(disk.Arguments))
	}
	request.BlockDeviceMappings = unlessEmpty(mappings)
	return request
}

func unlessEmpty[T any](items []T) *[]T {
	if len(items) == 0 {
		return nil
	}
	return &items
}

func keypairOf(d *schema.ResourceData) string {
	if name := attr.ObjectOf(d.GetRawConfig()).String("keypair_name_wo"); name != "" {
		return name
	}
	return d.Get("keypair_name").(string)
}

func expandBootActions(d *schema.ResourceData) *osc.ActionsOnNextBoot {
	return api.Optional(osc.ActionsOnNextBoot{SecureBoot: api.Optional(osc.SecureBootAction(d.Get("secure_boot_action").(string)))})
}

func expandShutdown(d *schema.ResourceData) *osc.ShutdownBehaviorConfiguration {
	action := func(name string) *string {
		return api.Optional(d.Get("shutdown_behavior_configuration.0." + name).(string))
	}
	return api.Optional(osc.ShutdownBehaviorConfiguration{GuestAction: action("guest_action"), HostAction: action("host_action")})
}

func (r vms) delete(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	vm, err := client.DeletableMachine(ctx, d.Id())
	if err != nil {
		return gone(err)
	}
	if err := tfdisk.AllowDestroy(ctx, disksOf(ctx, vm)); err != nil {
		return err
	}
	return client.DeleteVM(ctx, d.Id())
}
