package cmd_test

import (
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/whatif"
)

func TestWhatIf(t *testing.T) {
	for _, c := range []struct {
		recording, args string
		code            int
		says            string
	}{
		{"healthy", "--down node=garage-storage-0", 0, "Safe: reads and writes carry on"},
		{"healthy", "--down node=garage-storage-0,node=garage-storage-1", 1, "Not safe: reads and writes fail"},
		{"healthy", "--down host=worker-a", 1, "reads and writes fail"},
		{"healthy", "--down host=worker-c", 0, "no gateway stays up"},
		{"healthy", "--down zone=lab", 1, "reads and writes fail"},
		{"healthy", "--add lab:10Gi --down node=garage-storage-0 --down node=garage-storage-1", 1, "may fail"},
		{"healthy", "--down host=worker-c", 0, "creating or listing buckets"},
		{"edge", "--down node=garage-storage-0", 0, "edge-gateway-0"},
		{"edge", "handle --down host=worker-a", 1, "storage/garage"},
		{"pod-down", "--down node=garage-storage-0", 1, "already down"},
		{"pod-down", "--down node=garage-storage-2", 0, "Safe"},
		{"pod-down", "--remove garage-storage-2 --add lab:10GiB --down node=garage-storage-0", 2, "reads and writes carry on, but whether the data fits"},
		{"quorum-lost", "--remove garage-storage-1,garage-storage-2 --add lab:10Gi,lab:10Gi", 2, "may be lost"},
		{"cycle-draining", "--down host=worker-c", 2, "can stall it for good"},
		{"drain-prepared", "--down node=garage-storage-d", 0, "Safe"},
		{"pvc-pending", "--down zone=rack-a", 0, "Safe"},
		{"drain-prepared", "--remove garage-storage-a", 1, "needs 3 storage nodes, and the layout has 2"},
		{"manual", "--add rack-a:1Ti", 0, "adds no usable capacity"},
		{"manual", "--add rack-a:5Gi --add rack-b:5Gi --add rack-c:5Gi", 0, "10 GiB → 15 GiB"},
		{"manual", "--remove garage-storage-a --add rack-b:10Gi", 2, "in 2 zones instead of 3"},

		{"healthy", "", 2, "say what happens"},
		{"healthy", "--down worker-a", 2, "is not node=NAME"},
		{"healthy", "--down node=garage-storage-9", 2, "there are: garage-gateway-0"},
		{"healthy", "--remove nobody", 2, `no node "nobody"`},
		{"healthy", "--down host=worker-z", 2, "whether there is such a host is not known"},
		{"healthy", "--add lab", 2, "is not ZONE:CAPACITY"},
		{"healthy", "--add lab:10", 2, "from 1Ki"},
		{"healthy", "-A --add lab:1Gi", 2, "do not go with -A"},
	} {
		t.Run(c.recording+" "+c.args, func(t *testing.T) {
			t.Parallel()
			run(t, "", append([]string{"what-if", "--from", testenv.Recording(t, c.recording)}, strings.Fields(c.args)...)...).exits(c.code, c.says)
		})
	}
}

func TestWhatIfOnAServer(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "manual")
	ask := func(kubeconfig string, args ...string) result {
		return run(t, kubeconfig, append([]string{"what-if", "--live=false"}, args...)...)
	}
	id := textAt(st.Get("GarageNode", "garage-storage-b"), "status.nodeId")
	var answer whatif.Result
	ask(st.Kubeconfig, "--down", "node="+id[:8], "--add", "rack-d:10Gi", "-o", "json").exits(0).decode(&answer)
	if store := answer.Stores[0]; !store.Safe() || store.UsableBefore != 10<<30 || store.UsableAfter>>30 != 13 || store.Nodes[1].Fate != whatif.GoesDown {
		t.Errorf("got %+v", store)
	}
	ask(st.Kubeconfig, "--down", "host=nowhere").exits(2, `there is no host "nowhere"`)

	// Whatever could hide a node that is down keeps the answer from being "safe", but not from being "no".
	blind := st.User([]rbacv1.PolicyRule{garageRule("list")})
	ask(blind, "--down", "zone=rack-a").exits(2, "Unknown: whether garage-storage-b is up now is not known")
	ask(blind, "--down", "zone=rack-a,zone=rack-b").exits(1)
	st.PatchStatus("GarageCluster", "garage", `status: {health: {storageNodesOk: 2}}`)
	ask(st.Kubeconfig, "--down", "zone=rack-a").exits(2, "reached only 2 of 3")
	st.PatchStatus("GarageCluster", "garage", `status: {health: {storageNodesOk: 3}, layoutHistory: {versions: [{version: 1, status: Draining}]}}`)
	ask(st.Kubeconfig, "--down", "zone=rack-a").exits(2, "still moving data")
	st.PatchStatus("GarageCluster", "garage", `status: {health: {storageNodes: 4, storageNodesOk: 4}, layoutHistory: null}`)
	ask(st.Kubeconfig, "--down", "zone=rack-a").exits(2, "do not describe the whole store")
}

func TestWhatIfTheDataDoesNotFit(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "manual")
	for _, node := range []string{"a", "b", "c"} {
		st.PatchStatus("GarageNode", "garage-storage-"+node, `status: {dataPartition: {available: 4Gi, total: 10Gi}}`)
	}
	run(t, st.Kubeconfig, "what-if", "--live=false", "--remove", "garage-storage-a", "--add", "rack-a:5Gi").exits(1, "the data would not fit on new-1")
	run(t, st.Kubeconfig, "what-if", "--live=false", "--remove", "garage-storage-a", "--add", "rack-a:7Gi").exits(0, "10 GiB → 7.0 GiB")

	for _, node := range []string{"a", "b", "c"} {
		st.PatchStatus("GarageNode", "garage-storage-"+node, `status: {dataPartition: null}`)
	}
	run(t, st.Kubeconfig, "what-if", "--live=false", "--remove", "garage-storage-a", "--add", "rack-a:7Gi").exits(2, "Unknown: reads and writes carry on, but whether the data fits")
}
