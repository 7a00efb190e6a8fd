package outscale

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// findings is what a preflight step has found wrong with the things that a configuration names.
type findings struct {
	// missing holds what another resource could still make, and refusal the first thing that none could mend.
	missing []finding
	refusal error
}

type finding struct {
	at   cty.Path
	text string
}

func (f findings) report(p *lifecycle.Plan) error {
	for _, m := range f.missing {
		p.Missing(m.at, m.text)
	}
	return f.refusal
}

// survey puts the questions of one preflight step to the cloud.
type survey struct {
	findings
	ctx     context.Context
	connect connector
	// err is the first request that failed. No other follows it.
	err error
}

func newSurvey(ctx context.Context, connect connector) *survey {
	return &survey{ctx: ctx, connect: connect}
}

func (s *survey) lacks(at cty.Path, format string, arguments ...any) {
	s.missing = append(s.missing, finding{at, fmt.Sprintf(format, arguments...)})
}

func (s *survey) refuse(at cty.Path, format string, arguments ...any) {
	s.refusal = cmp.Or(s.refusal, at.NewErrorf(format, arguments...))
}

// finder is one of the client's Find methods.
type finder[T any] func(client *api.Client, ctx context.Context, name string) (T, error)

// ask looks for an object. It is neither found nor absent if it has no name yet, or if the keys may not ask.
func ask[T any](s *survey, find finder[T], name string) (object T, found, absent bool) {
	if name == "" || name == diskdiff.Unknown || s.err != nil {
		return object, false, false
	}
	client, err := s.connect()
	if err == nil {
		object, err = find(client, s.ctx, name)
	}
	absent = errors.Is(err, api.ErrAbsent)
	if !absent && !errors.Is(err, api.ErrForbidden) {
		s.err = err
	}
	return object, err == nil, absent
}

// need is [ask] for an object that is reported as missing if it is absent.
func need[T any](s *survey, at cty.Path, kind string, find finder[T], name string) (T, bool) {
	object, found, absent := ask(s, find, name)
	if absent {
		s.lacks(at, "the %s %q does not exist", kind, name)
	}
	return object, found
}

func (s *survey) subregion(argument, name string) {
	if _, _, absent := ask(s, (*api.Client).FindSubregion, name); absent {
		s.refuse(cty.GetAttrPath(argument), "%s: the provider's region has no subregion %q", argument, name)
	}
}

// snapshot checks a snapshot that something is made from, and returns its size in GiB, or 0.
func (s *survey) snapshot(at cty.Path, id string, awaited bool) int {
	snapshot, found := need(s, at, "snapshot", (*api.Client).FindSnapshot, id)
	switch {
	case !found:
	case api.Unusable(snapshot.GetState()):
		s.refuse(at, "the snapshot %s is in the state %q, so nothing can be made from it", id, snapshot.GetState())
	case !snapshot.Completed() && !awaited:
		s.lacks(at, "the snapshot %s is not complete yet", id)
	}
	return int(snapshot.GetVolumeSize())
}

// sized checks a new volume against the size of its source, and returns it with that size if it has none.
func (s *survey) sized(at cty.Path, spec api.VolumeSpec, sizeArgument, source string, sourceGiB int) api.VolumeSpec {
	if spec.GiB > 0 && int(spec.GiB) < sourceGiB {
		s.refuse(at, "%s has %d GiB, which is more than %s = %d", source, sourceGiB, sizeArgument, spec.GiB)
	}
	spec.GiB = cmp.Or(spec.GiB, int32(sourceGiB))
	return spec
}

// checkIOPS is for a volume whose size only its source tells.
func (s *survey) checkIOPS(at cty.Path, spec api.VolumeSpec) {
	if err := spec.CheckIOPS(); err != nil && spec.Type == api.IO1 && spec.IOPS > 0 {
		s.refuse(at, "iops: %s", err)
	}
}

// volume checks a volume that is to be linked, or to have a snapshot taken.
func (s *survey) volume(id, use string) (api.Volume, bool) {
	at := cty.GetAttrPath("volume_id")
	volume, found := need(s, at, "volume", (*api.Client).FindVolume, id)
	if api.Unusable(volume.GetState()) {
		s.refuse(at, "volume_id: %s is in the state %q, so it cannot %s", id, volume.GetState(), use)
	}
	return volume, found
}

// mayRun reports whether a VM's guest is running, or may be. A failure to find out blocks no destroy.
func mayRun(ctx context.Context, connect connector, vmID string) bool {
	vm, _, absent := ask(newSurvey(ctx, connect), (*api.Client).FindVM, vmID)
	return !absent && !halted(vm.GetState())
}
