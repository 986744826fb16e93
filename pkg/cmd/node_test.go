package cmd_test

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

const (
	nodeA, nodeD = "garage-storage-a", "garage-storage-d"
	nodeKind     = "GarageNode"
)

var newID = strings.Repeat("d4", 32)

func createNode(st *testenv.State, name, spec string) {
	st.Create(`{apiVersion: garage.rajsingh.info/v1beta1, kind: GarageNode, metadata: {name: ` + name + `}, spec: {clusterRef: {name: garage}, ` + spec + `}}`)
}

// withFourthNode adds a node beside garage-storage-a, so that either can go.
func withFourthNode(_ *testing.T, st *testenv.State) {
	createNode(st, nodeD, `zone: rack-a, capacity: 10Gi, storage: {data: {size: 10Gi}}`)
	startPod(st, nodeD, newID)
}

// nodeOperator starts new nodes, prepares drained ones, and closes the drain of one that has gone.
func nodeOperator(_ *testing.T, st *testenv.State) {
	actor := textAt(st.Get("GarageCluster", "garage"), "status.storageDrain.actor.name")
	if actor != "" && st.Get(nodeKind, actor) == nil {
		settle(st)
	}
	for _, node := range st.List(nodeKind) {
		switch name := node.GetName(); {
		case node.GetDeletionTimestamp() != nil:
			st.Delete(nodeKind, name)
			st.Delete("Pod", name+"-0")
		case textAt(&node, "status.nodeId") == "":
			startPod(st, name, newID)
		case node.GetAnnotations()[annotate.Drain] != "" && actor == "":
			st.PatchStatus("GarageCluster", "garage", `status: {storageDrain: {actor: {apiVersion: garage.rajsingh.info/v1beta1, kind: GarageNode, namespace: `+st.Name+`, name: `+name+`, uid: `+string(node.GetUID())+
				`}, transactionId: t, errorCount: 0, queueLength: 0, layoutVersion: 3, requiresEmptyQueue: false, targetHash: h, roleRemovalNodeIds: ["`+textAt(&node, "status.nodeId")+`"], removedStorageNodeIds: [], startedAt: "2027-01-01T00:00:00Z", completedAt: "2027-01-01T00:12:00Z"}}`)
			st.PatchStatus(nodeKind, name, `status: {conditions: [`+condition(api.DrainPrepared, "True", api.ReasonPreparedForDeletion, "")+`]}`)
		}
	}
}

// scaleOperator creates or removes the fourth generated node.
func scaleOperator(t *testing.T, st *testenv.State) {
	const fourth = "garage-storage-3"
	cluster := st.Get("GarageCluster", "garage")
	switch wanted, exists := strings.Contains(jsonOf(cluster.Object["spec"]), `"replicas":4`), st.Get(nodeKind, fourth) != nil; {
	case wanted && !exists:
		st.Create(`{apiVersion: garage.rajsingh.info/v1beta1, kind: GarageNode, metadata: {name: ` + fourth + `, ownerReferences: [{apiVersion: garage.rajsingh.info/v1beta2,
kind: GarageCluster, name: garage, controller: true, uid: ` + string(cluster.GetUID()) + `}]}, spec: {clusterRef: {name: garage}, zone: lab, capacity: 10Gi, storage: {data: {size: 10Gi}}}}`)
		startPod(st, fourth, newID)
		settle(st)
	case !wanted && exists:
		st.Delete(nodeKind, fourth)
		st.Delete("Pod", fourth+"-0")
		settle(st)
	}
}

func abandonOperator(_ *testing.T, st *testenv.State) { consentToDeletion(st, "garage-storage-e") }

// consentToDeletion does so only once the StatefulSet and the Pod are gone, and only for one generation.
func consentToDeletion(st *testenv.State, name string) {
	node := st.Get(nodeKind, name)
	if node == nil || node.GetAnnotations()[annotate.Drain] == "" || st.Get("StatefulSet", name) != nil || st.Get("Pod", name+"-0") != nil {
		return
	}
	current := strings.Contains(jsonOf(node.Object["status"]), `"observedGeneration":`+jsonOf(node.GetGeneration())+`,"reason":"`+api.ReasonPreparedNotInLayout)
	switch deleting := node.GetDeletionTimestamp() != nil; {
	case deleting && current:
		st.Delete(nodeKind, name)
	case !deleting && !current:
		st.PatchStatus(nodeKind, name, `status: {conditions: [`+strings.Replace(condition(api.DrainPrepared, "True", api.ReasonPreparedNotInLayout, ""), "99", jsonOf(node.GetGeneration()), 1)+`]}`)
	}
}

