package migrate_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-garage/kubectl-garage/internal/replay"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/migrate"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// decision is a procedure's move in one state of a trace.
type decision struct {
	procedure.Move
	replay.State
}

func (d decision) String() string {
	return fmt.Sprintf("%s %s: %s %v %v", d.Now.Format("15:04:05"), d.Move.State, d.Summary, d.Obstacles, d.Writes)
}

// follow feeds a trace to a procedure. The trace was made by hand, so the memos that the procedure
// asks for are added to the later states. Until started says so, it only decides on the first state.
func follow(t *testing.T, trace string, p procedure.Procedure, started func(*inspect.Snapshot) bool, fixed ...string) (decisions []decision) {
	memos, begun := map[string]map[string]string{}, false
	for state := range replay.States(t, trace, fixed...) {
		if begun = begun || started == nil || started(state.Snapshot); !begun && len(decisions) > 0 {
			continue
		}
		for _, c := range state.Clusters() {
			if c.Annotations == nil {
				c.Annotations = map[string]string{}
			}
			maps.Copy(c.Annotations, memos[c.Name])
		}
		move := p.Next(state.Snapshot)
		if move.State == procedure.StateTry {
			move.Answer(nil)
			move = p.Next(state.Snapshot)
		}
		for _, write := range move.Writes {
			body, _ := write.Body.(procedure.Fields)
			metadata, _ := body["metadata"].(procedure.Fields)
			annotations, _ := metadata["annotations"].(procedure.Fields)
			for key, value := range annotations {
				if text, set := value.(string); set && strings.HasPrefix(key, api.PluginPrefix) {
					memos[write.Target.Name] = map[string]string{key: text}
				}
			}
		}
		decisions = append(decisions, decision{move, state})
	}
	return decisions
}

func edited(name string) func(*inspect.Snapshot) bool {
	var first int64
	return func(s *inspect.Snapshot) bool {
		c, _ := s.Select("", name)
		if first == 0 {
			first = c.Generation
		}
		return c.Generation > first
	}
}

func wrote(decisions []decision, fragment string) int {
	return slices.IndexFunc(decisions, func(d decision) bool { return strings.Contains(fmt.Sprint(d.Writes), fragment) })
}

// Both the last write and Done claim that the work has ended, so neither may come before the time
// at which the trace shows it, and nothing on the way may look like a failure.
func TestMigrationsFollowTheirTraces(t *testing.T) {
	const (
		bucket = `{"apiVersion": "garage.rajsingh.info/v1beta1", "kind": "GarageBucket", "metadata": {"name": "b", "namespace": "x"}, "spec": {"clusterRef": {"name": "y"}}}`
		key    = `{"apiVersion": "garage.rajsingh.info/v1beta1", "kind": "GarageKey", "metadata": {"name": "k", "namespace": "x"}, "spec": {"clusterRef": {"name": "y"}}}`
		kept   = `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "garage-gateway-manifest-10576a9a", "namespace": "two-resource"}}`
	)
	upgraded := func(s *inspect.Snapshot) bool { return !strings.Contains(s.Operator().Version, "v0.5") }
	for _, test := range []struct {
		trace   string
		p       procedure.Procedure
		started func(*inspect.Snapshot) bool
		// lastWrite is set where the trace never shows the effect of the procedure's final write.
		lastWrite, ends string
		// writes must be asked for in this order.
		writes []string
	}{
		{"sts-direct", &migrate.StatefulSet{}, nil, "", "30:44", []string{"label it"}},
		{"sts-retry", &migrate.StatefulSet{}, nil, "", "", nil},
		{"sts-through-v0.6.29", &migrate.StatefulSet{}, upgraded, "", "", nil},
		{"auto-to-manual", &migrate.LayoutPolicy{}, edited("garage"), "Auto slot", "", []string{"layoutPolicy: Manual"}},
		{"factor", &migrate.ReplicationFactor{Factor: 2}, edited("garage"), "finished record", "32:39", []string{"ask for factor 2"}},
		{"two-resource-gateway", &migrate.Gateway{}, edited("garage-gateway"), "", "40:09", []string{"record the edge", "add the gateway tier"}},
		{"edge-metadata", &migrate.GatewayMetadata{Volume: api.Volume{Size: new(resource.MustParse("2Gi"))}}, edited("edge"), "", "41:34",
			[]string{"scale it to 0", "skip the old gateways", "change spec.gateway.metadata", "scale it to 1"}},
	} {
		t.Run(test.trace, func(t *testing.T) {
			t.Parallel()
			decisions := follow(t, test.trace, test.p, test.started, bucket, key, kept)
			ended := func(d decision) bool {
				return d.Move.State == procedure.StateDone || test.lastWrite != "" && wrote([]decision{d}, test.lastWrite) == 0
			}
			for i, d := range decisions {
				switch {
				case i == 0 && test.started != nil && test.writes == nil: // before the operator's upgrade
				case d.Move.State != procedure.StateAct && d.Move.State != procedure.StateWait && d.Move.State != procedure.StateDone:
					t.Fatal(d)
				case ended(d) && (d.Now.Format("04:05") < test.ends || slices.ContainsFunc(d.Clusters()[0].Members, func(m *inspect.Member) bool { return !inspect.PodReady(m.Pod) })):
					t.Fatalf("ended early: %s", d)
				case d.Last && !ended(d):
					t.Fatalf("did not end: %s", d)
				}
			}
			for previous, i := -1, 0; i < len(test.writes); i++ {
				at := wrote(decisions, test.writes[i])
				if at <= previous {
					t.Fatalf("%q came at move %d, and the write before it at %d", test.writes[i], at, previous)
				}
				previous = at
			}
		})
	}
}

