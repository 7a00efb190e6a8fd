// Command mirror is `make mirror`, `make install` and `make vendor-archive`. It
// runs in the checkout and reads make's variables from the environment, so that
// no shell parses them.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
	"github.com/multidisk/terraform-provider-multidisk/internal/tools/mirror"
	"github.com/multidisk/terraform-provider-multidisk/internal/tools/release"
)

const (
	defaultPlatforms = "linux_amd64 linux_arm64 darwin_amd64 darwin_arm64 windows_amd64 windows_arm64"
	// defaultVersion is for copies that nobody else installs from. A mirror has no default.
	defaultVersion = "0.1.0"
)

func main() {
	log.SetFlags(0)
	commands := map[string]func(context.Context) error{"publish": publish, "install": install, "vendor-archive": vendorArchive}
	if len(os.Args) != 2 || commands[os.Args[1]] == nil {
		log.Fatal("usage: mirror publish|install|vendor-archive")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := commands[os.Args[1]](ctx)
	stop()
	if err != nil {
		log.Fatal("Error: ", err)
	}
}

func setting(name, fallback string) string { return cmp.Or(os.Getenv(name), fallback) }

func publish(ctx context.Context) error {
	root := os.Getenv("MIRROR_DIR")
	if root == "" {
		return errors.New("MIRROR_DIR is not set; for example: make mirror MIRROR_DIR=/srv/mirror VERSION=1.0.0")
	}
	r, err := mirror.NewRelease(setting("ADDRESS", tfcli.Address), os.Getenv("VERSION"))
	if err != nil {
		return err
	}
	platforms, err := release.Platforms(ctx, setting("PLATFORMS", defaultPlatforms))
	if err != nil {
		return err
	}
	key, err := signingKey()
	if err != nil {
		return err
	}
	filesystem, err := r.FilesystemConfig(root)
	if err != nil {
		return err
	}
	network, err := r.NetworkConfig(setting("MIRROR_URL", "https://mirror.example.com/"))
	if err != nil {
		return err
	}
	if err := buildInto(ctx, root, r, platforms, key); err != nil {
		return err
	}
	fmt.Printf("\nPut one of these in ~/.terraformrc or ~/.tofurc.\n\nTo read the folder:\n\n%s\nTo read it through an HTTPS server (MIRROR_URL sets the url):\n\n%s", filesystem, network)
	return nil
}

func signingKey() (*mirror.Key, error) {
	path := os.Getenv("SIGNING_KEY")
	if path == "" {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		// The value is left out, in case it is the key itself.
		return nil, fmt.Errorf("SIGNING_KEY must be the path of a key file: %w", errors.Unwrap(err))
	}
	defer file.Close()
	return mirror.ReadKey(file, os.Getenv("SIGNING_PASSPHRASE"))
}

// install publishes to the folder that Terraform and OpenTofu search when they
// have no configuration, so that it never has to touch one.
func install(ctx context.Context) error {
	r, err := mirror.NewRelease(setting("ADDRESS", tfcli.Address), setting("VERSION", defaultVersion))
	if err != nil {
		return err
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return err
	}
	root := filepath.Join(home, ".terraform.d", "plugins")
	if runtime.GOOS == "windows" {
		root = filepath.Join(os.Getenv("APPDATA"), "terraform.d", "plugins")
	}
	config, err := r.FilesystemConfig(root)
	if err != nil {
		return err
	}
	host := runtime.GOOS + "_" + runtime.GOARCH
	if err := buildInto(ctx, root, r, []string{host}, nil); err != nil {
		return err
	}
	command, err := release.InstallCommand(ctx, ".", r, host)
	if err != nil {
		return err
	}
	fmt.Printf("\nThe command is %s.\n`terraform init` now finds %s %s.\n"+
		"Only if your CLI configuration has a provider_installation block, merge this into it:\n\n%s", command, r.Address, r.Version, config)
	return nil
}

// buildInto builds for every platform before it touches the mirror.
func buildInto(ctx context.Context, root string, r mirror.Release, platforms []string, key *mirror.Key) error {
	out, err := os.MkdirTemp("", "multidisk-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(out)
	archives := map[string]string{}
	for _, platform := range platforms {
		fmt.Println("Building", r.Version, "for", platform)
		if archives[platform], err = release.Build(ctx, ".", out, r, platform); err != nil {
			return err
		}
	}
	written, err := mirror.Publish(ctx, root, r, archives, key)
	if err != nil {
		return err
	}
	if len(written) == 0 {
		fmt.Println("Already published; nothing changed in", r.Folder(root))
	}
	for _, name := range written {
		fmt.Println("Wrote", filepath.Join(r.Folder(root), name))
	}
	return nil
}

func vendorArchive(ctx context.Context) error {
	version := setting("VERSION", defaultVersion)
	if err := mirror.CheckVersion(version); err != nil {
		return err
	}
	name := "terraform-provider-multidisk_" + version + "_source"
	data, err := release.VendorArchive(ctx, ".", name)
	if err != nil {
		return err
	}
	if err := os.MkdirAll("dist", 0o755); err != nil {
		return err
	}
	path := filepath.Join("dist", name+".tar.gz")
	if err := os.WriteFile(path, data, 0o644); err != nil {
		return err
	}
	fmt.Println("Wrote", path, "from the last commit, without uncommitted changes.")
	return nil
}
