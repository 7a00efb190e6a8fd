// Command docs generates the reference pages in website/docs with
// terraform-plugin-docs, from the schema of the provider in bin/ and from
// website/templates and website/examples. It leaves the guides alone.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const tool = "github.com/hashicorp/terraform-plugin-docs/cmd/tfplugindocs@v0.25.0"

func main() {
	log.SetFlags(0)
	check := flag.Bool("check", false, "change nothing, and fail if a page is stale")
	flag.Parse()
	if err := run(context.Background(), *check); err != nil {
		log.Fatal("docs: ", err)
	}
}

func run(ctx context.Context, check bool) error {
	scratch, err := os.MkdirTemp("", "multidisk-docs-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	schema, err := exportSchema(ctx, "bin", scratch)
	if err != nil {
		return err
	}
	s := site{dir: "website", schema: schema, render: func(sources files) (files, error) { return render(ctx, scratch, sources) }}
	if !check {
		return s.update()
	}
	stale, err := s.stale()
	if len(stale) > 0 {
		return fmt.Errorf("run `make docs`, since these are stale:\n  %s", strings.Join(stale, "\n  "))
	}
	return err
}

// render runs the tool on a copy of the sources, since it empties the folder of guides beside its output.
func render(ctx context.Context, dir string, sources files) (files, error) {
	both := files{"templates/data-sources.md.tmpl": sources["templates/resources.md.tmpl"]} // one template serves both kinds
	if err := errors.Join(sources.write(dir), both.write(dir)); err != nil {
		return nil, err
	}
	// Given a schema, the tool neither builds the provider nor downloads Terraform.
	cmd := exec.CommandContext(ctx, "go", "run", tool, "generate",
		"--provider-dir", dir, "--provider-name", providerName, "--providers-schema", filepath.Join(dir, schemaFile))
	if output, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", tool, err, output)
	}
	return readFiles(dir, generated...)
}
