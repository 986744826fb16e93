package cmd_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/rights"
)

// scenario is one procedure from start to end on a real API server, with the test playing the
// operator. Every scenario also runs under each fault of faults_test.go.
type scenario struct {
	name string
	// recording is the state to start from.
	recording string
	// alone gives the scenario the whole server, for procedures that are not about one namespace.
	alone bool
	// running puts a real Garage behind the Pods.
	running bool
	// prepare changes the state before the command starts. It may be nil.
	prepare func(t *testing.T, st *testenv.State)
	// args is the command line, with --yes or --confirm.
	args []string
	// moreArgs adds arguments that are known only once the state is loaded. It may be nil.
	moreArgs func(t *testing.T, st *testenv.State) []string
	// operator is called again and again while the command runs. Like the real one, it must
	// decide from the objects alone, and write only when there is something to do.
	operator func(t *testing.T, st *testenv.State)
	// check asserts the end state from the objects alone.
	check func(t *testing.T, st *testenv.State)
	// says is what an undisturbed run prints.
	says []string
	// repeats is set for a request that running the command again sends again, such as a snapshot.
	repeats bool
	// traceless is set for one that leaves no record, so that it is sent until a write is answered.
	traceless bool
}

var scenarios []scenario

// register adds scenarios: var _ = register(scenario{...}).
func register(more ...scenario) bool {
	scenarios = append(scenarios, more...)
	return true
}

// load returns the starting state and the full command line.
func (s scenario) load(t *testing.T) (*testenv.State, []string) {
	t.Helper()
	load := testenv.Load
	if s.alone {
		load = testenv.LoadAlone
	} else if s.running {
		load = testenv.LoadRunning
	}
	st := load(t, s.recording)
	if s.prepare != nil {
		s.prepare(t, st)
	}
	args := append([]string{}, s.args...)
	if s.moreArgs != nil {
		args = append(args, s.moreArgs(t, st)...)
	}
	return st, args
}

// play acts as the operator until the command ends.
func (s scenario) play(t *testing.T, st *testenv.State, command *running) result {
	t.Helper()
	deadline := time.After(5 * time.Minute)
	for {
		select {
		case r := <-command.done:
			return r
		case <-deadline:
			command.interrupt()
			t.Fatalf("the command did not end:\n%s", <-command.done)
		case <-time.After(50 * time.Millisecond):
			if s.operator != nil {
				s.operator(t, st)
			}
		}
	}
}

// Each procedure runs under exactly the role that rbac prints for it.
func TestProcedures(t *testing.T) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			st, args := s.load(t)
			s.play(t, st, start(t, leastUser(t, st, args), "", args...)).exits(0, s.says...)
			s.check(t, st)
		})
	}
}

func TestEveryProcedureHasAScenario(t *testing.T) {
	t.Parallel()
	for path := range rights.Table() {
		command, _, _ := commandTree().Find(strings.Fields(path))
		if command.Flags().Lookup("dry-run") != nil && !slices.ContainsFunc(scenarios, func(s scenario) bool { return commandIn(s.args) == path }) {
			t.Errorf("%s has none", path)
		}
	}
}