func TestADroppedFactorChangeIsUndoneWhileItCanBeAndElseRunAgain(t *testing.T) {
	t.Parallel()
	moves := map[string]bool{}
	for state := range replay.States(t, "factor-dropped") {
		move, c := (&migrate.ReplicationFactor{}).Next(state.Snapshot), state.Clusters()[0]
		d, want := decision{move, state}, ""
		switch record := c.Status.FactorMigration; {
		case record != nil && record.ToFactor != c.Factor() && c.Status.StorageRollout == nil:
			want = "go back to factor 2"
		case record != nil && record.ToFactor != c.Factor():
			want = "ask for factor 3 again"
		case c.Status.StorageRollout != nil && c.Annotations["garage.rajsingh.info/purge-cluster-layout"] != "":
			want = "the rollout that cannot end"
		case state.Last:
			want = "finished record"
		case c.Factor() == 3 && !c.Converged() && record != nil && len(move.Writes) > 0:
			t.Fatalf("wrote during the migration: %s", d)
		}
		if moves[want] = true; !strings.Contains(fmt.Sprint(move.Writes), want) {
			t.Fatalf("want %q: %s", want, d)
		}
	}
	if len(moves) != 5 {
		t.Errorf("the trace led only to %v", moves)
	}
}

func TestARefusedFactorIsNeverRequestedAndIsWrittenBack(t *testing.T) {
	t.Parallel()
	first := follow(t, "factor-refused", &migrate.ReplicationFactor{Factor: 5}, nil)[0]
	if first.Move.State != procedure.StateRefused || !strings.Contains(first.String(), "there are 3") {
		t.Errorf("five copies on three nodes: %s", first)
	}
	decisions := follow(t, "factor-refused", &migrate.ReplicationFactor{}, nil)
	back, cleared := wrote(decisions, "go back to factor 3"), wrote(decisions, "finished record")
	if back < 0 || cleared < back || decisions[cleared].Now.Format("04:05") != "45:23" {
		t.Errorf("went back at move %d and cleared the record at %d: %v", back, cleared, decisions)
	}
}

func TestStorageNeverCallsAnUnchangedClaimMigrated(t *testing.T) {
	t.Parallel()
	decisions := follow(t, "storage-zero", &migrate.Storage{}, edited("garage"))
	for _, d := range decisions[1:] {
		if d.Move.State != procedure.StateRefused {
			t.Fatal(d)
		}
	}
	if first, last := decisions[1], decisions[len(decisions)-1]; !strings.Contains(first.String(), "--storage 2") || !strings.Contains(last.String(), "migrate layout-policy") {
		t.Errorf("want the way back, and then the route that works:\n%s\n%s", first, last)
	}
}