const stuckGateway = "gateway"

// withStuckGateway adds a gateway whose Pod never starts, and the token that the operator has minted.
func withStuckGateway(_ *testing.T, st *testenv.State) {
	createNode(st, stuckGateway, `zone: rack-a, gateway: true, storage: {}`)
	st.Patch(nodeKind, stuckGateway, `metadata: {finalizers: [garagenode.garage.rajsingh.info/finalizer]}`)
	for name, cluster := range map[string]string{"own-token": "garage", "other-token": "other"} {
		st.Create(`{apiVersion: v1, kind: Secret, metadata: {name: ` + name + `, labels: {` + api.LabelOperatorToken + `: "true", ` + api.LabelCluster + `: ` + cluster + `}}}`)
	}
}

// gatewayOperator, like the real one, releases that gateway only once its own token is gone.
func gatewayOperator(_ *testing.T, st *testenv.State) {
	switch node := st.Get(nodeKind, stuckGateway); {
	case node == nil || node.GetDeletionTimestamp() == nil:
	case st.Get("Secret", "own-token") == nil:
		st.Delete(nodeKind, stuckGateway)
	case node.Object["status"] == nil:
		st.PatchStatus(nodeKind, stuckGateway, `status: {conditions: [`+condition(api.Ready, "False", api.ReasonReconcileFailed, api.MsgTokenUnproven)+`]}`)
	}
}

// suspendOperator keeps each node's condition in line with the specs.
func suspendOperator(_ *testing.T, st *testenv.State) {
	paused := func(spec any) bool { return strings.Contains(jsonOf(spec), `"suspended":true`) }
	cluster := st.Get("GarageCluster", "garage")
	if !paused(cluster.Object["spec"]) && !strings.Contains(jsonOf(cluster.Object["status"]), `"observedGeneration":99`) {
		settle(st)
	}
	for _, node := range st.List(nodeKind) {
		switch want, has := paused(cluster.Object["spec"]) || paused(node.Object["spec"]), strings.Contains(jsonOf(node.Object["status"]), api.Suspended); {
		case want && !has:
			st.PatchStatus(nodeKind, node.GetName(), `status: {conditions: [`+condition(api.Suspended, "True", "MaintenanceSuspended", "")+`]}`)
		case has && !want:
			st.PatchStatus(nodeKind, node.GetName(), `status: {conditions: [`+condition(api.Ready, "True", "NodeReady", "")+`]}`)
		}
	}
}

func wantNodes(names ...string) func(*testing.T, *testenv.State) {
	return func(t *testing.T, st *testenv.State) {
		var got []string
		for _, node := range st.List(nodeKind) {
			if got = append(got, node.GetName()); strings.Contains(jsonOf(node.GetAnnotations()), api.PluginPrefix) {
				t.Errorf("an annotation of ours is left on %s", node.GetName())
			}
		}
		if strings.Join(got, " ") != strings.Join(names, " ") {
			t.Errorf("want the nodes %v, got %v", names, got)
		}
	}
}

var (
	drainScenario = scenario{
		name: "drain node", recording: "manual", prepare: withFourthNode, operator: nodeOperator,
		args: []string{"drain", "node", nodeA, "--delete", "--yes", "--without-live-checks"},
		says: []string{"request the drain", nodeA + " is deleted", "delete pvc data-garage-storage-a-0"}, check: wantNodes("garage-storage-b", "garage-storage-c", nodeD),
	}
	scaleUpScenario = scenario{
		name: "scale up", recording: "healthy", args: []string{"scale", "--storage=4", "--yes"}, operator: scaleOperator, says: []string{"adds garage-storage-3", "has 4 storage nodes"},
		check: wantNodes("garage-gateway-0", "garage-storage-0", "garage-storage-1", "garage-storage-2", "garage-storage-3"),
	}
)

