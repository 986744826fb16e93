package node_test

import (
	"testing"

	"github.com/kubectl-garage/kubectl-garage/internal/replay"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/node"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

func TestDrainFollowsItsTrace(t *testing.T) {
	t.Parallel()
	const name = "garage-storage-d"
	drain, seen := &node.Drain{Name: name, Delete: true}, map[string]bool{}
	var move procedure.Move
	for state := range replay.States(t, "drain") {
		drain.Namespace = state.Namespace
		move = drain.Next(state.Snapshot)
		c := state.Clusters()[0]
		m, record := c.Member(name), c.Status.StorageDrain
		switch move.State {
		case procedure.StateWait:
			seen["countdown"] = seen["countdown"] || move.Until.After(state.Now)
		case procedure.StateAct:
			verb := move.Writes[0].Verb
			if seen[verb] = true; verb == "delete" && (record == nil || record.CompletedAt.IsZero() || !m.Condition(api.DrainPrepared).True()) {
				t.Fatalf("%s: deleted before the proof", state.Now)
			}
		case procedure.StateDone:
			if m != nil || record != nil {
				t.Fatalf("%s: done early", state.Now)
			}
		default:
			t.Fatalf("%s: %s: %s %v", state.Now, move.State, move.Summary, move.Obstacles)
		}
	}
	if move.State != procedure.StateDone || !seen["patch"] || !seen["countdown"] || !seen["delete"] {
		t.Errorf("ended with %s: %s, having seen %v", move.State, move.Summary, seen)
	}
}
