package opennebula

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// Whatever a resource takes counts against the quotas of both.
const ofUser, ofGroup = "the user's ", "the group's "

// usage is what a resource takes, by the names that a warning shows.
type usage lifecycle.Usage

// quotaName returns the name of one of oned's metrics, and an amount of it as a whole number.
func quotaName(metric, datastore string, amount float64) (string, int) {
	name := metric
	if datastore != "" {
		name += " in datastore " + datastore
	}
	switch {
	case strings.HasSuffix(metric, "CPU"):
		name, amount = name+" (in hundredths)", amount*100
	case strings.HasSuffix(metric, "SIZE"), strings.HasSuffix(metric, "MEMORY"):
		name += " (in MiB)"
	}
	return name, int(math.Round(amount))
}

func (u usage) add(metric, datastore string, amount float64) {
	name, whole := quotaName(metric, datastore, amount)
	u[ofUser+name] += whole
	u[ofGroup+name] += whole
}

func (u usage) addImage(datastore, mib int) {
	u.add("IMAGES", strconv.Itoa(datastore), 1)
	u.add("SIZE", strconv.Itoa(datastore), float64(mib))
}

func (u usage) addVM(cpu, memory float64, running bool) {
	for metric, amount := range map[string]float64{"VMS": 1, "CPU": cpu, "MEMORY": memory} {
		u.add(metric, "", amount)
		if running {
			u.add("RUNNING_"+metric, "", amount)
		}
	}
}

// quotaFacts is what a plan takes and frees, and the limits on that.
type quotaFacts struct {
	limits        map[string]lifecycle.Quota
	before, after usage
}

// measure runs count if any quota binds the user. It only leads to a warning, so no failure stops the plan.
func measure(
	ctx context.Context, p *lifecycle.Plan, connect lifecycle.Connect[*connection], count func(*checker, quotaFacts),
) quotaFacts {
	if !p.CountsQuota() {
		return quotaFacts{}
	}
	c, err := connect()
	if err != nil {
		return quotaFacts{}
	}
	k := &checker{conn: c, plan: p}
	facts := quotaFacts{map[string]lifecycle.Quota{}, usage{}, usage{}}
	for owner, read := range map[string]func(context.Context) ([]api.Quota, error){
		ofUser: c.UserQuotas, ofGroup: c.GroupQuotas,
	} {
		quotas, _ := ask(ctx, k, question{kind: owner + "quotas"}, func() ([]api.Quota, error) { return read(ctx) })
		for _, quota := range quotas {
			name, limit := quotaName(quota.Metric, quota.Datastore, quota.Limit)
			_, used := quotaName(quota.Metric, quota.Datastore, quota.Used)
			facts.limits[owner+name] = lifecycle.Quota{Limit: limit, Used: used}
		}
	}
	if len(facts.limits) > 0 {
		count(k, facts)
	}
	return facts
}

func (q quotaFacts) report(p *lifecycle.Plan) {
	if len(q.limits) > 0 {
		p.CountQuota("opennebula", q.limits, lifecycle.Usage(q.before), lifecycle.Usage(q.after))
	}
}

// countsAsRunning reports whether a VM counts against the RUNNING quotas, as one on hold does.
func countsAsRunning(state api.State) bool {
	return !slices.Contains([]api.State{api.Poweroff, api.Undeployed, api.Stopped, api.Suspended}, state)
}

// countDisk adds a disk where its datastore puts it. A size of 0 is the image's.
func (k *checker) countDisk(ctx context.Context, u usage, from diskdiff.Source, size diskdiff.Size) {
	mib := float64(max(size, 0) / diskdiff.MiB)
	if from == (diskdiff.Source{}) || from == swapSource {
		u.add("SYSTEM_DISK_SIZE", "", mib)
		return
	}
	image := k.sourceImage(ctx, from)
	if image == nil {
		return
	}
	datastore := peek(ctx, k, "datastore", image.Datastore, k.conn.Datastore)
	if datastore == nil {
		return
	}
	target := datastore.CloneTarget
	if image.Persistent || image.Type() == "CDROM" {
		target = datastore.LinkTarget
	}
	if mib == 0 {
		mib = float64(image.MiB)
	}
	u.addAt(target, image.Datastore, mib)
}

// addAt adds a disk of an image in a datastore, by that datastore's CLONE_TARGET or LN_TARGET.
func (u usage) addAt(target string, datastore int, mib float64) {
	switch strings.ToUpper(target) {
	case "SYSTEM":
		u.add("SYSTEM_DISK_SIZE", "", mib)
	case "SELF":
		u.add("SIZE", fmt.Sprint(datastore), mib)
	}
}

func (k *checker) sourceImage(ctx context.Context, from diskdiff.Source) *api.Image {
	id, err := strconv.Atoi(from.ID)
	if err != nil {
		return nil
	}
	return peek(ctx, k, "image", id, k.conn.Image)
}