var _ = register(drainScenario, scaleUpScenario, scenario{
	name: "add node", recording: "manual", args: []string{"add", "node", nodeD, "--zone=rack-d", "--data=10Gi", "--yes"}, operator: nodeOperator,
	says: []string{"grows from 10 GiB to 13 GiB", "holds its role in zone rack-d as d4d4d4d4"}, check: wantNodes(nodeA, "garage-storage-b", "garage-storage-c", nodeD),
}, scenario{
	name: "replace node", recording: "manual", operator: nodeOperator,
	prepare: func(_ *testing.T, st *testenv.State) {
		st.Patch(nodeKind, nodeA, `spec: {network: {rpcPublicAddr: "a.example:3901"}, priorityClassName: high}`)
		st.PatchStatus(nodeKind, nodeA, `status: {observedGeneration: 99}`)
	},
	args: []string{"replace", "node", nodeA, nodeD, "--rpc-public-addr=d.example", "--yes", "--without-live-checks"}, says: []string{nodeD + " has replaced " + nodeA, newID},
	check: func(t *testing.T, st *testenv.State) {
		wantNodes("garage-storage-b", "garage-storage-c", nodeD)(t, st)
		if node := st.Get(nodeKind, nodeD); textAt(node, "spec.network.rpcPublicAddr") != "d.example:3901" || textAt(node, "spec.priorityClassName") != "high" {
			t.Errorf("want a copy with an address of its own, got %s", jsonOf(node.Object["spec"]))
		}
	},
}, scenario{
	name: "abandon node", recording: "pvc-pending", args: []string{"drain", "node", "garage-storage-e", "--abandon", "--yes", "--without-live-checks"},
	prepare: func(_ *testing.T, st *testenv.State) {
		st.PatchStatus("GarageCluster", "garage", `status: {conditions: [`+condition(api.StorageRolloutReady, "False", api.ReasonWaiting, "")+`]}`)
	},
	operator: abandonOperator, says: []string{"ahead of the waiting rollout", "carry the operator's consent"}, check: wantNodes(nodeA, "garage-storage-b", "garage-storage-c"),
}, scenario{
	name: "abandon gateway", recording: "manual", args: []string{"drain", "node", stuckGateway, "--abandon", "--yes", "--without-live-checks"},
	prepare: withStuckGateway, operator: gatewayOperator, says: []string{"secret/own-token: delete", stuckGateway + " is deleted"},
	check: func(t *testing.T, st *testenv.State) {
		if wantNodes(nodeA, "garage-storage-b", "garage-storage-c")(t, st); st.Get("Secret", "other-token") == nil {
			t.Error("another cluster's token was deleted")
		}
	},
}, scenario{
	name: "scale down", recording: "healthy", args: []string{"scale", "--storage=3", "--yes", "--without-live-checks"}, operator: scaleOperator,
	prepare: func(t *testing.T, st *testenv.State) {
		st.Patch("GarageCluster", "garage", `spec: {storage: {replicas: 4}}`)
		scaleOperator(t, st)
	},
	says: []string{"drain and delete garage-storage-3"}, check: wantNodes("garage-gateway-0", "garage-storage-0", "garage-storage-1", "garage-storage-2"),
}, scenario{
	name: "suspend node", recording: "manual", args: []string{"suspend", "node", nodeA, "--reason=new cables", "--yes"}, operator: suspendOperator,
	says:  []string{"every GarageBucket stops reconciling", "resume node " + nodeA},
	check: func(t *testing.T, st *testenv.State) { run(t, st.Kubeconfig, "status").exits(0, "new cables") },
}, scenario{
	name: "resume node", recording: "manual", args: []string{"resume", "node", nodeA, "--yes"}, operator: suspendOperator,
	prepare: func(t *testing.T, st *testenv.State) {
		st.Patch(nodeKind, nodeA, `spec: {maintenance: {suspended: true}}`)
		suspendOperator(t, st)
	},
	check: func(t *testing.T, st *testenv.State) {
		if strings.Contains(jsonOf(st.Get(nodeKind, nodeA).Object["spec"]), "suspended") {
			t.Error("it is still suspended")
		}
	},
}, scenario{
	name: "suspend cluster", recording: "manual", args: []string{"suspend", "cluster", "--reason=move", "--yes"}, operator: suspendOperator, says: []string{"resume cluster"},
	check: func(t *testing.T, st *testenv.State) { run(t, st.Kubeconfig, "status").exits(0, "suspended", "move") },
}, scenario{
	name: "resume cluster", recording: "manual", args: []string{"resume", "cluster", "--yes"}, operator: suspendOperator,
	prepare: func(t *testing.T, st *testenv.State) {
		st.Patch("GarageCluster", "garage", `{metadata: {annotations: {kubectl-garage/suspend-reason: move, `+annotate.TriggerSnapshot+`: "true"}}, spec: {maintenance: {suspended: true}}}`)
		suspendOperator(t, st)
	},
	says: []string{"suspended for: move", "trigger-snapshot=true is armed"},
	check: func(t *testing.T, st *testenv.State) {
		if noMemos(t, st); strings.Contains(jsonOf(st.Get("GarageCluster", "garage").Object["spec"]), "suspended") {
			t.Error("it is still suspended")
		}
	},
})

