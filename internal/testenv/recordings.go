package testenv

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// File name endings of recorded states (a List) and traces (one watch event per line).
const (
	stateSuffix = ".yaml.gz"
	traceSuffix = ".jsonl.gz"
)

// The working directory is taken before any test can change it. Source paths are of no use under -trimpath.
var packageDir, _ = os.Getwd()

var checkout = sync.OnceValue(func() string {
	for dir := packageDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, "go.mod")) {
			return dir
		}
	}
	panic("testenv: no go.mod above " + packageDir)
})

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Root joins parts to the root of the checkout.
func Root(parts ...string) string { return filepath.Join(checkout(), filepath.Join(parts...)) }

// Shared joins parts to the optional folder "shared" beside the checkout.
func Shared(parts ...string) string { return Root("..", "shared", filepath.Join(parts...)) }

// Recordings names every recorded state: the shared folder's if there is one, else those in testdata.
func Recordings() []string { return names(stateSuffix) }

func names(suffix string) (found []string) {
	entries, err := os.ReadDir(Shared("recordings"))
	if err != nil {
		entries, _ = os.ReadDir(Root("testdata", "recordings"))
	}
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), suffix); ok {
			found = append(found, name)
		}
	}
	return found
}

// Recording returns the path of a state such as "pod-down". The trimmed copy in
// testdata comes first, so that a test sees the same input on every machine.
// The test is skipped if it needs the shared folder and there is none.
func Recording(t testing.TB, name string) string {
	t.Helper()
	return find(t, name+stateSuffix)
}

// Trace is Recording for a trace such as "cycle-manual".
func Trace(t testing.TB, name string) string {
	t.Helper()
	return find(t, name+traceSuffix)
}

func find(t testing.TB, file string) string {
	t.Helper()
	for _, path := range []string{Root("testdata", "recordings", file), Shared("recordings", file)} {
		if exists(path) {
			return path
		}
	}
	if exists(Shared("recordings")) {
		t.Fatalf("there is no recording %s", file)
	}
	t.Skipf("%s is not in testdata/recordings, and there is no shared folder", file)
	return ""
}

// ReadFile returns a file's content, unpacked if its name ends in .gz.
func ReadFile(t testing.TB, path string) []byte {
	t.Helper()
	file, err := os.Open(path)
	Must(t, err)
	defer file.Close()
	var reader io.Reader = file
	if strings.HasSuffix(path, ".gz") {
		reader, err = gzip.NewReader(file)
		Must(t, err)
	}
	content, err := io.ReadAll(reader)
	Must(t, err)
	return content
}
