package openstack

import (
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// facts is what the cloud has said about one edit. Whatever was not asked is zero, and hinders nothing.
type facts struct {
	// missing holds the reason for each feature that the cloud lacks.
	missing map[api.Feature]error
	// alreadyTrue names the edited arguments whose new value only describes the object as it is.
	alreadyTrue map[string]bool

	// These are by server id.
	servers       map[string]answer[api.Server]
	serversToStop map[string]answer[api.Server]
	// volumeTypes is by name or id.
	volumeTypes map[string]answer[api.VolumeType]

	// These are by volume id.
	volumes        map[string]answer[api.Volume]
	shelvedHolders map[string]answer[string]
	changesQoS     map[string]answer[bool]
	moveHindrances map[string]answer[string]

	// volumeBoots says whether a standalone volume is a server's boot volume.
	volumeBoots answer[bool]
	// unplugs are the attachments that destroying an attachment or a volume ends.
	unplugs []tfdisk.Attachment
	// quota is nil unless the plan takes or frees any.
	quota *quotaFacts
	// serverWakes says that this run makes an attachment's server active.
	serverWakes bool

	// networkEdit is nil unless a server's interfaces may change.
	networkEdit *networkEdit
	// findings are about what the resource's arguments name.
	findings []finding
	// namedImage is the id of the image that has a server's new image_name.
	namedImage answer[string]
	// newImage is the image that a server's local root is to get.
	newImage             answer[api.Image]
	oldFlavor, newFlavor answer[api.Flavor]
}

// answer is the cloud's reply to one question. With neither a value nor an error,
// the question is left to the plan at apply.
type answer[T any] struct {
	value T
	known bool
	// absent says that the cloud has no such object yet.
	absent bool
	err    error
}

// require says why the cloud lacks one of the features, if it does.
func (f *facts) require(features ...api.Feature) error {
	for _, feature := range features {
		if err := f.missing[feature]; err != nil {
			return err
		}
	}
	return nil
}

func (f *facts) server(id string) (api.Server, error) { return f.servers[id].value, f.servers[id].err }

func (f *facts) volume(id string) (api.Volume, error) { return f.volumes[id].value, f.volumes[id].err }
