package tfdisk

import (
	"errors"
	"fmt"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// reportKept says where the data of each detached disk now is.
func reportKept(req *request.Request, outcomes []diskapply.Outcome, name stepNamer) {
	var rows table
	for _, o := range outcomes {
		if o.Done && o.Action == diskdiff.Detach && !o.Reattached {
			where := "kept as " + o.Kept
			if o.KeepAs != "" {
				where += fmt.Sprintf(", for any block with keep_as = %q", o.KeepAs)
			}
			rows.add(name(o.Step), o.From.String(), where)
		}
	}
	if !rows.empty() {
		req.Warn("Disks detached and kept", rows.String()+"\n\nThis resource no longer manages them.")
	}
}

// describeFailure says which steps failed and which never started.
func describeFailure(outcomes []diskapply.Outcome, name stepNamer, err error) error {
	if err == nil {
		return nil
	}
	var failures []error
	var skipped []string
	for i, o := range outcomes {
		what := fmt.Sprintf("%s %s", o.Word(), name(o.Step))
		// The steps of one disk share a call, and so its error.
		repeated := i > 0 && outcomes[i-1].Err != nil && outcomes[i-1].Disk == o.Disk
		switch {
		case o.Err != nil && !repeated:
			failures = append(failures, fmt.Errorf("%s (%s): %w", what, o.Reason, o.Err))
		case o.Err == nil && !o.Done:
			skipped = append(skipped, what)
		}
	}
	if len(failures) > 0 {
		err = errors.Join(failures...)
	}
	if len(skipped) > 0 {
		return fmt.Errorf("%w\n\nNot started: %s", err, strings.Join(skipped, ", "))
	}
	return err
}

// reportNotShown fails an apply whose calls succeeded, and whose result the cloud does not show.
func reportNotShown(req *request.Request, disk, what string) {
	req.AddError("The cloud does not show the planned disks of "+req.Title(),
		fmt.Sprintf("%s: the cloud reported no error, but %s.", disk, what), nil)
}

func tooSmall(has, wanted diskdiff.Size) string {
	return fmt.Sprintf("it has %s and not %s", has, wanted)
}

func misnamed(has, wanted string) string {
	return fmt.Sprintf("its keep_as name is %q and not %q", has, wanted)
}
