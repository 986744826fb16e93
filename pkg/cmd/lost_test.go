package cmd_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-garage/kubectl-garage/internal/admin"
	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
)

const lostNode, heir = "garage-storage-c", "garage-storage-c-new"

// The recording's three nodes are the first of its Garage, and the heir is the fourth.
const lostProcess, heirProcess = 2, 3

var lostScenario = scenario{
	name: "replace node --lost", recording: "manual", running: true, prepare: loseDisk, operator: lostOperator,
	args: []string{"replace", "node", lostNode, "--lost", "--confirm=" + lostNode},
	says: []string{"stage the removal", "apply layout version 2", "launch a block repair", heir + " has taken over"},
	check: func(t *testing.T, st *testenv.State) {
		wantNodes(nodeA, "garage-storage-b", heir)(t, st)
		noMemos(t, st)
		garage, id := adminOf(st), st.Garage.Nodes[heirProcess].ID
		layout, history := must(garage.Layout(t.Context())), must(garage.History(t.Context()))
		if layout.Version != 2 || layout.Staged() || len(layout.Roles) != 3 || !history.Settled() || !slices.ContainsFunc(layout.Roles, func(r admin.Role) bool { return r.ID == id }) {
			t.Errorf("want the heir in one new, settled layout version; got %+v, %+v", layout, history)
		}
		if copying := must(garage.Copying(t.Context())); !copying[id].Repaired {
			t.Errorf("no block repair was launched: %+v", copying)
		}
	},
}

var _ = register(lostScenario)

func adminOf(st *testenv.State) *admin.Client {
	return admin.New(st.Garage.AdminURL, st.Garage.Token, http.DefaultTransport)
}

func setReady(st *testenv.State, node, status string) {
	st.PatchStatus("Pod", node+"-0", `status: {conditions: [{type: Ready, status: "`+status+`"}]}`)
}

func loseDisk(_ *testing.T, st *testenv.State) {
	st.Garage.Nodes[lostProcess].StopNoticed()
	setReady(st, lostNode, "False")
}

// lostOperator consents to the deletion of a node without identity or Pod, and then starts the heir.
func lostOperator(_ *testing.T, st *testenv.State) {
	switch old := st.Get(nodeKind, lostNode); {
	case old == nil:
		if st.Get("Pod", heir+"-0") == nil {
			startPod(st, heir, st.Garage.AddNode().ID)
		}
	case textAt(old, "status.nodeId") == "" && old.GetAnnotations()[annotate.Drain] != "":
		consentToDeletion(st, lostNode)
	}
}

func TestLostNeedsProof(t *testing.T) {
	t.Parallel()
	st := testenv.LoadRunning(t, "manual")
	refuses := func(says string) {
		t.Helper()
		unchanged(t, st, 3, map[string]string{strings.Join(lostScenario.args, " "): says})
	}
	refuses("so it is not lost")

	loseDisk(t, st)
	unchanged(t, st, 3, map[string]string{"replace node " + lostNode + " --lost": "--yes is not enough"})
	setReady(st, lostNode, "True")
	refuses("may be a network fault")
	setReady(st, lostNode, "False")
	setReady(st, "garage-storage-b", "False")
	refuses("garage-storage-b is down too")
	setReady(st, "garage-storage-b", "True")
	st.Garage.Call("UpdateClusterLayout", map[string]any{"roles": []any{map[string]any{"id": st.Garage.Nodes[1].ID, "remove": true}}}, nil)
	refuses("someone has staged")
	st.Patch(nodeKind, lostNode, `spec: {nodeId: "`+st.Garage.Nodes[lostProcess].ID+`"}`)
	refuses("spec.nodeId pins")
}

// The node returns after its removal has been staged, and before anything is deleted.
func TestLostNodeComesBack(t *testing.T) {
	t.Parallel()
	st, args := lostScenario.load(t)
	run(t, proxy(t, st, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodDelete {
			fail(w, http.StatusUnauthorized, "killed")
		} else {
			server.ServeHTTP(w, r)
		}
	}), args...).exits(1, "stage the removal", "request the drain")

	// Garage takes a minute to take a restarted node back, so its answer is edited instead.
	run(t, proxy(t, st, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.URL.Path != "/v2/GetClusterStatus" {
			server.ServeHTTP(w, r)
			return
		}
		status := httptest.NewRecorder()
		server.ServeHTTP(status, r)
		_, _ = io.WriteString(w, strings.ReplaceAll(status.Body.String(), `"isUp": false`, `"isUp": true`))
	}), args...).exits(1, "not lost after all", heir+" has been created")
	noMemos(t, st)
	if must(adminOf(st).Layout(t.Context())).Staged() || st.Get(nodeKind, lostNode).GetAnnotations()[annotate.Drain] != "" {
		t.Error("the first steps were not taken back")
	}

	// This time the heir already exists.
	st.Garage.Detour(st.Garage.AdminURL)
	lostScenario.play(t, st, start(t, st.Kubeconfig, "", args...)).exits(0)
	lostScenario.check(t, st)
}
