package view_test

import (
	"bytes"
	"testing"

	"github.com/kubectl-garage/kubectl-garage/internal/input"
	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/view"
)

// Whatever a file holds, it is refused or shown as plain text.
func FuzzSavedState(f *testing.F) {
	f.Add([]byte(`{"kind": "List", "apiVersion": "v1", "items": [
{"apiVersion": "garage.rajsingh.info/v1beta2", "kind": "GarageCluster", "metadata": {"name": "g", "namespace": "n"}, "spec": {"storage": {"replicas": 1}, "gateway": {"replicas": 2}, "replication": {"factor": 1}}},
{"apiVersion": "garage.rajsingh.info/v1beta1", "kind": "GarageNode", "metadata": {"name": "a", "namespace": "n"}, "spec": {"clusterRef": {"name": "g"}, "capacity": "1Gi"}, "status": {"inLayout": true, "cyclePhase": "Draining"}},
{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a-0", "namespace": "n", "labels": {"app.kubernetes.io/name": "garage", "garage.rajsingh.info/node": "a"}}}]}`))
	f.Add([]byte("---\napiVersion: garage.rajsingh.info/v1beta2\nkind: GarageCluster\nmetadata: {name: e, namespace: m}\nspec:\n  gateway: {replicas: 1}\n  connectTo: {clusterRef: {name: e}}\n"))
	f.Fuzz(func(t *testing.T, file []byte) {
		saved := &inspect.Saved{}
		if text, err := input.Text(bytes.NewReader(file)); err != nil || input.Documents(text, saved.Add) != nil {
			return
		}
		s, err := inspect.Read(t.Context(), saved, inspect.ListAll("", inspect.Workloads()...)...)
		if err != nil {
			return
		}
		var out bytes.Buffer
		for _, c := range s.Clusters() {
			one := []*inspect.Cluster{c}
			for _, result := range []render.Result{view.NewStatus(s, one, false), view.NewNodes(one), view.NewLayout(c), view.NewConditions(s, "", "")} {
				result.Text(&render.Printer{Out: &out, Wide: true})
			}
		}
		if bytes.ContainsAny(out.Bytes(), "\x1b\r\a") {
			t.Errorf("%q", &out)
		}
	})
}
