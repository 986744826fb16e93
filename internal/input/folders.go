package input

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Walk calls each with a path that is no folder, or else with every YAML and JSON file below it.
func Walk(path string, each func(file string) error) error {
	if info, err := os.Stat(path); path == Stdin || err != nil || !info.IsDir() {
		return each(path)
	}
	// The separator makes the walk enter a folder that is a symbolic link.
	return filepath.WalkDir(path+string(filepath.Separator), func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return filepath.SkipDir
		case entry.Type().IsRegular() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(file))):
			return each(file)
		}
		return nil
	})
}
