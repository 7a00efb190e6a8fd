package opennebula_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/onesim"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

func TestEveryImageArgumentIsSentReadBackAndChanged(t *testing.T) {
	e := start(t, onesim.Options{})
	config := func(n int, rest string) string {
		return image(strings.ReplaceAll(`name = "i#"
size = 512
format = "qcow2"
description = "d#"
dev_prefix = "p#"
target = "t#"
driver = "r#"
tags = { only# = "x" }
`+block("template_section", `name = "s"; elements = { k = "v#" }`), "#", strconv.Itoa(n)), strings.ReplaceAll(rest, ";", "\n"))
	}
	shown := func() string {
		i := e.cloudImage()
		return fmt.Sprint(i.Name, " ", i.MiB, " ", i.Format, " ", i.Type(), " ", i.Persistent, " ", i.GName, " ", i.Permissions, " ", i.Lock, " ",
			i.Template.Without("MULTIDISK_KEY").Values(), i.Template.Vector("S"))
	}
	e.Provider = block("opennebula", block("default_tags", `tags = { team = "a" }`))
	e.failOnce(sim.CreateDisk, sim.LostReply)
	e.Converge(config(1, `type = "DATABLOCK"; persistent = true; group = "users"; permissions = "660"; lock = "USE"`))
	equal(t, "image", shown(), "i1 512 qcow2 DATABLOCK true users 660 1 map[DESCRIPTION:d1 DEV_PREFIX:p1 DRIVER:r1 ONLY1:x TARGET:t1 TEAM:a] map[K:v1]")

	e.Provider = ""
	second := config(2, `type = "OS"; group = "oneadmin"; permissions = "604"; lock = "UNLOCK"`)
	e.Converge(second)
	equal(t, "image", shown(), "i2 512 qcow2 OS false oneadmin 604 0 map[DESCRIPTION:d2 DEV_PREFIX:p2 DRIVER:r2 ONLY2:x TARGET:t2] map[K:v2]")
	equal(t, "images", len(e.Truth.Disks()), 1)

	e.Refused(strings.Replace(second, "qcow2", "raw", 1), "cannot convert")
	e.Refused(strings.Replace(second, "512", "256", 1), "on_shrink")
	equal(t, "a larger size", e.Plan(strings.Replace(second, "512", "1024", 1)).Actions[imageAddress], "replace")
	e.Write(second)
	e.failOnce(sim.DeleteDisk, sim.WorkFails)
	e.Fails([]string{"destroy"}, sim.FailureText)
	e.Succeed("destroy")
	equal(t, "images", len(e.Truth.Disks()), 0)
}

func TestImagesAreCopiedClonedFoundAndImported(t *testing.T) {
	e := start(t, onesim.Options{})
	data := func(name, body string) string {
		return fmt.Sprintf("data \"opennebula_image\" %q {\nprovider = multidisk\n%s\n}\n", name, body)
	}
	clone := resource("opennebula_image", "clone", "name = \"clone\"\ndatastore_id = 1\npersistent = true\nclone_from_image = opennebula_image.image.name\ntags = { role = \"copy\" }")
	config := image("name = \"os2\"\npath = \"/var/tmp/os.qcow2\"") + clone + data("zero", "id = 0") + data("named", `name = "os"`) +
		data("tagged", "tags = { role = opennebula_image.clone.tags_all.role }")
	e.Converge(config)
	e.state(imageAddress, map[string]string{"size": "1024", "format": "qcow2", "type": "OS"})
	equal(t, "path", e.cloudImage().Path, "/var/tmp/os.qcow2")
	e.state("opennebula_image.clone", map[string]string{"id": "5", "persistent": "true", "size": "1024"})
	e.state("data.opennebula_image.zero", map[string]string{"id": "0", "name": "data"})
	e.state("data.opennebula_image.named", map[string]string{"id": "1", "tags.DEV_PREFIX": "vd"})
	e.state("data.opennebula_image.tagged", map[string]string{"id": "5", "name": "clone"})

	e.Terraform("state", "rm", "opennebula_image.clone")
	calls := e.Calls()
	e.Converge(config + block("import", `to = opennebula_image.clone; id = "5"`))
	calls.None()
	e.Refused(data("many", `tags = { dev_prefix = "vd" }`)+data("none", `name = "nope"`), "4 images have the given DEV_PREFIX", `no image has the name "nope"`)
}

func TestAnImageThatIsNotOursIsNeverTakenForALostReply(t *testing.T) {
	for name, source := range map[string]string{"blank": "size = 10", "clone": `clone_from_image = "1"`} {
		t.Run(name, func(t *testing.T) {
			e := start(t, onesim.Options{})
			e.failOnce(sim.CreateDisk, sim.ServerError)
			e.applyFails(image(`name = "data"`, source), "NAME is already taken")
			equal(t, "state", e.State(imageAddress).Raw, nil)
		})
	}
}

func TestAnImageThatFailsStaysInStateAndIsReplaced(t *testing.T) {
	e := start(t, onesim.Options{})
	e.failOnce(sim.CreateDisk, sim.WorkFails)
	e.applyFails(image("name = \"a\"\nsize = 10"), "ERROR", sim.FailureText)
	failed := e.id(imageAddress)
	e.Succeed("apply")
	_, err := e.admin.Image(e.Context(), failed)
	equal(t, "the failed image is gone", api.NotFound(err), true)
}
