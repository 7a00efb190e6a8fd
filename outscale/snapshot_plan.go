package outscale

import (
	"cmp"
	"context"
	"errors"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

// sourceArguments say what a snapshot was copied or uploaded from, which no read shows.
var sourceArguments = []string{"source_snapshot_id", "source_region_name", "file_location", "snapshot_size"}

// snapshotFacts is what the plan of a snapshot has asked the cloud.
type snapshotFacts struct {
	// findings are about a new snapshot.
	findings
	quotas quotas
	// sourceGiB is the size of the configured source snapshot, or 0 if it was not seen.
	sourceGiB int
}

func preflightSnapshot(ctx context.Context, p *lifecycle.Plan, connect connector, facts *snapshotFacts) error {
	s, id := newSurvey(ctx, connect), p.Config.String("source_snapshot_id")
	switch {
	case p.Creating():
		s.volume(p.Config.String("volume_id"), "have a snapshot taken")
		if s.sourceRegion(p.Config) {
			s.snapshot(cty.GetAttrPath("source_snapshot_id"), id, false)
		}
		facts.findings, facts.quotas = s.findings, readQuotas(ctx, p, connect)
	case mayLackItsSource(p) && p.Config.Known(sourceArguments...):
		// A source that has been deleted since is not listed, and contradicts nothing.
		source, _, _ := ask(s, (*api.Client).FindSnapshot, id)
		facts.sourceGiB = int(source.GetVolumeSize())
	}
	return s.err
}

// sourceRegion reports whether the source of a copy is known to be in the provider's region.
func (s *survey) sourceRegion(config attr.Object) bool {
	const name = "source_region_name"
	client, err := s.connect()
	if err != nil || !config.Known(name) {
		return false
	}
	region := cmp.Or(config.String(name), client.Region())
	if region != client.Region() {
		s.refuse(cty.GetAttrPath(name),
			"%s: a snapshot is copied only within the provider's region, %s, and not from %s",
			name, client.Region(), region)
	}
	return region == client.Region()
}

func planSnapshot(p *lifecycle.Plan, facts *snapshotFacts) error {
	one := lifecycle.Usage{"snapshot_limit": 1}
	if p.Destroying() {
		facts.quotas.count(p, one, nil)
		return nil
	}
	if p.Creating() {
		if err := checkNewSnapshot(p.Config); err != nil {
			return err
		}
		facts.quotas.count(p, nil, one)
	} else {
		planSource(p, facts)
	}
	if err := checkTags(p.Config); err != nil {
		return err
	}
	planTags(p)
	planOwnership(p)
	return facts.report(p)
}

func checkNewSnapshot(config attr.Object) error {
	given, unknown := 0, 0
	for _, name := range []string{"volume_id", "source_snapshot_id", "file_location"} {
		if !config.Known(name) {
			unknown++
		} else if config.Given(name) {
			given++
		}
	}
	if given > 1 || given+unknown == 0 {
		return errors.New("a new snapshot needs exactly one of volume_id, source_snapshot_id and file_location")
	}
	if config.String("file_location") != "" && unset(config, "snapshot_size") {
		return errors.New("file_location needs snapshot_size")
	}
	return nil
}

// planSource plans no change where the configuration drops a snapshot's source,
// or gives a possible one for a snapshot whose source state does not have.
func planSource(p *lifecycle.Plan, facts *snapshotFacts) {
	if !p.Config.Known(sourceArguments...) {
		return
	}
	// A copy's region can only be the provider's, which is also the default.
	if p.Prior.String("source_region_name") == "" || p.Config.String("source_region_name") == "" {
		p.Keep("source_region_name")
	}
	if !hasSource(p.Config) || mayLackItsSource(p) && sourceFits(p, facts) {
		for _, name := range sourceArguments {
			p.Keep(name)
		}
	}
}

func hasSource(snapshot attr.Object) bool {
	return snapshot.String("source_snapshot_id") != "" || snapshot.String("file_location") != ""
}

// mayLackItsSource reports whether an existing snapshot may have a source that state does not name.
func mayLackItsSource(p *lifecycle.Plan) bool {
	if p.Creating() || hasSource(p.Prior) {
		return false
	}
	// A snapshot that names no volume was not taken of one here.
	return p.FromImport("source_snapshot_id") || p.Prior.String("volume_id") == ""
}

// sourceFits reports whether the configured source would give a snapshot of this one's size.
func sourceFits(p *lifecycle.Plan, facts *snapshotFacts) bool {
	gib := p.Prior.Int("volume_size")
	if p.Config.String("source_snapshot_id") != "" {
		return facts.sourceGiB == 0 || facts.sourceGiB == gib
	}
	// How the cloud rounds bytes to GiB is not documented.
	const bytesPerGiB = 1 << 30
	difference := p.Config.Int("snapshot_size") - gib*bytesPerGiB
	return -bytesPerGiB < difference && difference < bytesPerGiB
}