// unchanged runs command lines that must end with a code and a fragment, and write nothing.
func unchanged(t *testing.T, st *testenv.State, code int, says map[string]string) {
	t.Helper()
	before := versions(st)
	for line, fragment := range says {
		run(t, st.Kubeconfig, append(strings.Fields(line), "--yes", "--without-live-checks")...).exits(code, fragment)
	}
	if versions(st) != before {
		t.Error("something was written")
	}
}

func TestManualNodeRefusals(t *testing.T) {
	t.Parallel()
	st := testenv.LoadAlone(t, "manual")
	for _, class := range []string{"fast-ssd", "bulk-hdd"} {
		st.Create(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: ` + class + `}, provisioner: none}`)
		defer st.Delete("StorageClass", class)
	}
	st.Create(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: local}, provisioner: kubernetes.io/no-provisioner}`)
	defer st.Delete("StorageClass", "local")
	st.Patch(nodeKind, "garage-storage-b", `spec: {network: {rpcPublicAddr: "b.example:3901"}}`)
	st.PatchStatus(nodeKind, "garage-storage-b", `status: {observedGeneration: 99}`)
	st.Create(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-1-old-0}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	add := "add node x --zone=z "
	unchanged(t, st, 3, map[string]string{
		"drain node " + nodeA:                             "replication factor 3 needs 3 storage nodes",
		"drain node " + nodeA + " --abandon":              "may hold data",
		"replace node " + nodeA + " --lost":               "only Garage can prove",
		"replace node garage-storage-b x":                 "--rpc-public-addr HOST:PORT",
		"replace node " + nodeA + " garage-storage-c":     "replication factor 3 needs",
		"scale --storage=4":                               "is Manual",
		"add node " + nodeA + " --zone=other --data=10Gi": "its zone is not the one asked for",
		"add node old --zone=z --data=1Gi --data=1Gi":     "data-1-old-0 is left from an earlier node",
		add + "--data=1Gi":                                "none is the default",
		add + "--data=1Gi,class=bulk-hdd":                 "--metadata 10Gi,class=NAME",
		add + "--data=1Gi,class=local":                    "has no available volume",
		add + "--data=1Gi,class=bulk-hhd":                 `class "bulk-hhd" does not exist`,
		add + "--data=claim=absent --capacity=1Gi":        "absent does not exist",
		add + "--data=claim=data-garage-storage-a-0":      "belongs to " + nodeA,
		add + "--data=1Gi --rpc-public-addr=B.example":    "garage-storage-b already has the RPC address",
		add + "--external=h --capacity=1Gi --node-id=" + textAt(st.Get(nodeKind, nodeA), "status.nodeId"): "belongs to " + nodeA,
	})
	unchanged(t, st, 2, map[string]string{
		"add node x --data=1Gi":                                  "--zone is required",
		"add node X.y --zone=z --data=1Gi":                       "cannot name a node",
		add:                                                      "--data is required",
		add + "--data=500m":                                      "at least 1Ki",
		add + "--data=1Gi,klass=x":                               "none of size",
		add + "--gateway --data=1Gi":                             "holds no data",
		add + "--external=h --capacity=1Gi":                      "needs --node-id",
		add + "--data=1Gi --node-id=" + newID:                    "makes up its own ID",
		add + "--data=1Gi --rpc-public-addr=h:99999":             "is not HOST or HOST:PORT",
		add + "--data=claim=c --metadata=claim=c --capacity=1Gi": "named twice",
		"drain node nope --delete":                               "it has " + nodeA,
		"replace node " + nodeA:                                  "name the new node",
		"replace node nope " + nodeA:                             `no GarageNode "nope"`,
		"replace node " + nodeA + " " + nodeA:                    "a name of its own",
		"scale":                                                  "storage gateway",
		"scale --storage=-1":                                     "from 0 to 50",
	})
	withStuckGateway(t, st)
	unchanged(t, st, 3, map[string]string{"drain node " + stuckGateway + " --delete": "drain node " + stuckGateway + " --abandon"})
	unchanged(t, st, 0, map[string]string{"resume node " + nodeA: "is not suspended", "drain node " + nodeA + " --cancel": "is not being drained"})
}

