package cmd_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

func TestCommandsThatReachAPodUnderTheirLeastRole(t *testing.T) {
	t.Parallel()
	st := testenv.LoadRunning(t, "healthy")
	saved, id := filepath.Join(t.TempDir(), "backup.tar.gz"), api.ShortID(st.Garage.Nodes[1].ID)
	for _, c := range []struct {
		line string
		code int
		says string
	}{
		{"status --live -o json", 0, `"partitionsAllOk": 256`},
		{"layout --live", 0, id},
		{"doctor", 0, " 0 could not run"},
		{"blocks list", 0, "No block"},
		{"logs", 0, "Launching Admin API server"},
		{"cli -- status", 0, id},
		{"cli -- bucket info absent", 1, "absent"},
		{"snapshot --dry-run", 0, "Dry run"},
		{"backup --plaintext --to " + saved, 0, "4 GarageNodes"},
		{"verify " + saved, 0, "the layout is settled"},
		{"layout --from " + saved, 0, "as Garage reports it"},
		{"report --to " + saved + ".report", 0, "4 logs"},
	} {
		args := strings.Fields(c.line)
		run(t, leastUser(t, st, args), args...).exits(c.code, c.says)
	}
}

// The Pod is Ready and the operator's status is healthy; only Garage knows better.
func TestLiveSeesWhatTheOperatorHasNot(t *testing.T) {
	t.Parallel()
	st := testenv.LoadRunning(t, "manual")
	st.Garage.Nodes[0].StopNoticed()
	run(t, st.Kubeconfig, "status").exits(0, "Healthy")
	run(t, st.Kubeconfig, "status", "--live").exits(1, "Degraded", nodeA+" is disconnected")
	run(t, st.Kubeconfig, "blocks", "list").exits(2, "on the 2 nodes that answered", "No answer from "+nodeA)
	run(t, st.Kubeconfig, "cycle", "node", "garage-storage-b", "--yes").exits(3, nodeA+" is disconnected")

	st.Garage.Nodes[1].Stop()
	st.Garage.Nodes[2].Stop()
	run(t, st.Kubeconfig, "status", "--live").exits(0, "Unknown", "connection refused").lacks("Healthy")
}

func TestAHandlesEndpointIsDialledOnlyWithConsent(t *testing.T) {
	t.Parallel()
	st, garage := testenv.Load(t, "edge"), testenv.StartGarage(t, 1)
	st.Create(`{apiVersion: v1, kind: Secret, metadata: {name: outside}, stringData: {token: ` + garage.Token + `}}
---
{apiVersion: garage.rajsingh.info/v1beta2, kind: GarageCluster, metadata: {name: outside},
spec: {connectTo: {adminApiEndpoint: "` + garage.AdminURL + `", adminTokenSecretRef: {name: outside, key: token}}}}`)
	run(t, st.Kubeconfig, "layout", "outside", "--live").exits(2, "--dial-endpoint sends the Admin token there")
	run(t, st.Kubeconfig, "layout", "outside", "--live", "--dial-endpoint").exits(0, api.ShortID(garage.Nodes[0].ID)).lacks(garage.Token)
}
