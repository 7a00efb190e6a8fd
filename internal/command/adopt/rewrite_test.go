package adopt_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2/hclwrite"
)

// Each case is also run again, undone, and repeated with other line ends.
var rewrites = map[string]struct {
	given files
	flags []string
	// want holds a part of each file that it names.
	want files
}{
	"only our types move, and nothing is reflowed": {
		given: files{"main.tf": "resource \"outscale_net\" \"n\" {\n\ta=1\n}\n" +
			"resource \"outscale_volume\" \"v\" { # why\n\n\tsize   =1 // big\n}\ndata \"outscale_vm\" \"d\" {}\n"},
		want: files{
			"main.tf": "resource \"outscale_net\" \"n\" {\n\ta=1\n}\n" +
				"resource \"outscale_volume\" \"v\" { # why\n\tprovider = multidisk\n\n\n" +
				"\tsize   =1 // big\n}\ndata \"outscale_vm\" \"d\" {}\n",
			"versions.tf": "  required_providers {\n    multidisk = {\n" +
				"      source = \"providers.internal/storage/multidisk\"\n    }\n    openstack ",
		},
	},
	"one-line blocks are opened up": {
		given: files{"main.tf": "resource \"outscale_volume\" \"a\" { size = 1 }\n" +
			"data \"outscale_volume\" \"b\" {}\nresource \"outscale_vm\" \"c\" {x=[\n1]} # c\n" +
			"resource \"outscale_vm\" \"d\" {\n}\nprovider \"outscale\" { region = \"r\" }\n"},
		want: files{"main.tf": "\"a\" { # was { ... }\n  provider = multidisk\n\n  size = 1\n}\n" +
			"data \"outscale_volume\" \"b\" { # was {...}\n  provider = multidisk\n}\n"},
	},
	"another local name, and a source with a host in any case": {
		given: files{"main.tf": "terraform {\n" +
			"  required_providers { one = { source = \"Registry.Terraform.io/OpenNebula/OpenNebula\" } }\n" +
			"}\nprovider \"one\" {\n  username = \"u\"\n}\nresource \"opennebula_image\" \"i\" {\n" +
			"  provider = one\n}\n"},
		want: files{"main.tf": "provider \"multidisk\" {\n  opennebula {\n    username = \"u\"\n  }\n}\n" +
			"resource \"opennebula_image\" \"i\" {\n  provider = multidisk\n}"},
	},
	"a spelled-out default and a quoted reference are remembered": {
		given: files{"main.tf": east + "resource \"outscale_vm\" \"a\" { provider = outscale }\n" +
			"resource \"outscale_vm\" \"b\" {\n  provider = \"outscale.east\" # b\n}\n"},
		want: files{"main.tf": "{ provider = multidisk /* was outscale */ }\n" +
			"resource \"outscale_vm\" \"b\" {\n  provider = multidisk.east /* was \"outscale.east\" */ # b\n"},
	},
	"aliases move in checks and imports": {
		given: files{
			"main.tf":  east + volume,
			"check.tf": "check \"c\" {\n  data \"outscale_snapshot\" \"s\" {\n    provider = outscale.east\n  }\n}\n",
			"import.tf": "import {\n  provider = outscale.east\n  to       = outscale_vm.a[each.key]\n}\n" +
				"import {\n  to = outscale_volume.v\n}\nimport {\n  to = outscale_vm.generated\n}\n",
		},
		want: files{
			"check.tf": "    provider = multidisk.east\n",
			"import.tf": "import {\n  provider = multidisk.east\n  to       = outscale_vm.a[each.key]\n}\n" +
				"import {\n  to = outscale_volume.v\n}\nimport {\n  provider = multidisk\n\n" +
				"  to = outscale_vm.generated\n}\n",
			"main.tf": "provider \"multidisk\" {\n  alias = \"east\"\n\n  outscale {\n" +
				"    region = \"us-east-2\"\n  }\n}\n",
		},
	},
	"clouds merge, with expressions, heredocs and comments as written": {
		given: files{
			"main.tf": volume + "resource \"openstack_blockstorage_volume_v3\" \"v\" {}\n",
			"p.tf": "provider \"openstack\" {\n  # the lab\n" +
				"  cloud = var.a ? \"x\" : \"${var.b}-y\" # pick\n  cert  = <<EOT\n a\nb\nEOT\n}\n\n" +
				"provider \"outscale\" {\n  version = \"1\"\n\n  api {\n    region = \"r\"\n  }\n}\n",
		},
		want: files{"p.tf": "provider \"multidisk\" {\n  openstack {\n    # the lab\n" +
			"    cloud = var.a ? \"x\" : \"${var.b}-y\" # pick\n    cert  = <<EOT\n a\nb\nEOT\n  }\n\n" +
			"  outscale {\n    api {\n      region = \"r\"\n    }\n  }\n}\n"},
	},
	"a child inherits through a module that has nothing of ours": {
		given: files{"main.tf": child + "provider \"outscale\" {\n  region = \"r\"\n}\n", "m/main.tf": child,
			"m/m/main.tf": volume},
		want: files{"main.tf": child + "provider \"outscale\" {\n  region = \"r\"\n}\n\nprovider \"multidisk\" {",
			"m/main.tf": child, "m/m/multidisk.tf": "    multidisk = {\n"},
	},
	"a module called twice gets each call's provider": {
		given: files{
			"main.tf": east + "module \"a\" {\n  source    = \"./m\"\n" +
				"  providers = { outscale = outscale.east }\n}\nmodule \"b\" {\n  source = \"./m\"\n" +
				"  providers = {\n    aws = aws.x\n  }\n}\n",
			"m/main.tf": volume,
		},
		want: files{"main.tf": "{ multidisk = multidisk.east, outscale = outscale.east }\n}\n" +
			"module \"b\" {\n  source = \"./m\"\n  providers = {\n    multidisk = multidisk\n\n    aws = aws.x\n"},
	},
	"configuration aliases are declared and passed": {
		given: files{
			"main.tf": east + "module \"m\" {\n  source = \"./m\"\n  providers = {\n" +
				"    osc      = outscale\n    osc.copy = outscale.east\n  }\n}\n",
			"m/main.tf": "terraform {\n  required_providers {\n" +
				"    osc = { source = \"outscale/outscale\", configuration_aliases = [osc.copy] }\n  }\n}\n" +
				"resource \"outscale_vm\" \"a\" { provider = osc.copy }\n" +
				"resource \"outscale_vm\" \"b\" { provider = osc }\n",
		},
		want: files{"main.tf": "    multidisk      = multidisk\n    multidisk.copy = multidisk.east\n",
			"m/main.tf": "configuration_aliases = [multidisk.copy]"},
	},
	"a call that mixes aliases gets a block of its own": {
		given: files{
			"main.tf": east + "module \"m\" {\n  source    = \"./m\"\n" +
				"  providers = { outscale = outscale.east, opennebula = opennebula }\n}\n" +
				"provider \"opennebula\" {\n  username = \"u\"\n}\n",
			"m/main.tf": volume + "data \"opennebula_image\" \"i\" {}\n",
		},
		want: files{"main.tf": "  alias = \"opennebula_default_outscale_east\"\n\n  opennebula {\n" +
			"    username = \"u\"\n  }\n\n  outscale {\n    region = \"us-east-2\"\n"},
	},
	"a child's own provider block stays in the child": {
		given: files{"main.tf": child, "m/main.tf": "provider \"outscale\" {\n  region = \"r\"\n}\n" + volume},
		want: files{"m/main.tf": "provider \"multidisk\" {\n  outscale {\n    region = \"r\"\n",
			"versions.tf": versions},
	},
	"an override file's choice of provider moves too": {
		given: files{"main.tf": east + volume,
			"a_override.tf": "resource \"outscale_volume\" \"v\" {\n  provider = outscale.east\n}\n",
			"override.tf":   volume},
		want: files{"a_override.tf": "provider = multidisk.east", "override.tf": volume},
	},
	"JSON is read and .tofu is rewritten": {
		given: files{"main.tf.json": `{"module": {"m": {"source": "./m"}}}`, "m/main.tofu": volume, "m/v.tf": versions,
			"m/v.tofu": versions},
		want: files{"m/main.tofu": "provider = multidisk", "m/v.tf": "multidisk = {", "m/v.tofu": "multidisk = {"},
	},
	"a linked file is changed through its link": {
		given: files{"main.tf": child + volume, "m/main.tf": volume, "m/versions.tf": "-> ../versions.tf"},
		want:  files{"m/versions.tf": "-> ../versions.tf", "versions.tf": "multidisk = {"},
	},
	"a module outside the folder moves when asked": {
		given: files{"main.tf": "module \"m\" {\n  source = \"../m\"\n}\n", "../m/main.tf": volume},
		flags: []string{"-outside"}, want: files{"../m/main.tf": "provider = multidisk"},
	},
	"an organisation's address": {
		given: files{"main.tf": volume},
		flags: []string{"-address", "tf.example.com/infra/multidisk"},
		want:  files{"versions.tf": `source = "tf.example.com/infra/multidisk"`},
	},
	"installed modules get overrides, and each caller a guard": {
		given: files{
			"main.tf": "module \"m\" {\n  source   = \"acme/m/outscale\"\n" +
				"  for_each = var.x\n}\n",
			".terraform/modules/modules.json": manifest,
			".terraform/modules/m/main.tf": east + "module \"n\" {\n  source    = \"./n\"\n" +
				"  providers = { outscale = outscale.east }\n}\n",
			".terraform/modules/m/n/main.tf.json": `{"resource": {"outscale_volume": {"v": {}}}}`,
		},
		want: files{
			"main.tf": "  multidisk_guard_m = values(module.m)[*].run_multidisk_adopt_after_init\n",
			".terraform/modules/m/multidisk_guard.tf": "multidisk_guard_n = module.n[*].run_multidisk_adopt_after_init",
			".terraform/modules/m/multidisk_override.tf": "    multidisk = multidisk.east\n" +
				"    outscale  = outscale.east\n",
			".terraform/modules/m/n/multidisk_override.tf": "resource \"outscale_volume\" \"v\" {\n" +
				"  provider = multidisk\n}\n",
		},
	},
}

