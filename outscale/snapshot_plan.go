package outscale

import (
	"context"
	"errors"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
)

// sourceArguments say what a snapshot was copied or uploaded from, which no read shows.
var sourceArguments = []string{"source_snapshot_id", "source_region_name", "file_location", "snapshot_size"}

// snapshotFacts is what the plan of a snapshot has asked the cloud.
type snapshotFacts struct {
	// sourceGiB is the size of the configured source snapshot, or 0 if it was not seen.
	sourceGiB int
}

func preflightSnapshot(ctx context.Context, p *lifecycle.Plan, connect connector, facts *snapshotFacts) error {
	id := p.Config.String("source_snapshot_id")
	if id == "" || !mayLackItsSource(p) || !p.Config.Known(sourceArguments...) {
		return nil
	}
	client, err := connect()
	if err != nil {
		return err
	}
	// A source that has been deleted since is not listed, and contradicts nothing.
	sources, err := client.Snapshots(ctx, osc.FiltersSnapshot{SnapshotIds: &[]string{id}})
	if len(sources) > 0 {
		facts.sourceGiB = int(sources[0].GetVolumeSize())
	}
	return err
}

func planSnapshot(p *lifecycle.Plan, facts *snapshotFacts) error {
	if p.Destroying() {
		return nil
	}
	if p.Creating() {
		if err := checkNewSnapshot(p.Config); err != nil {
			return err
		}
	} else {
		planSource(p, facts)
	}
	if err := checkTags(p.Config); err != nil {
		return err
	}
	planTags(p)
	planOwnership(p)
	return nil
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
