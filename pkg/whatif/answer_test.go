package whatif_test

import (
	"cmp"
	"encoding/json"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/quorum"
	"github.com/kubectl-garage/kubectl-garage/pkg/whatif"
)

// ask puts an outage to the healthy recording and whatever else is saved, once a field has been hidden.
func ask(t *testing.T, saved *inspect.Saved, hidden, down string) *whatif.Result {
	t.Helper()
	raw, err := yaml.YAMLToJSON(testenv.ReadFile(t, testenv.Recording(t, "healthy")))
	if err := cmp.Or(err, saved.Add([]byte(strings.ReplaceAll(string(raw), `"`+hidden+`":`, `"hidden":`)))); err != nil {
		t.Fatal(err)
	}
	s, readErr := inspect.Read(t.Context(), saved, inspect.ListAll("", append(inspect.Workloads(), inspect.Hosts.Collection)...)...)
	scenario, err := whatif.Parse([]string{down}, nil, nil)
	if err := cmp.Or(readErr, err); err != nil {
		t.Fatal(err)
	}
	result, err := whatif.Ask(s, s.Clusters(), scenario)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestPodsOfUnknownIdentityAreNotSafeToStop(t *testing.T) {
	live := &inspect.Live{}
	if err := json.Unmarshal([]byte(`{"health": {}, "history": {"currentVersion": 1},
		"nodes": [{"id": "a", "isUp": true}, {"id": "b", "isUp": true}, {"id": "c", "isUp": true}],
		"layout": {"roles": [{"id": "a", "zone": "lab", "capacity": 1000000, "storedPartitions": 256},
			{"id": "b", "zone": "lab", "capacity": 1000000, "storedPartitions": 256},
			{"id": "c", "zone": "lab", "capacity": 1000000, "storedPartitions": 256}]}}`), live); err != nil {
		t.Fatal(err)
	}
	saved := &inspect.Saved{Live: map[api.Ref]*inspect.Live{{Namespace: "storage", Name: "garage"}: live}}
	if got := ask(t, saved, "nodeId", "host=worker-a"); got.Answer != quorum.Unknown || !strings.Contains(got.Stores[0].Summary, "identity of garage-storage-0") {
		t.Errorf("got %+v", got)
	}
}

func TestAZoneMayBeThatOfAnUnseenSite(t *testing.T) {
	saved := &inspect.Saved{}
	for _, object := range []string{
		`{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "spare", "labels": {"topology.kubernetes.io/zone": "oslo"}}}`,
		`{"apiVersion": "` + inspect.Clusters.APIVersion() + `", "kind": "GarageCluster", "metadata": {"namespace": "paris", "name": "site"},
			"spec": {"storage": {}, "remoteClusters": [{"name": "oslo", "zone": "oslo"}]}}`,
	} {
		if err := saved.Add([]byte(object)); err != nil {
			t.Fatal(err)
		}
	}
	if got := ask(t, saved, "", "zone=oslo"); got.Answer != quorum.Unknown || len(got.Stores) != 1 || got.Stores[0].Cluster != "paris/site" {
		t.Errorf("got %+v", got)
	}
}
