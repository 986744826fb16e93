package cmd_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

const (
	clusterKind = "GarageCluster"
	claimKind   = "PersistentVolumeClaim"
	edgeName    = "garage-gateway"
)

func holds(st *testenv.State, kind, name, fragment string) bool {
	o := st.Get(kind, name)
	if o != nil {
		o.SetManagedFields(nil)
		annotations := o.GetAnnotations()
		delete(annotations, api.AnnotationLastApplied)
		o.SetAnnotations(annotations)
	}
	return o != nil && strings.Contains(jsonOf(o), fragment)
}

// converge reports a cluster's present spec as done, unless it has already.
func converge(st *testenv.State, name string) {
	if c := st.Get(clusterKind, name); !strings.Contains(jsonOf(c.Object["status"]), fmt.Sprintf(`"observedGeneration":%d,"phase":"Running"`, c.GetGeneration())) {
		st.PatchStatus(clusterKind, name, fmt.Sprintf(`status: {phase: Running, storageRollout: null, observedGeneration: %d, conditions: [%s, %s, %s, %s]}`, c.GetGeneration(),
			condition(api.Ready, "True", "ClusterReady", ""), condition(api.StorageRolloutReady, "True", "Converged", ""),
			condition(api.LegacySTSMigrated, "True", "Completed", ""), condition(api.GatewayLayoutDegraded, "False", "GatewayRolesPresent", "")))
	}
}

func generateNode(st *testenv.State, name, id, spec string) {
	st.Create(`{apiVersion: garage.rajsingh.info/v1beta1, kind: GarageNode, spec: {clusterRef: {name: garage}, zone: lab, ` + spec + `}, metadata: {name: ` + name +
		`, ownerReferences: [{apiVersion: garage.rajsingh.info/v1beta2, kind: GarageCluster, name: garage, controller: true, uid: "` + string(st.Get(clusterKind, "garage").GetUID()) + `"}]}}`)
	startPod(st, name, id)
}

func gatewayReplicas(st *testenv.State) int64 {
	replicas, _, _ := unstructured.NestedInt64(st.Get(clusterKind, "garage").Object, "spec", "gateway", "replicas")
	return replicas
}

func setGatewayRoles(st *testenv.State, gateways int, previous string) {
	st.PatchStatus(clusterKind, "garage", fmt.Sprintf(`status: {layoutHistory: {currentVersion: 3, versions: [{version: 3, status: Current, gatewayNodes: %d}, {version: 2, status: %s}]}}`, gateways, previous))
}

func legacyOperator(_ *testing.T, st *testenv.State) {
	if st.Get("StatefulSet", "garage") == nil || holds(st, "StatefulSet", "garage", `"replicas":0,"revision`) {
		return
	}
	pods := st.List("Pod")
	for _, pod := range pods {
		if pod.GetLabels()[api.LabelCluster] == "" {
			return
		}
	}
	for i := range len(st.List(claimKind)) / 2 {
		id := textAt(st.Get(clusterKind, "garage"), "status.clusterId")[:63] + "abc"[i:i+1]
		if i == 0 {
			id = textAt(st.Get(clusterKind, "garage"), "status.clusterId")
		}
		st.Delete("Pod", fmt.Sprint("garage-", i))
		generateNode(st, fmt.Sprint("garage-storage-", i), id, fmt.Sprintf(`gateway: false, capacity: 1Gi, storage: {data: {existingClaim: data-garage-%d}}`, i))
	}
	st.Delete("StatefulSet", "garage")
	converge(st, "garage")
}

func factorOperator(t *testing.T, st *testenv.State) {
	c := st.Get(clusterKind, "garage")
	request, phase := c.GetAnnotations()[annotate.PurgeClusterLayout], textAt(c, "status.factorMigration.phase")
	consume := func() {
		st.Patch(clusterKind, "garage", jsonOf(map[string]any{"metadata": map[string]any{"annotations": map[string]any{annotate.PurgeClusterLayout: nil, annotate.PurgeClusterLayoutAbort: nil}}}))
	}
	switch {
	case textAt(c, "status.storageRollout.garageNodeName") != "":
	case c.GetAnnotations()[annotate.PurgeClusterLayoutAbort] != "":
		st.PatchStatus(clusterKind, "garage", `status: {factorMigration: {phase: Failed, message: aborted by operator}}`)
		consume()
	case request != "" && phase != "":
		t.Fatal("a request beside an old record is dropped")
	case request != "":
		st.PatchStatus(clusterKind, "garage", `status: {factorMigration: {phase: Purging, toFactor: `+strings.TrimPrefix(request, "factor=")+`}}`)
		consume()
	case phase == "Purging":
		for _, node := range st.List("GarageNode") {
			st.Delete("Pod", node.GetName()+"-0")
			startPod(st, node.GetName(), textAt(&node, "status.nodeId"))
		}
		st.PatchStatus(clusterKind, "garage", `status: {factorMigration: {phase: Completed}, observedGeneration: 0}`)
	case phase == "Completed" || phase == "Failed":
		converge(st, "garage")
	}
}

