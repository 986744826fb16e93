package convert

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kubectl-garage/kubectl-garage/internal/input"
	"github.com/kubectl-garage/kubectl-garage/internal/render"
)

// MaxSize is the largest file that is read.
const MaxSize = 64 << 20

const byteOrderMark = "\uFEFF"

// File is one input with its result.
type File struct {
	Path    string   `json:"path"`
	Objects []Object `json:"objects"`
	Notes   []Note   `json:"notes"`
	// Text is the whole file after conversion.
	Text string `json:"text"`

	set      *set
	real     string // absolute, without symbolic links; empty for standard input
	original string
	marked   bool // began with a UTF-8 byte order mark
	named    bool // asked for by name, not found in a folder
}

// A set is the files of one run, which are each other's context.
type set struct {
	files          []*File
	kustomizations map[string]*yaml.Node
	kustomized     []string            // the folders of the kustomizations in files
	given          func() []*yaml.Node // every GarageCluster in files
}

// Files converts files, the manifests below folders, and standard input, in memory. Of a folder's files it returns
// those that changed or have a note. It reports every file that fails, and then returns none.
func Files(paths []string, stdin io.Reader) ([]*File, error) {
	files, err := All(paths, stdin)
	return slices.DeleteFunc(files, func(f *File) bool { return !f.named && len(f.Objects)+len(f.Notes) == 0 }), err
}

// All is Files with the files that needed no conversion.
func All(paths []string, stdin io.Reader) ([]*File, error) {
	s := &set{kustomizations: map[string]*yaml.Node{}}
	s.given = sync.OnceValue(func() (clusters []*yaml.Node) {
		for _, f := range s.files {
			clusters = append(clusters, clustersIn(f.original)...)
		}
		return clusters
	})
	seen := map[string]bool{}
	for _, path := range paths {
		if err := s.add(path, stdin, seen); err != nil {
			return nil, err
		}
	}
	var failures []error
	for _, f := range s.files {
		if err := f.convert(); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", f.Path, err))
		}
	}
	if len(failures) > 0 {
		return nil, errors.Join(failures...)
	}
	return s.files, nil
}

func (s *set) add(path string, stdin io.Reader, seen map[string]bool) error {
	if path == input.Stdin {
		return s.read(&File{Path: "stdin", named: true}, stdin)
	}
	return input.Walk(path, func(file string) error { return s.addFile(file, file == path, seen) })
}

func (s *set) addFile(path string, named bool, seen map[string]bool) error {
	in, err := os.Open(path)
	if err != nil {
		return err
	}
	defer in.Close()
	f := &File{Path: path, named: named}
	// A pipe such as <(kustomize build) has no real path.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		if f.real, err = filepath.Abs(target); err != nil || seen[f.real] {
			return err
		}
		seen[f.real] = true
		if slices.Contains(kustomizationNames, filepath.Base(f.real)) {
			s.kustomized = append(s.kustomized, filepath.Dir(f.real))
		}
	}
	return s.read(f, in)
}

func (s *set) read(f *File, in io.Reader) (err error) {
	if f.original, f.marked, err = decode(in); err != nil {
		return fmt.Errorf("%s: %w", f.Path, err)
	}
	f.set, f.Objects, f.Notes = s, []Object{}, []Note{}
	s.files = append(s.files, f)
	return nil
}

func decode(in io.Reader) (text string, marked bool, err error) {
	data, err := io.ReadAll(io.LimitReader(in, MaxSize+1))
	if err != nil {
		return "", false, err
	}
	if len(data) > MaxSize {
		return "", false, fmt.Errorf("larger than the limit of %d MiB", MaxSize>>20)
	}
	text, marked = strings.CutPrefix(string(data), byteOrderMark)
	text, _, err = transform.String(unicode.BOMOverride(transform.Nop), text)
	return text, marked, err
}

func readText(path string) (string, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return "", err
	}
	in, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer in.Close()
	text, _, err := decode(in)
	return text, err
}

// Write replaces the file with its result in one step, if that differs, and keeps its permissions.
func (f *File) Write() error {
	if len(f.Objects) == 0 {
		return nil
	}
	info, err := os.Stat(f.real)
	if err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file that can be rewritten", f.Path)
	}
	temporary, err := os.CreateTemp(filepath.Dir(f.real), ".convert-*")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	text := f.Text
	if f.marked {
		text = byteOrderMark + text
	}
	_, err = temporary.WriteString(text)
	if err := errors.Join(err, temporary.Chmod(info.Mode().Perm()), temporary.Close()); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), f.real)
}

// Stream joins the results into one YAML stream. A single file that was asked for by name is given as it is.
func Stream(files []*File) string {
	if len(files) == 1 && files[0].named {
		return files[0].Text
	}
	var stream strings.Builder
	for _, f := range files {
		if f.named || len(f.Objects) > 0 {
			text := strings.TrimPrefix(strings.TrimSuffix(f.Text, "\n")+"\n", "---\n")
			fmt.Fprintf(&stream, "---\n# Source: %s\n%s", render.Escape(f.Path), text)
		}
	}
	return stream.String()
}
