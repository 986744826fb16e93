package request

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-garage/kubectl-garage/internal/replay"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// The trace holds each request of the real operator in turn. Whatever the last one left behind, a
// request must wait until its own result is in, and then give that.
func TestOneShotsTrace(t *testing.T) {
	states := slices.Collect(replay.States(t, "one-shots"))
	target := Target{Namespace: states[0].Namespace}
	// Some values in the trace are ones that no command would send.
	raw := func(value string) func(*Send, error) *Send {
		return func(p *Send, _ error) *Send {
			p.value = value
			return p
		}
	}
	at := 0
	for _, want := range []struct {
		send     *Send
		state    procedure.State
		says     string
		refusal  string
		withdraw bool
	}{
		{send: Snapshot(target), state: procedure.StateDone, says: "snapshot"},
		{send: raw("Blocks")(Repair(target, "blocks")), state: procedure.StateDone, says: "was started"},
		{send: raw("blocks")(Repair(target, "blocks")), state: procedure.StateFailed, says: "invalid repair type", withdraw: true},
		{send: raw("start")(Scrub(target, "start")), state: procedure.StateDone, says: "told to start"},
		{send: RevertLayout(target), state: procedure.StateDone, says: "discarded"},
		{send: raw("true")(RetryBlocks(target, nil)), state: procedure.StateDone, says: "no node had such a block"},
		{send: raw("nothex")(RetryBlocks(target, nil)), state: procedure.StateFailed, says: "invalid block hash", withdraw: true},
		{send: raw(strings.Repeat("a", 64))(PurgeBlocks(target, []string{"a"})), state: procedure.StateDone, says: "purged 1 block"},
		{send: raw("nonsense")(Connect(target, nil)), state: procedure.StateFailed, says: "whether that worked is unknown"},
		{send: raw("false")(SkipDeadNodes(target, false), nil), state: procedure.StateFailed, says: "its effect is unknown"},
		{send: Snapshot(target), refusal: "the Pod of garage-storage-2", state: procedure.StateDone, says: "snapshot"},
	} {
		p := want.send
		armed := func(i int) bool { return states[i].Clusters()[0].Annotations[p.request.Key] == p.value }
		for !armed(at + 1) {
			at++
		}
		name, move := p.request.Name+"="+p.value, p.Next(states[at].Snapshot)
		switch {
		case want.refusal == "" && move.State == procedure.StateAct:
			move.Written(0)
		case want.refusal != "" && move.State == procedure.StateRefused && strings.Contains(words(move), want.refusal):
			// Suppose that it was sent just before the Pod died.
			p.sent = &receipt{states[at].Clusters()[0].UID, states[at].Clusters()[0].Status.LastOperation}
		default:
			t.Fatalf("%s starts with %s: %s", name, move.State, words(move))
		}
		for move = procedure.Wait(""); move.State == procedure.StateWait; move = p.Next(states[at].Snapshot) {
			at++
		}
		if move.State != want.state || !strings.Contains(words(move), want.says) {
			t.Errorf("%s ends with %s: %s", name, move.State, words(move))
		}
		if armed(at) != want.withdraw || (len(move.Writes) > 0) != want.withdraw {
			t.Errorf("%s ends with the request armed: %v, and writes %v", name, armed(at), move.Writes)
		}
	}
	if left := annotate.Armed(api.KindCluster, states[at].Clusters()[0].Annotations); len(left) > 0 {
		t.Errorf("still armed: %v", left)
	}
}

// words is all that a move says.
func words(move procedure.Move) string {
	all := []string{move.Summary}
	for _, obstacle := range move.Obstacles {
		all = append(all, obstacle.Message, obstacle.Remedy)
	}
	if move.Plan != nil {
		for _, step := range move.Plan.Steps {
			all = append(all, step.Text)
		}
		all = slices.Concat(all, move.Plan.Notes, move.Plan.Unchecked)
	}
	return strings.Join(all, "\n")
}