func endsWithFactor(factor string) func(*testing.T, *testenv.State) {
	return func(t *testing.T, st *testenv.State) {
		if !holds(st, clusterKind, "garage", `"factor":`+factor) || holds(st, clusterKind, "garage", "factorMigration") || holds(st, clusterKind, "garage", "purge-cluster") {
			t.Errorf("want factor %s and nothing left over: %s", factor, jsonOf(st.Get(clusterKind, "garage")))
		}
		noMemos(t, st)
	}
}

func stopEdgePods(st *testenv.State) {
	st.Delete("Pod", edgeName+"-gateway-0")
	st.Delete("Pod", edgeName+"-gateway-1")
}

func edgeOperator(_ *testing.T, st *testenv.State) {
	const set = edgeName + "-gateway"
	stopped := strings.Contains(jsonOf(st.Get(clusterKind, edgeName).Object["spec"]), `"replicas":0`)
	switch running := st.Get("Pod", set+"-0") != nil; {
	case stopped && running:
		stopEdgePods(st)
		setGatewayRoles(st, 0, "Draining")
	case holds(st, clusterKind, "garage", annotate.SkipDeadNodes):
		setGatewayRoles(st, 0, "Historical")
		st.Patch(clusterKind, "garage", `metadata: {annotations: {`+annotate.SkipDeadNodes+`: null}}`)
	case stopped && textAt(st.Get(clusterKind, edgeName), "spec.gateway.metadata.size") != "" && !holds(st, "StatefulSet", set, "2Gi") && st.Get(claimKind, "metadata-"+set+"-0") == nil:
		old := st.Get("StatefulSet", set)
		old.SetResourceVersion("")
		st.Delete("StatefulSet", set)
		st.Create(strings.ReplaceAll(jsonOf(old), `"1Gi"`, `"2Gi"`))
	case !stopped && !running:
		for i := range 2 {
			st.Create(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s-%d, labels: {app.kubernetes.io/name: garage, %s: %s}},
spec: {containers: [{name: garage, image: garage}]}, status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}`, set, i, api.LabelCluster, edgeName))
		}
		setGatewayRoles(st, 2, "Historical")
		converge(st, edgeName)
	}
	for _, claim := range st.List(claimKind) {
		if claim.GetDeletionTimestamp() != nil {
			st.Delete(claimKind, claim.GetName())
		}
	}
}

var _ = register(scenario{
	name: "migrate statefulset", recording: "sts-blocked", args: []string{"migrate", "statefulset", "--confirm=garage", "--without-live-checks"},
	operator: legacyOperator, check: noMemos, says: []string{"LegacySTSMigrated is absent", "2f71e84e"},
}, scenario{
	name: "migrate statefulset at zero", recording: "sts-failed", args: []string{"migrate", "statefulset", "--yes"},
	operator: legacyOperator, check: noMemos, says: []string{"scale it back to 2"},
}, scenario{
	name: "migrate replication-factor", recording: "factor-done", args: []string{"migrate", "replication-factor", "--factor=3", "--confirm=garage", "--without-live-checks"},
	operator: factorOperator, check: endsWithFactor("3"), says: []string{"factor of garage is 3", "KEPT"},
}, scenario{
	name: "migrate replication-factor after a dropped request", recording: "factor-dropped", args: []string{"migrate", "replication-factor", "--confirm=garage"},
	operator: factorOperator, check: endsWithFactor("3"), says: []string{"the rollout that cannot end"},
}, scenario{
	name: "migrate replication-factor --abort", recording: "factor-done", args: []string{"migrate", "replication-factor", "--abort", "--factor=2", "--yes"},
	prepare: func(_ *testing.T, st *testenv.State) {
		st.Patch(clusterKind, "garage", `spec: {replication: {factor: 3}}`)
		st.PatchStatus(clusterKind, "garage", `status: {factorMigration: {phase: ScalingDown, toFactor: 3}}`)
	},
	operator: factorOperator, check: endsWithFactor("2"), says: []string{"back at 2"},
}, scenario{
	name: "migrate layout-policy", recording: "factor-done", args: []string{"migrate", "layout-policy", "--confirm=garage"},
	operator: func(_ *testing.T, st *testenv.State) {
		if textAt(st.Get(clusterKind, "garage"), "spec.layoutPolicy") == api.PolicyManual {
			for _, node := range st.List("GarageNode") {
				if len(node.GetOwnerReferences()) > 0 {
					st.Patch("GarageNode", node.GetName(), `metadata: {ownerReferences: null}`)
				}
			}
			converge(st, "garage")
		}
	},
	says: []string{"3 GarageNodes of garage now belong to you"},
	check: func(t *testing.T, st *testenv.State) {
		if noMemos(t, st); holds(st, "GarageNode", "garage-storage-2", api.LabelAutoSlot) {
			t.Error("a node keeps the label that blocks its cycle")
		}
	},
}, scenario{
	name: "migrate storage", recording: "factor-done", args: []string{"migrate", "storage", "--data-size=20Gi", "--yes"}, alone: true,
	prepare: func(_ *testing.T, st *testenv.State) {
		st.Create(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: standard}, provisioner: test, allowVolumeExpansion: true}`)
	},
	operator: func(_ *testing.T, st *testenv.State) {
		converge(st, "garage")
		for _, claim := range st.List(claimKind) {
			if size := textAt(&claim, "spec.resources.requests.storage"); size != textAt(&claim, "status.capacity.storage") {
				st.PatchStatus(claimKind, claim.GetName(), `status: {capacity: {storage: `+size+`}}`)
			}
		}
	},
	says: []string{"has its new size"},
	check: func(t *testing.T, st *testenv.State) {
		if textAt(st.Get(clusterKind, "garage"), "spec.storage.data.size") != "20Gi" || textAt(st.Get(claimKind, "data-garage-storage-2-0"), "status.capacity.storage") != "20Gi" {
			t.Error("the volumes have not grown")
		}
	},
}, scenario{
	name: "migrate gateway", recording: "two-resource-gateway", args: []string{"migrate", "gateway", "--confirm=" + edgeName, "--without-live-checks"},
	operator: func(_ *testing.T, st *testenv.State) {
		if edge := st.Get(clusterKind, edgeName); edge != nil && edge.GetDeletionTimestamp() != nil {
			setGatewayRoles(st, 0, "Historical")
			stopEdgePods(st)
			st.Delete(clusterKind, edgeName)
		} else if edge == nil && gatewayReplicas(st) == 2 && st.Get("GarageNode", "garage-gateway-0") == nil {
			generateNode(st, "garage-gateway-0", strings.Repeat("a", 64), "gateway: true")
			generateNode(st, "garage-gateway-1", strings.Repeat("b", 64), "gateway: true")
			converge(st, "garage")
		}
	},
	check: noMemos, says: []string{"one cluster with 2 gateways", "bbbbbbbb", "secret/garage-gateway-manifest-"},
}, scenario{
	name: "migrate gateway-metadata", recording: "two-resource-gateway", args: []string{"migrate", "gateway-metadata", "--size=2Gi", "--confirm=" + edgeName, "--without-live-checks"},
	operator: edgeOperator, says: []string{"skip the old gateways", "delete the retired gateway's claim", "run on the new volume"},
	check: func(t *testing.T, st *testenv.State) {
		edge := st.Get(clusterKind, edgeName)
		if spec := jsonOf(edge.Object["spec"]); !strings.Contains(spec, `"replicas":2`) || !strings.Contains(spec, `"autoApply":false`) || holds(st, clusterKind, edgeName, api.PluginPrefix) {
			t.Errorf("the edge was not restored: %s", jsonOf(edge))
		}
	},
})

