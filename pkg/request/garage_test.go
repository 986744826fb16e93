package request

import (
	"crypto/rand"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-garage/kubectl-garage/internal/admin"
	"github.com/kubectl-garage/kubectl-garage/internal/replay"
	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// decide shows a procedure a healthy cluster whose Garage is a real one.
func decide(t *testing.T, g *testenv.Garage, p *Send) procedure.Move {
	t.Helper()
	for state := range replay.States(t, "one-shots") {
		c, client, live := state.Clusters()[0], admin.New(g.AdminURL, g.Token, http.DefaultTransport), &inspect.Live{}
		var status admin.Status
		g.Call("GetClusterStatus", nil, &status)
		g.Call("GetClusterLayout", nil, &live.Layout)
		g.Call("GetClusterLayoutHistory", nil, &live.History)
		live.Nodes, state.Live[api.RefTo(c)] = status.Nodes, live
		if p.probe != nil {
			if err := p.probe(t.Context(), c, client); err != nil {
				t.Fatal(err)
			}
		}
		c.Members = nil // they are not this Garage's nodes
		return p.Next(state.Snapshot)
	}
	panic("the trace is empty")
}

func expect(t *testing.T, move procedure.Move, state procedure.State, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if move.State != state || !strings.Contains(words(move), fragment) {
			t.Errorf("want %s with %q, got %s: %s", state, fragment, move.State, words(move))
		}
	}
}

func TestPurgeShowsWhatItWouldDestroy(t *testing.T) {
	t.Parallel()
	g := testenv.StartGarage(t, 1)
	put, content := g.NewBucket("photos"), strings.Repeat(rand.Text(), 400)
	put("cat.jpg", content)
	put("tiny.txt", "stored inline")
	hash := g.Blocks()[0]
	purge := func(hashes ...string) *Send {
		p, err := PurgeBlocks(Target{}, hashes)
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	shown := purge(hash)
	move := decide(t, g, shown)
	expect(t, move, procedure.StateAct, "/cat.jpg", "may well be intact")
	if move.Plan.Confirm == nil || strings.Contains(words(move), "tiny.txt") {
		t.Errorf("want a typed confirmation, for that one object: %s", words(move))
	}
	// The runner decides again once the name has been typed.
	expect(t, decide(t, g, shown), procedure.StateAct, "/cat.jpg")
	expect(t, decide(t, g, purge(hash, strings.Repeat("0", 64))), procedure.StateRefused, "no node knows the block 0000")

	put("same-content.jpg", content)
	expect(t, decide(t, g, shown), procedure.StateRefused, "changed since it was shown")
	expect(t, decide(t, g, purge(hash)), procedure.StateAct, "/cat.jpg", "/same-content.jpg")

	g.Call("PurgeBlocks?node=*", []string{hash}, nil)
	expect(t, decide(t, g, purge(hash)), procedure.StateDone, "nothing to do")
}

func TestLayoutRequestsGoByWhatGarageSays(t *testing.T) {
	t.Parallel()
	g := testenv.StartGarage(t, 3)
	expect(t, decide(t, g, RevertLayout(Target{})), procedure.StateDone, "nothing to do")
	expect(t, decide(t, g, SkipDeadNodes(Target{}, true)), procedure.StateDone, "waits for no node that is down")

	dead := g.Nodes[2]
	dead.Stop()
	g.Call("UpdateClusterLayout", map[string]any{"roles": []any{map[string]any{"id": dead.ID, "zone": "elsewhere", "capacity": 2e9, "tags": []string{}}}}, nil)
	expect(t, decide(t, g, RevertLayout(Target{})), procedure.StateAct, "Staged: "+api.ShortID(dead.ID), "zone elsewhere")

	g.Call("ApplyClusterLayout", map[string]any{"version": 2}, nil)
	skip := SkipDeadNodes(Target{}, false)
	move := decide(t, g, skip)
	for deadline := time.Now().Add(time.Minute); move.State != procedure.StateAct && time.Now().Before(deadline); move = decide(t, g, skip) {
		time.Sleep(200 * time.Millisecond)
	}
	expect(t, move, procedure.StateAct, "for "+api.ShortID(dead.ID))
	expect(t, decide(t, g, Snapshot(Target{})), procedure.StateRefused, api.ShortID(dead.ID)+" is down")

	move.Written(0)
	expect(t, decide(t, g, skip), procedure.StateWait, "waiting for Garage to show")
	g.Call("ClusterLayoutSkipDeadNodes", map[string]any{"version": 2, "allowMissingData": false}, nil)
	expect(t, decide(t, g, skip), procedure.StateDone, "layout v2")
}
