package release

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/google/licensecheck"
)

var (
	// vendoredModule matches a module in modules.txt that at least one package follows.
	vendoredModule = regexp.MustCompile(`(?m)^# (\S+) (\S+).*\n(?:##.*\n)?[^#]`)
	licenceFile    = regexp.MustCompile(`(?i)^(licen[cs]e|copying)`)
)

// listLicences returns a Markdown table of the modules in a tree's vendor folder.
func listLicences(tree fs.FS) (string, error) {
	modules, err := fs.ReadFile(tree, "vendor/modules.txt")
	if err != nil {
		return "", err
	}
	var table strings.Builder
	table.WriteString("# Licences of the modules in vendor/\n\n| Module | Version | Licence | Text |\n|---|---|---|---|\n")
	for _, module := range vendoredModule.FindAllStringSubmatch(string(modules), -1) {
		files, names, err := licencesIn(tree, path.Join("vendor", module[1]))
		if err != nil {
			return "", err
		}
		if len(names) == 0 {
			return "", fmt.Errorf("module %s has no licence that can be recognised, so it is not redistributed", module[1])
		}
		fmt.Fprintf(&table, "| %s | %s | %s | %s |\n", module[1], module[2], strings.Join(names, ", "), strings.Join(files, ", "))
	}
	return table.String(), nil
}

// licencesIn returns a folder's licence files, and the SPDX names of what they hold.
func licencesIn(tree fs.FS, dir string) (files, names []string, err error) {
	entries, err := fs.ReadDir(tree, dir)
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range entries {
		if entry.IsDir() || !licenceFile.MatchString(entry.Name()) || path.Ext(entry.Name()) == ".go" {
			continue
		}
		file := path.Join(dir, entry.Name())
		text, err := fs.ReadFile(tree, file)
		if err != nil {
			return nil, nil, err
		}
		files = append(files, file)
		for _, match := range licensecheck.Scan(text).Match {
			names = append(names, match.ID)
		}
	}
	slices.Sort(names)
	return files, slices.Compact(names), nil
}
