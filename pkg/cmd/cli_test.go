package cmd_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/kubectl-garage/kubectl-garage/pkg/cmd"
)

// result is what a command line left behind.
type result struct {
	t              *testing.T
	args           []string
	code           int
	stdout, stderr string
}

// buffer may be read while a command writes to it.
type buffer struct {
	mu sync.Mutex
	b  bytes.Buffer
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.b.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.b.String()
}

// running is a command line in the background.
type running struct {
	stdout, stderr buffer
	// interrupt is Ctrl-C.
	interrupt context.CancelFunc
	done      chan result
}

// start runs a command line with a kubeconfig, or with none when that is empty.
func start(t *testing.T, kubeconfig, stdin string, args ...string) *running {
	ctx, cancel := context.WithCancel(t.Context())
	r := &running{interrupt: cancel, done: make(chan result, 1)}
	if kubeconfig == "" {
		kubeconfig = os.DevNull
	}
	full := append([]string{"--kubeconfig", kubeconfig}, args...)
	if len(args) > 0 && args[0] == "__complete" {
		full = append([]string{args[0], "--kubeconfig", kubeconfig}, args[1:]...)
	}
	go func() {
		code := cmd.Run(ctx, "test", full, genericiooptions.IOStreams{In: strings.NewReader(stdin), Out: &r.stdout, ErrOut: &r.stderr})
		r.done <- result{t, args, code, r.stdout.String(), r.stderr.String()}
	}()
	return r
}

// run runs a command line to its end.
func run(t *testing.T, kubeconfig string, args ...string) result {
	return <-start(t, kubeconfig, "", args...).done
}

func (r result) String() string {
	return fmt.Sprintf("kubectl garage %s\nexit %d\n--- stdout\n%s--- stderr\n%s", strings.Join(r.args, " "), r.code, r.stdout, r.stderr)
}

// exits checks the exit code, and that the output on either stream holds every fragment.
func (r result) exits(code int, fragments ...string) result {
	r.t.Helper()
	if r.code != code {
		r.t.Fatalf("want exit %d:\n%s", code, r)
	}
	for _, fragment := range fragments {
		if !strings.Contains(r.stdout+r.stderr, fragment) {
			r.t.Errorf("want %q:\n%s", fragment, r)
		}
	}
	return r
}

// lacks checks that neither stream holds any of the fragments.
func (r result) lacks(fragments ...string) result {
	r.t.Helper()
	for _, fragment := range fragments {
		if strings.Contains(r.stdout+r.stderr, fragment) {
			r.t.Errorf("do not want %q:\n%s", fragment, r)
		}
	}
	return r
}

// decode reads standard output as JSON.
func (r result) decode(into any) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), into); err != nil {
		r.t.Fatalf("%v:\n%s", err, r)
	}
}

// writeFile makes a file that lasts as long as the test.
func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func emptyFile(t *testing.T) string { return writeFile(t, "empty", "") }

func await(t *testing.T, output *buffer, fragment string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(output.String(), fragment); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%q never appeared in:\n%s", fragment, output)
		}
	}
}

func kubeconfigFor(t *testing.T, server, namespace string) string {
	return writeFile(t, "kubeconfig", `{apiVersion: v1, kind: Config, current-context: c, clusters: [{name: c, cluster: {server: "`+server+
		`"}}], contexts: [{name: c, context: {cluster: c, namespace: `+namespace+`}}]}`)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
