package node_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubectl-garage/kubectl-garage/internal/admin"
	"github.com/kubectl-garage/kubectl-garage/internal/replay"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/node"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

func TestAbandonSparesARoleThatStatusForgot(t *testing.T) {
	t.Parallel()
	for state := range replay.States(t, "drain") {
		c := state.Clusters()[0]
		m := c.Member("garage-storage-a")
		id := m.ID()
		m.Node.Status = api.NodeStatus{}
		for up, says := range map[bool]string{true: "holds the role", false: "belongs to no known node"} {
			state.Live[api.RefTo(c)] = &inspect.Live{Nodes: []admin.Node{{ID: id, Up: up, Hostname: m.PodName()}}, Layout: &admin.Layout{Roles: []admin.Role{{ID: id}}}}
			move := (&node.Abandon{Namespace: c.Namespace, Name: m.Name}).Next(state.Snapshot)
			if move.State != procedure.StateRefused || !strings.Contains(fmt.Sprint(move.Obstacles), says) {
				t.Errorf("want a refusal with %q, got %s: %v", says, move.State, move.Obstacles)
			}
		}
		return
	}
	t.Fatal("the trace is empty")
}
