package onesim

import (
	"maps"
	"slices"
	"strings"
)

func (v *vm) canIncrement() bool {
	return !slices.ContainsFunc(v.disks, func(d *disk) bool {
		return d.image != nil && d.vector["FORMAT"] != "qcow2" || len(d.snapshots) > 0
	})
}

// configureBackups takes a BACKUP_CONFIG, which is kept in neither of the VM's
// templates. A value that oned does not know becomes the default.
func (v *vm) configureBackups(sent vector, merge bool) {
	if sent == nil {
		return
	}
	asked := vector{}
	if merge {
		maps.Copy(asked, v.backup)
	}
	maps.Copy(asked, sent)
	v.backup = vector{}
	for key, choices := range map[string][]string{
		"BACKUP_VOLATILE": {"NO", "YES"}, "FS_FREEZE": {"NONE", "AGENT", "SUSPEND"},
		"MODE": {"FULL", "INCREMENT"}, "INCREMENT_MODE": {"CBT", "SNAPSHOT"},
	} {
		v.backup[key] = choices[max(slices.Index(choices, strings.ToUpper(asked[key])), 0)]
	}
	if asked["KEEP_LAST"] != "" {
		v.backup.setInt("KEEP_LAST", max(asked.int("KEEP_LAST"), 0))
	}
	if !v.canIncrement() {
		v.backup["MODE"] = "FULL"
		delete(v.backup, "INCREMENT_MODE")
	}
	// No backup is ever made here.
	v.backup["INCREMENTAL_BACKUP_ID"], v.backup["LAST_INCREMENT_ID"] = "-1", "-1"
}
