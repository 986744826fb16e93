package node_test

import (
	"strings"
	"testing"

	"github.com/kubectl-garage/kubectl-garage/internal/replay"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/node"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

func TestCycleFollowsItsTraces(t *testing.T) {
	for trace, source := range map[string]string{"cycle-manual": "garage-storage-a", "cycle-auto": "garage-storage-1"} {
		t.Run(trace, func(t *testing.T) {
			t.Parallel()
			cycle, countdown := &node.Cycle{Name: source}, false
			var move procedure.Move
			for state := range replay.States(t, trace) {
				cycle.Namespace = state.Namespace
				move = cycle.Next(state.Snapshot)
				c := state.Clusters()[0]
				sibling := c.Member(source + "-cycle")
				switch move.State {
				case procedure.StateWait:
					countdown = countdown || move.Until.After(state.Now)
				case procedure.StateAct:
					if strings.Contains(move.Writes[0].What, "wake") && (!sibling.PodBound() || !c.Current(api.StorageRolloutReady).True()) {
						t.Fatalf("%s: woke the operator before it could go on", state.Now)
					}
				case procedure.StateDone:
					if c.Member(source) != nil || c.Status.StorageDrain != nil || sibling.Node.Status.Phase != api.PhaseReady {
						t.Fatalf("%s: done early", state.Now)
					}
				default:
					t.Fatalf("%s: %s: %s %v", state.Now, move.State, move.Summary, move.Obstacles)
				}
			}
			result, _ := move.Result.(*node.Replaced)
			if result == nil || len(result.Old.ID) != 64 || len(result.New.ID) != 64 || result.Old.ID == result.New.ID || !countdown {
				t.Fatalf("ended with %s: %s %+v; countdown seen: %t", move.State, move.Summary, result, countdown)
			}
			if (result.GitEdit != "") != (trace == "cycle-manual") {
				t.Errorf("only a hand-written node needs an edit in Git; got %q", result.GitEdit)
			}
		})
	}
}