func TestRewriting(t *testing.T) {
	forms := map[string]func(string) string{
		"as it is":         func(text string) string { return text },
		"CRLF":             func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"no final newline": func(text string) string { return strings.TrimSuffix(text, "\n") },
		"BOM":              func(text string) string { return "\ufeff" + text },
	}
	for name, c := range rewrites {
		for form, save := range forms {
			t.Run(name+"/"+form, func(t *testing.T) {
				t.Parallel()
				given := maps.Clone(c.given)
				for path, text := range given {
					if !strings.HasSuffix(path, ".json") && !strings.HasPrefix(text, "-> ") {
						given[path] = save(text)
					}
				}
				dir := lay(t, given)
				run := func(status int,
					flags ...string) {
					command(t, status, append(append(flags, c.flags...), dir)...)
				}
				before := snapshot(t, dir)
				run(2, "-check")
				same(t, snapshot(t, dir), before)
				run(0, "-write")
				after := snapshot(t, dir)
				for path, part := range c.want {
					contains(t, strings.ReplaceAll(after[path], "\r\n", "\n")+"\n", part)
				}
				for path, text := range after {
					if strings.Contains(before[path], "\r\n") &&
						strings.Count(text, "\n") != strings.Count(text, "\r\n") {
						t.Errorf("%s has mixed line ends: %q", path, text)
					}
					if form == "as it is" && formatted(before[path]) && !formatted(text) {
						t.Errorf("%s no longer passes `terraform fmt -check`:\n%s", path, text)
					}
				}
				run(0, "-check")
				run(0, "-undo", "-write")
				same(t, snapshot(t, dir), before)
				run(0, "-undo", "-check")
			})
		}
	}
}

func formatted(text string) bool { return string(hclwrite.Format([]byte(text))) == text }
