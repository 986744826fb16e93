package migrate_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/kubectl-garage/kubectl-garage/internal/replay"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/migrate"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

func TestRPCSecretFollowsItsTrace(t *testing.T) {
	secret := `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "garage-rpc-secret", "namespace": "rpc-literal"},
		"data": {"rpc-secret": "` + base64.StdEncoding.EncodeToString([]byte(strings.Repeat("0123456789abcdef", 4))) + `"}}`
	migration := &migrate.RPCSecret{Namespace: "rpc-literal"}
	var move procedure.Move
	for state := range replay.States(t, "rpc-secret", secret) {
		if move = migration.Next(state.Snapshot); move.State == procedure.StateTry {
			move.Answer(procedure.ErrNotTried)
			move = migration.Next(state.Snapshot)
		}
		c := state.Clusters()[0]
		switch move.State {
		case procedure.StateWait, procedure.StateAct:
		case procedure.StateDone:
			if len(c.Overrides()) > 0 || c.Status.Phase != api.PhaseRunning || c.Status.StorageRollout != nil {
				t.Fatalf("%s: done early", state.Now)
			}
		default:
			t.Fatalf("%s: %s: %s %v", state.Now, move.State, move.Summary, move.Obstacles)
		}
	}
	result, _ := move.Result.(*migrate.RPCMigrated)
	if move.State != procedure.StateDone || result == nil || len(result.Nodes) != 3 || !strings.HasPrefix(result.Nodes[0].After, "5d642b11") {
		t.Fatalf("ended with %s: %s %+v", move.State, move.Summary, result)
	}
}
