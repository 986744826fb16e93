package admin_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/kubectl-garage/kubectl-garage/internal/admin"
	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
)

func TestAgainstGarage(t *testing.T) {
	garage := testenv.StartGarage(t, 3)
	client := admin.New(garage.AdminURL, garage.Token+"\n", http.DefaultTransport)
	if health, err := client.Health(t.Context()); err != nil || !health.Full() || health.StorageNodesOK != 3 {
		t.Errorf("health: %+v, %v", health, err)
	}
	if status, err := client.Status(t.Context()); err != nil || len(status.Nodes) != 3 || !status.Nodes[0].Up {
		t.Errorf("status: %+v, %v", status, err)
	}
	if history, err := client.History(t.Context()); err != nil || history.CurrentVersion != 1 || !history.Settled() {
		t.Errorf("history: %+v, %v", history, err)
	}
	layout, err := client.Layout(t.Context())
	if err != nil || layout.Staged() || len(layout.Roles) != 3 || layout.Roles[0].Partitions != 256 || layout.Roles[0].Capacity == 0 {
		t.Fatalf("layout: %+v, %v", layout, err)
	}

	garage.Call("UpdateClusterLayout", map[string]any{
		"roles":      []any{map[string]any{"id": layout.Roles[0].ID, "remove": true}},
		"parameters": map[string]any{"zoneRedundancy": map[string]int{"atLeast": 2}},
	}, nil)
	if layout, err = client.Layout(t.Context()); err != nil || !layout.StagedRoles[0].Remove || layout.StagedParameters.ZoneRedundancy.AtLeast != 2 {
		t.Errorf("staged: %+v, %v", layout, err)
	}

	_, err = admin.New(garage.AdminURL, "not-the-token", http.DefaultTransport).Health(t.Context())
	if err == nil || !strings.Contains(err.Error(), "rejected") || strings.Contains(err.Error(), "not-the-token") {
		t.Errorf("a wrong token: %v", err)
	}
}
