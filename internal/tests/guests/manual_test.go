package guests_test

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/guest"
)

const growGuide = "../../../website/docs/guides/grow.md"

// These name rows of the guide's table.
const (
	scsi      = "A SCSI disk that still shows its old size"
	partition = "A partition, which must be the disk's last"
)

// stacks are the ways to fill the guide's partition /dev/vdb1, and the rows that grow each.
var stacks = []struct {
	name, create, device, remove string
	rows                         []string
}{
	{name: "ext4", device: "/dev/vdb1", rows: []string{partition, "ext4"}, create: "mkfs.ext4 -q /dev/vdb1"},
	{name: "XFS", device: "/dev/vdb1", rows: []string{partition, "XFS"}, create: "mkfs.xfs -q /dev/vdb1"},
	{name: "Btrfs", device: "/dev/vdb1", rows: []string{partition, "Btrfs"}, create: "mkfs.btrfs -q /dev/vdb1"},
	{
		name: "ext4 on LVM", device: "/dev/data/db", rows: []string{partition, "LVM", "ext4"},
		create: "vgcreate data /dev/vdb1; lvcreate -y -n db -l 100%FREE data; mkfs.ext4 -q /dev/data/db",
		remove: "vgremove -y data",
	},
}

// guideCommands returns the commands in each row of the guide's table of layers.
func guideCommands(t *testing.T) map[string][]string {
	page, err := os.ReadFile(growGuide)
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "| Layer | Command, as root |\n|---|---|\n")
	table, _, _ = strings.Cut(table, "\n\n")
	commands := map[string][]string{}
	for _, row := range regexp.MustCompile(`(?m)^\| (.*?) \| (.*) \|$`).FindAllStringSubmatch(table, -1) {
		for _, code := range regexp.MustCompile("`(.*?)`").FindAllStringSubmatch(row[2], -1) {
			commands[row[1]] = append(commands[row[1]], code[1])
		}
	}
	return commands
}

// This needs no guest, so a row that no test would run fails make test.
func TestEveryRowOfTheGuideIsRun(t *testing.T) {
	run := []string{scsi}
	for _, stack := range stacks {
		run = append(run, stack.rows...)
	}
	slices.Sort(run)
	run = slices.Compact(run)
	if shown := slices.Sorted(maps.Keys(guideCommands(t))); !slices.Equal(shown, run) {
		t.Errorf("the guide has commands for %q, and the tests run %q", shown, run)
	}
}

func TestGuideGrowsMountedFileSystems(t *testing.T) {
	e := guest.NewEnv(t)
	commands := guideCommands(t)
	disks := []disk{{"boot", 1, ""}, {"data", 1, ""}}
	g := guest.Boot(e, server(e, disks))
	const fileSystemKiB = "df -Pk /srv/data | awk 'NR == 2 { print $2 }'"

	for _, stack := range stacks {
		t.Log(stack.name)
		g.Run("echo , | sfdisk -q /dev/vdb; " + stack.create)
		g.Run("mkdir -p /srv/data; mount " + stack.device + " /srv/data")
		sum := g.WriteFile("/srv/data/file")
		before := g.Number(fileSystemKiB)

		disks[1].gib++
		e.Apply(server(e, disks))
		e.Contains(g.Run("lsblk --nodeps /dev/vdb"), fmt.Sprintf(" %dG ", disks[1].gib))
		for _, row := range stack.rows {
			for _, command := range commands[row] {
				// The guide says to use the logical volume in place of the partition.
				if row == "ext4" {
					command = strings.ReplaceAll(command, "/dev/vdb1", stack.device)
				}
				t.Logf("# %s\n%s", command, g.Run(command))
			}
		}

		// A file system keeps a little of the new GiB for itself.
		if gainedMiB := (g.Number(fileSystemKiB) - before) / 1024; gainedMiB < 950 {
			t.Fatalf("%s gained %d MiB, want about 1024", stack.name, gainedMiB)
		}
		g.VerifyFile("/srv/data/file", sum)
		g.Run("umount /srv/data; " + stack.remove)
		g.Run("wipefs -a /dev/vdb1")
	}
	g.ExpectNoReboot()
}

func TestGuideRescansSCSIDisk(t *testing.T) {
	e := guest.NewEnv(t)
	const bus = `disk_bus = "scsi"; device_type = "disk"`
	// The guide names sdb, which is the second SCSI disk.
	disks := []disk{{"boot", 1, ""}, {"a", 1, bus}, {"b", 1, bus}}
	g := guest.Boot(e, server(e, disks))
	files := ledger{}
	files.check(e, g, disks)

	disks[1].gib, disks[2].gib = 2, 2
	e.Converge(server(e, disks))
	for _, command := range guideCommands(t)[scsi] {
		g.Run(command)
	}
	files.check(e, g, disks)
	g.ExpectNoReboot()
}