func TestAnAbortAfterThePurgeKeepsTheNewFactorAndCanBeRunAgain(t *testing.T) {
	t.Parallel()
	st, operator := testenv.Load(t, "factor-done"), scenario{operator: factorOperator}
	st.Patch(clusterKind, "garage", `spec: {replication: {factor: 3}}`)
	st.PatchStatus(clusterKind, "garage", `status: {factorMigration: {phase: Verifying, toFactor: 3, purgeId: p1}}`)
	migrate := func(args ...string) result {
		return operator.play(t, st, start(t, st.Kubeconfig, "", append([]string{"migrate", "replication-factor"}, args...)...))
	}
	migrate("--abort", "--factor=2", "--confirm=garage").exits(1, "deleted layouts do not come back", "the store may be down", "--factor 3")
	migrate("--clear", "--yes").exits(3, "the layout does not have it")
	migrate("--factor=3", "--confirm=garage").exits(0, "remove the finished record", "factor of garage is 3")
	endsWithFactor("3")(t, st)
}

func TestAnAbortSaysWhatItWouldDoInEachPhase(t *testing.T) {
	const begun, again = `{"from": 2, "to": 3}`, `{"to": 3}`
	for name, test := range map[string]struct {
		phase, memo string
		code        int
		says        string
	}{
		"the layout is rebuilt":     {api.FactorConverging, "", 3, "already rebuilt with factor 3"},
		"the operator has finished": {api.FactorCompleted, begun, 3, "already rebuilt with factor 3"},
		"nothing is deleted":        {api.FactorScalingDown, begun, 0, "go back to factor 2"},
		"a second run":              {api.FactorScalingDown, again, 0, "deleted layouts do not come back"},
		"the old factor is unknown": {api.FactorScalingDown, "", 2, "--abort --factor N"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			st := testenv.Load(t, "factor-done")
			st.Patch(clusterKind, "garage", `spec: {replication: {factor: 3}}`)
			if test.memo != "" {
				st.Patch(clusterKind, "garage", `metadata: {annotations: {`+api.PluginPrefix+`migrate-replication-factor: '`+test.memo+`'}}`)
			}
			st.PatchStatus(clusterKind, "garage", `status: {factorMigration: {phase: `+test.phase+`, toFactor: 3, purgeId: p1}}`)
			run(t, st.Kubeconfig, "migrate", "replication-factor", "--abort", "--dry-run").exits(test.code, test.says)
		})
	}
}