func TestAutoNodeRefusals(t *testing.T) {
	t.Parallel()
	st, _ := scaleUpScenario.load(t)
	claim := st.Create(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-garage-storage-3-0, labels: {` + api.LabelTier + `: storage, ` + api.LabelCluster + `: garage}}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	unchanged(t, st, 3, map[string]string{
		"scale --storage=2":                    "replication factor 3 needs 3",
		"scale --storage=4":                    "delete pvc data-garage-storage-3-0",
		"drain node garage-storage-1":          "cycle node garage-storage-1",
		"drain node garage-gateway-0 --delete": "scale garage --gateway 0",
		"replace node garage-storage-1 x":      "the cluster owns garage-storage-1",
		"add node x --zone=lab --data=1Gi":     "scale garage --storage 4",
	})
	run(t, st.Kubeconfig, "drain", "node", "garage-storage-1").exits(3, "at replication factor 3 it cannot shrink").lacks("--storage 2")
	unchanged(t, st, 0, map[string]string{"scale --storage=3 --gateway=1": "has 3 storage nodes and 1 gateway node"})

	st.PatchStatus("GarageCluster", "garage", `status: {autoModePvcHandoffs: [{slotName: garage-storage-3, pvcName: data-garage-storage-3-0, previousGarageNodeUid: u, pvcUid: `+string(claim.GetUID())+`}]}`)
	unchanged(t, st, 0, map[string]string{"scale --storage=4 --dry-run": "which adds garage-storage-3"})
	run(t, st.Kubeconfig, "scale", "--storage=3").exits(0).lacks("delete pvc")

	st.Patch("GarageCluster", "garage", `spec: {storage: {replicas: 4}}`)
	unchanged(t, st, 3, map[string]string{"drain node garage-storage-1": "scale garage --storage 3"})
}

func TestDrainWeighsZonesAndData(t *testing.T) {
	t.Parallel()
	st, _ := drainScenario.load(t)
	run(t, st.Kubeconfig, "drain", "node", nodeA, "--yes").exits(3, "--without-live-checks")
	unchanged(t, st, 3, map[string]string{"drain node garage-storage-b": "in 2 zones instead of 3"})

	for name, status := range map[string]string{nodeA: "128", nodeD: "128", "garage-storage-b": "256", "garage-storage-c": "256"} {
		free := map[string]string{"128": "2Gi", "256": "1Gi"}[status]
		st.PatchStatus(nodeKind, name, `status: {partitions: `+status+`, dataPartition: {total: 10Gi, available: `+free+`}}`)
	}
	unchanged(t, st, 3, map[string]string{"drain node " + nodeA: "does not fit on " + nodeD})
}

func TestAReplacementHasToHoldTheData(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "manual")
	for _, name := range []string{nodeA, "garage-storage-b", "garage-storage-c"} {
		st.PatchStatus(nodeKind, name, `status: {dataPartition: {total: 10Gi, available: 4Gi}}`)
	}
	const short = "does not fit on x"
	replace := "replace node " + nodeA + " x "
	unchanged(t, st, 3, map[string]string{
		replace + "--lost --data=5Gi":                 short,
		replace + "--lost --data=5Gi --capacity=10Gi": short,
		replace + "--data=5Gi --capacity=10Gi":        short,
	})
	run(t, st.Kubeconfig, strings.Fields(replace+"--lost --data=7Gi")...).exits(3, "only Garage can prove").lacks(short)

	createNode(st, "x", `zone: rack-a, capacity: 5Gi, storage: {data: {size: 5Gi}}`)
	unchanged(t, st, 3, map[string]string{replace + "--lost": short})
}

