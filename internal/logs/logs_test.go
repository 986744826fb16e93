package logs

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectl-garage/kubectl-garage/internal/podio"
)

// script answers each opening of a Pod's log with the next of its texts, then with an error.
// A text that ends in "…" breaks off there.
type script struct {
	sync.Mutex
	texts map[string][]string
}

func (s *script) open(_ context.Context, of podio.Container, _ podio.LogOptions) (io.ReadCloser, error) {
	s.Lock()
	defer s.Unlock()
	if len(s.texts[of.Pod]) == 0 {
		return nil, errors.New("not running")
	}
	text, broken := strings.CutSuffix(strings.ReplaceAll(s.texts[of.Pod][0], "@", "2026-01-01T00:00:0"), "…")
	s.texts[of.Pod] = s.texts[of.Pod][1:]
	if broken {
		return io.NopCloser(io.MultiReader(strings.NewReader(text), iotest.ErrReader(errors.New("reset")))), nil
	}
	return io.NopCloser(strings.NewReader(text)), nil
}

func source(name string) Source { return Source{Name: name, Container: podio.Container{Pod: name}} }

func TestBacklog(t *testing.T) {
	texts := func() map[string][]string {
		return map[string][]string{
			"a": {"@1Z \x1b[32mone\x1b[0m\r\n@4Z four\n  its trace\n@6Z six"},
			"b": {"@2Z two\n@3Z three \x1b[2J\n@5Z five\n"},
		}
	}
	onlyT := source("b")
	onlyT.Filter = func() func(string) bool { return func(text string) bool { return strings.HasPrefix(text, "t") } }
	for name, test := range map[string]struct {
		sources []Source
		tail    *int
		want    string
	}{
		"merged by time":        {[]Source{source("a"), source("b")}, nil, "one|two|three \x1b[2J|four|  its trace|five|six"},
		"tail after the filter": {[]Source{source("a"), onlyT}, new(1), "three \x1b[2J|six"},
		"tail of none":          {[]Source{source("a")}, new(0), ""},
		"one source fails":      {[]Source{source("gone"), onlyT}, nil, "cannot read the log of gone: not running|two|three \x1b[2J"},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			m := Merger{
				Open: (&script{texts: texts()}).open, Options: podio.LogOptions{Tail: test.tail},
				Emit: func(line Line) { got = append(got, line.Text) },
				Warn: func(err error) { got = append(got, err.Error()) },
			}
			failed := m.Backlog(t.Context(), test.sources)
			if diff := cmp.Diff(test.want, strings.Join(got, "|")); diff != "" {
				t.Error(diff)
			}
			if want := strings.Count(test.want, "cannot read"); failed != want {
				t.Errorf("%d failed, want %d", failed, want)
			}
		})
	}
}

func TestFollowRepeatsAndLosesNothing(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var got []string
	m := Merger{
		Open: (&script{texts: map[string][]string{"a": {
			"@1Z one\n@2Z two\n",
			"@1Z one\n@2Z two\n@2Z same instant\n@3Z thr…",
			"@2Z two\n@2Z same instant\n@3Z three\n",
			"@7Z a new Pod\n",
		}}}).open,
		Retry: time.Millisecond,
		Warn:  func(error) {},
		Emit: func(line Line) {
			if got = append(got, line.Text); line.Text == "a new Pod" {
				cancel()
			}
		},
	}
	m.Backlog(ctx, []Source{source("a")})
	m.Follow(ctx, []Source{source("a")})
	m.Follow(ctx, []Source{source("a")})
	m.Wait()
	if diff := cmp.Diff([]string{"one", "two", "same instant", "three", "a new Pod"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestFollowLeavesTheHangingLogOfAReplacedPod(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	hanging, got := make(chan struct{}), ""
	m := Merger{Retry: time.Millisecond, Warn: func(err error) { t.Error(err) }}
	m.Emit = func(line Line) { got = line.Text; cancel() }
	m.Open = func(ctx context.Context, _ podio.Container, _ podio.LogOptions) (io.ReadCloser, error) {
		select {
		case <-hanging:
			return io.NopCloser(strings.NewReader("the new Pod\n")), nil
		default:
			close(hanging)
			<-ctx.Done()
			return nil, ctx.Err()
		}
	}
	m.Follow(ctx, []Source{{Run: "1"}})
	<-hanging
	m.Follow(ctx, []Source{{Run: "2"}})
	if m.Wait(); got != "the new Pod" {
		t.Errorf("got %q", got)
	}
}

func TestOperatorFilter(t *testing.T) {
	keep := OperatorFilter(func(_, namespace, name string) bool { return namespace == "a" && name == "g" })
	for _, line := range []string{
		`+{"level":"info","msg":"m","GarageCluster":{"name":"g","namespace":"a"}}`,
		`-{"level":"error","msg":"m","GarageCluster":{"name":"g","namespace":"ab"}}`,
		`-{"level":"info","msg":"Starting workers"}`,
		`+{"level":"error","msg":"leader election lost"}`,
		"-2026-01-01T00:00:00Z\tERROR\tm\t" + `{"GarageNode": {"name":"g","namespace":"b"}}`,
		"-sigs.k8s.io/controller-runtime/pkg/internal/controller.(*Controller).reconcileHandler",
		"+2026-01-01T00:00:00Z\tERROR\tm\t" + `{"GarageNode": {"name":"g","namespace":"a"}}`,
		"+sigs.k8s.io/controller-runtime/pkg/internal/controller.(*Controller).reconcileHandler",
		`+E0102 14:35:17.755018 1 leaderelection.go:258] "Error retrieving lease"`,
		`-I0102 14:35:17.755018 1 leaderelection.go:258] "Acquired lease"`,
		"+panic: runtime error",
		"+goroutine 1 [running]:",
	} {
		if got := keep(line[1:]); got != (line[0] == '+') {
			t.Errorf("kept = %v for %s", got, line)
		}
	}
}