func TestMigrationsRefuseWhatWouldLoseData(t *testing.T) {
	for name, test := range map[string]struct {
		recording, args string
		prepare         func(*testenv.State)
		says            string
	}{
		"an old operator": {"sts-before-upgrade", "statefulset", nil, "finish its upgrade first"},
		"a missing claim": {"sts-failed", "statefulset", func(st *testenv.State) { st.Delete(claimKind, "metadata-garage-0") }, "metadata-garage-0 is missing"},
		"another's StatefulSet": {"sts-blocked", "statefulset", func(st *testenv.State) { st.Patch("StatefulSet", "garage", `metadata: {ownerReferences: null}`) },
			"does not belong to this GarageCluster"},
		"IDs that cannot be compared": {"sts-blocked", "statefulset", nil, "--without-live-checks"},
		"a bucket on the edge": {"two-resource-gateway", "gateway", func(st *testenv.State) {
			st.Patch("GarageBucket", "photos", `spec: {clusterRef: {name: `+edgeName+`}}`)
		},
			"would delete garagebucket/photos"},
		"a factor beside gateways": {"two-resource-gateway", "replication-factor garage --factor=1", nil, "would not stop garage-gateway-gateway-0"},
		"clearing the evidence":    {"factor-dropped", "replication-factor --clear", nil, "the layout does not have it"},
		"shrinking":                {"factor-done", "storage --data-size=1Gi", nil, "migrate layout-policy garage --storage-only"},
		"another class":            {"factor-done", "storage --data-class=fast", nil, "a claim keeps its class"},
		"Manual with a node down":  {"pod-down", "layout-policy", nil, "is down"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			st := testenv.Load(t, test.recording)
			if test.prepare != nil {
				test.prepare(st)
			}
			before := versions(st)
			run(t, st.Kubeconfig, strings.Fields("migrate "+test.args+" --confirm=garage")...).exits(3, test.says)
			if versions(st) != before {
				t.Error("a refusal changed something")
			}
		})
	}
}
