package cmd_test

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
)

// These requests are judged by what Garage shows, so the test's operator passes them on to a real one.
var _ = register(scenario{
	name: "layout revert", recording: "manual", running: true, args: []string{"layout", "revert", "--confirm=garage"}, says: []string{"Staged: remove", "were discarded"},
	prepare: func(_ *testing.T, st *testenv.State) {
		st.Garage.Call("UpdateClusterLayout", map[string]any{"roles": []any{map[string]any{"id": st.Garage.Nodes[1].ID, "remove": true}}}, nil)
	},
	operator: serves(annotate.RevertLayout, func(st *testenv.State, _ string) {
		st.Garage.Call("RevertClusterLayout", struct{}{}, nil)
		recordOperation(st, "RevertLayout", "")
	}),
	check: func(t *testing.T, st *testenv.State) {
		if nothingArmed(t, st); must(adminOf(st).Layout(t.Context())).Staged() {
			t.Error("the change is still staged")
		}
	},
}, scenario{
	name: "layout skip-dead-nodes", recording: "manual", running: true, args: []string{"layout", "skip-dead-nodes", "--yes"}, says: []string{"for garage-storage-c", "layout v2"},
	prepare: func(_ *testing.T, st *testenv.State) {
		dead := st.Garage.Nodes[2]
		dead.StopNoticed()
		st.Garage.Call("UpdateClusterLayout", map[string]any{"roles": []any{map[string]any{"id": dead.ID, "zone": "elsewhere", "capacity": 2e9, "tags": []string{}}}}, nil)
		st.Garage.Call("ApplyClusterLayout", map[string]any{"version": 2}, nil)
	},
	operator: serves(annotate.SkipDeadNodes, func(st *testenv.State, _ string) {
		st.Garage.Call("ClusterLayoutSkipDeadNodes", map[string]any{"version": 2, "allowMissingData": clusterRequest(st, annotate.AllowMissingData) != ""}, nil)
	}),
	check: func(t *testing.T, st *testenv.State) {
		history := must(adminOf(st).History(t.Context()))
		if nothingArmed(t, st); !history.Settled() && history.Trackers[st.Garage.Nodes[2].ID].Ack != 2 {
			t.Errorf("the layout still waits: %+v", history)
		}
	},
}, scenario{
	name: "connect", recording: "manual", running: true, args: []string{"connect", "--yes"}, says: []string{"is connected to every node named"},
	moreArgs: func(_ *testing.T, st *testenv.State) []string { return []string{st.Garage.AddStranger().Peer()} },
	operator: serves(annotate.ConnectNodes, func(st *testenv.State, peer string) { st.Garage.Call("ConnectClusterNodes", []string{peer}, nil) }),
	check: func(t *testing.T, st *testenv.State) {
		if nothingArmed(t, st); len(must(adminOf(st).Status(t.Context())).Nodes) != 4 {
			t.Error("the new node is not known")
		}
	},
}, scenario{
	name: "blocks purge", recording: "manual", running: true, args: []string{"blocks", "purge", "--confirm=garage"}, says: []string{"/cat.jpg"},
	moreArgs: func(_ *testing.T, st *testenv.State) []string {
		st.Garage.NewBucket("photos")("cat.jpg", strings.Repeat(rand.Text(), 400))
		return st.Garage.Blocks()
	},
	operator: serves(annotate.PurgeBlocks, func(st *testenv.State, hash string) {
		st.Garage.Call("PurgeBlocks?node=*", []string{hash}, nil)
		recordOperation(st, "PurgeBlocks", "")
	}),
	check: func(t *testing.T, st *testenv.State) {
		nothingArmed(t, st)
		run(t, st.Kubeconfig, "blocks", "purge", st.Garage.Blocks()[0], "--dry-run").exits(0, "no object uses these blocks")
	},
})