func TestExistingClaimsAreNamedWhenLeftBehind(t *testing.T) {
	for _, line := range []string{"drain node " + nodeA + " --delete", "replace node " + nodeA + " x"} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			st, _ := drainScenario.load(t)
			st.Create(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: mine}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}}`)
			st.Patch(nodeKind, nodeA, `spec: {storage: {data: {size: null, storageClassName: null, existingClaim: mine}}}`)
			st.PatchStatus(nodeKind, nodeA, `status: {observedGeneration: 99}`)
			st.PatchStatus(nodeKind, nodeD, `status: {nodeId: "`+strings.Repeat("e5", 32)+`"}`)
			args := append(strings.Fields(line), "--yes", "--without-live-checks")
			drainScenario.play(t, st, start(t, st.Kubeconfig, "", args...)).exits(0, "metadata-garage-storage-a-0 mine -n")
		})
	}
}

func TestDrainStopsWhenPreparedAndCancelsOnlyBefore(t *testing.T) {
	t.Parallel()
	st, _ := drainScenario.load(t)
	drain := []string{"drain", "node", nodeA, "--yes", "--without-live-checks"}
	run(t, st.Kubeconfig, append(drain, "--wait=false")...).exits(0, "Submitted")
	unchanged(t, st, 3, map[string]string{"suspend cluster": "a suspension does not stop it"})
	if run(t, st.Kubeconfig, append(drain, "--cancel")...).exits(0); st.Get(nodeKind, nodeA).GetAnnotations()[annotate.Drain] != "" {
		t.Error("the request is still there")
	}
	drainScenario.play(t, st, start(t, st.Kubeconfig, "", drain...)).exits(0, "the cluster is locked", "drain node "+nodeA+" --delete")
	unchanged(t, st, 3, map[string]string{"drain node " + nodeA + " --cancel": "no way back", "add node x --zone=z --data=1Gi": "locks the cluster"})
}

func TestWhatSomeoneUndoesIsNotRepeated(t *testing.T) {
	for says, undo := range map[string]struct {
		scenario
		kind, name, patch string
	}{
		"withdrawn by someone else":          {drainScenario, nodeKind, nodeA, `metadata: {annotations: null}`},
		"has set spec.storage.replicas to 3": {scaleUpScenario, "GarageCluster", "garage", `spec: {storage: {replicas: 3}}`},
	} {
		t.Run(says, func(t *testing.T) {
			t.Parallel()
			st, args := undo.load(t)
			command := start(t, st.Kubeconfig, "", args...)
			await(t, &command.stderr, "waiting for the operator")
			st.Patch(undo.kind, undo.name, undo.patch)
			(<-command.done).exits(1, says)
		})
	}
}

func TestAddNodePrintsManifests(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "manual")
	st.Patch(nodeKind, nodeA, `spec: {nodeId: "`+newID+`", tags: [`+nodeA+`-0, ssd], storage: {metadata: {size: null, storageClassName: null, existingClaim: metadata-garage-storage-a-0}, data: {type: null}}}`)
	for flags, want := range map[string]string{
		"--zone=z --data=1Gi,path=/a --data=3Gi": `{zone: z, capacity: 4Gi, storage: {dataPaths: [{path: /a, size: 1Gi}, {size: 3Gi}]}}`,
		"--zone=rack-a --gateway":                `{zone: rack-a, gateway: true, storage: {}}`,
		"--zone=z --external=[::1]:4000 --capacity=1Ti --node-id=" + strings.Repeat("AB", 32): `{zone: z, capacity: 1Ti, external: {address: "::1", port: 4000}, nodeId: ` + strings.Repeat("ab", 32) + `}`,
		"--like=" + nodeA + " --data=20Gi": `{zone: rack-a, capacity: 20Gi, gateway: false, tags: [x-0, ssd], storage: {data: {size: 20Gi}, metadata: {size: 1Gi, storageClassName: fast-ssd}}}`,
	} {
		var got, wanted map[string]any
		printed := run(t, st.Kubeconfig, append([]string{"add", "node", "x", "--dry-run", "-o", "yaml", "--without-live-checks"}, strings.Fields(flags)...)...).exits(0).stdout
		manifest := `{apiVersion: garage.rajsingh.info/v1beta1, kind: GarageNode, metadata: {name: x, namespace: ` + st.Name + `}, spec: {clusterRef: {name: garage}, ` + want[1:] + `}`
		if yaml.Unmarshal([]byte(printed), &got) != nil || yaml.Unmarshal([]byte(manifest), &wanted) != nil || jsonOf(got) != jsonOf(wanted) {
			t.Errorf("%s:\nwant %s\ngot  %s", flags, jsonOf(wanted), jsonOf(got))
		}
	}
	run(t, st.Kubeconfig, "add", "node", "x", "--zone=z", "--external=h", "--capacity=1Gi", "--node-id="+strings.Repeat("ab", 32), "--yes").exits(3, "whether Garage reaches abababab")
	if refused := run(t, st.Kubeconfig, "add", "node", "x", "--zone=z", "--data=claim=absent", "--capacity=1Gi", "--dry-run", "-o", "yaml").exits(3, "does not exist"); refused.stdout != "" {
		t.Errorf("a refusal would have gone into the manifest:\n%s", refused.stdout)
	}
	wantNodes(nodeA, "garage-storage-b", "garage-storage-c")(t, st)
}
