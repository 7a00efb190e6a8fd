package openstack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

func preflightNewInstance(ctx context.Context, p *lifecycle.Plan, pf preflight) {
	declared, _ := p.Blocks.Declared()
	var needs footprint
	pf.together(
		func(pf preflight) { pf.askAboutNewServer(ctx, p) },
		func(pf preflight) { needs = pf.askAboutNewDisks(ctx, p) },
		func(pf preflight) { pf.askLimits(ctx, p, api.Nova) },
		func(pf preflight) {
			if slices.ContainsFunc(declared, mayMakeVolume) {
				pf.askLimits(ctx, p, api.Cinder)
			}
		},
	)
	pf.askAboutQuota(ctx, p, footprint{}, needs)
	for _, need := range neededFeatures(p) {
		pf.askFeatures(ctx, need.feature)
	}
}

// checkNewServer refuses arguments that do not go together, or that the cloud is too old for.
func checkNewServer(p *lifecycle.Plan, f *facts) error {
	declared, known := p.Blocks.Declared()
	needsNewNova := slices.ContainsFunc(declared, isTypedBlock) || slices.ContainsFunc(declared, isSharedBlock)
	switch {
	case !chooses(p.Config, "flavor"):
		return invalid("flavor_name", errors.New("set it or flavor_id"))
	case known && !chooses(p.Config, "image") && !slices.ContainsFunc(declared, isBootBlock):
		return invalid("image_name", errors.New("set it or image_id, or add a block_device with boot_index = 0"))
	case len(p.Config.Blocks("personality")) > 0 && needsNewNova:
		return invalid("personality", fmt.Errorf("files are injected only up to Nova's microversion 2.56, "+
			"and volume_type and multiattach in block_device need %s and %s; use user_data",
			api.VolumeTypeAtBoot, api.Multiattach))
	}
	if err := checkBootSequence(declared); err != nil {
		return invalid("block_device", err)
	}
	if err := checkNetworks(wantedInterfaces(p.Config)); err != nil {
		return invalid("network", err)
	}
	for _, need := range neededFeatures(p) {
		if err := f.require(need.feature); err != nil {
			return invalid(need.argument, fmt.Errorf("%s%w", need.prefix, err))
		}
	}
	return nil
}

// chooses reports whether an argument or a variable names the image or the flavor.
func chooses(config attr.Object, kind string) bool {
	variable := "OS_" + strings.ToUpper(kind)
	inEnvironment := os.Getenv(variable+"_ID") != "" || os.Getenv(variable+"_NAME") != ""
	return config.Given(kind+"_id") || config.Given(kind+"_name") || inEnvironment
}

func isBootBlock(a tfdisk.Arguments) bool { return a.Int("boot_index") == 0 }

// mayMakeVolume only decides whether Cinder's quotas are read ahead. [preflight.askAboutBlock] counts the volumes.
func mayMakeVolume(a tfdisk.Arguments) bool {
	return a["destination_type"] == "volume" && a["source_type"] != "volume"
}

// isTypedBlock reports whether Nova is to make a volume of a given type. It makes no kept or restored one.
func isTypedBlock(a tfdisk.Arguments) bool {
	return a["volume_type"] != "" && a["source_type"] != "volume" && a["keep_as"] == "" && a["restore_from"] == ""
}

func isSharedBlock(a tfdisk.Arguments) bool { return a.Bool("multiattach") }

// neededFeature is a feature of Nova that an argument calls for. prefix starts the error if it is missing.
type neededFeature struct {
	feature  api.Feature
	argument string
	prefix   string
}

func neededFeatures(p *lifecycle.Plan) []neededFeature {
	declared, _ := p.Blocks.Declared()
	var needs []neededFeature
	if len(p.Planned.Strings("tags")) > 0 {
		needs = append(needs, neededFeature{api.ServerTags, "tags", ""})
	}
	if p.Config.Given("network_mode") {
		needs = append(needs, neededFeature{api.NetworkMode, "network_mode", ""})
	}
	if p.Config.Given("hypervisor_hostname") {
		needs = append(needs, neededFeature{api.HostAtBoot, "hypervisor_hostname", ""})
	}
	if slices.ContainsFunc(declared, isTypedBlock) {
		const prefix = "volume_type is set on a new server: "
		needs = append(needs, neededFeature{api.VolumeTypeAtBoot, "block_device", prefix})
	}
	if slices.ContainsFunc(declared, isSharedBlock) {
		needs = append(needs, neededFeature{api.Multiattach, "block_device", "multiattach is set: "})
	}
	return needs
}
