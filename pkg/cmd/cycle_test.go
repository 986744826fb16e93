package cmd_test

import (
	"strings"
	"testing"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

const (
	cycled  = "garage-storage-a"
	sibling = cycled + "-cycle"
)

var siblingID = strings.Repeat("5e", 32)

// cycleOperator sleeps on CycleBlocked, as the real one does, until the source is written to.
func cycleOperator(_ *testing.T, st *testenv.State) {
	source := st.Get("GarageNode", cycled)
	if source == nil || source.GetAnnotations()[annotate.Cycle] == "" {
		return
	}
	switch textAt(source, "status.cyclePhase") {
	case "":
		st.Create(`{apiVersion: garage.rajsingh.info/v1beta1, kind: GarageNode, metadata: {name: ` + sibling + `, labels: {` + api.LabelCycleSibling + `: "true"}}, spec: ` + jsonOf(source.Object["spec"]) + `}`)
		st.PatchStatus("GarageNode", cycled, `status: {cyclePhase: Provisioning, cycleSiblingName: `+sibling+`, conditions: [`+
			condition(api.Cycling, "False", api.ReasonCycleBlocked, "wait for StorageRolloutReady")+`]}`)
		startPod(st, sibling, siblingID)
	case api.CycleProvisioning:
		if source.GetAnnotations()[api.PluginPrefix+"wake"] != "" {
			st.PatchStatus("GarageNode", cycled, `status: {cyclePhase: Draining, cycleSiblingNodeId: "`+siblingID+`"}`)
		}
	default:
		st.Patch("GarageNode", sibling, `metadata: {labels: null}`)
		st.Delete("GarageNode", cycled)
		st.Delete("Pod", cycled+"-0")
	}
}

var cycleScenario = scenario{
	name: "cycle node", recording: "manual", args: []string{"cycle", "node", cycled, "--yes", "--without-live-checks"}, operator: cycleOperator,
	says: []string{"wake the operator", siblingID, "data-garage-storage-a-0", "In Git, rename the GarageNode"},
	check: func(t *testing.T, st *testenv.State) {
		if st.Get("GarageNode", cycled) != nil || st.Get("GarageNode", sibling) == nil || st.Get("PersistentVolumeClaim", "data-garage-storage-a-0") == nil {
			t.Error("want the source gone, and its replacement and its claims there")
		}
		noMemos(t, st)
	},
}

var _ = register(cycleScenario)

func TestCycleReportsEveryObstacleAtOnce(t *testing.T) {
	t.Parallel()
	st, args := cycleScenario.load(t)
	st.Patch("GarageNode", cycled, `{metadata: {labels: {`+api.LabelAutoSlot+`: x}}, spec: {network: {rpcPublicAddr: "a.example:3901"}}}`)
	st.Patch("GarageNode", "garage-storage-b", `spec: {maintenance: {suspended: true}}`)
	st.Delete("Pod", "garage-storage-c-0")
	st.PatchStatus("GarageCluster", "garage", `status: {factorMigration: {phase: Completed, toFactor: 3}}`)
	st.Create(`{apiVersion: garage.rajsingh.info/v1beta1, kind: GarageNode, metadata: {name: ` + sibling + `}, spec: {clusterRef: {name: other}, zone: z, gateway: true, storage: {}}}
---
{apiVersion: garage.rajsingh.info/v1beta2, kind: GarageCluster, metadata: {name: edge}, spec: {gateway: {replicas: 1}, connectTo: {clusterRef: {name: garage}}}}`)
	before := versions(st)
	run(t, st.Kubeconfig, args...).exits(3, "its own rpcPublicAddr", "kubectl garage replace node "+cycled, sibling+" already exists", api.LabelAutoSlot+"-",
		"garage-storage-b is suspended", "garage-storage-c is down", "replication-factor garage --clear", "the edge gateway edge-gateway-0")
	if versions(st) != before {
		t.Error("something was written")
	}
}

func TestCycleChecksRoomAndGarage(t *testing.T) {
	t.Parallel()
	st, args := testenv.LoadAlone(t, "manual"), cycleScenario.args
	run(t, st.Kubeconfig, "cycle", "node", cycled, "--yes").exits(3, "staged changes", "--without-live-checks")
	run(t, st.Kubeconfig, "cycle", "node", "nope").exits(2, "garage-storage-b")
	st.Patch("GarageNode", cycled, `spec: {storage: {data: {storageClassName: retired}}}`)
	st.Create(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: cycle-test}, provisioner: none}`)
	st.Create(`{apiVersion: v1, kind: Node, metadata: {name: cycle-test}, spec: {unschedulable: true}}`)
	defer st.Delete("StorageClass", "cycle-test")
	defer st.Delete("Node", "cycle-test")
	st.Create(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: metadata-` + sibling + `-0}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	run(t, st.Kubeconfig, args...).exits(3, `class "retired" does not exist`, "is left from an earlier node", "no host is free")
}

func TestCycleStopsWaitingAndCancels(t *testing.T) {
	t.Parallel()
	st, args := cycleScenario.load(t)
	run(t, st.Kubeconfig, append(args, "--wait=false")...).exits(0, "Submitted", "carries on")
	waiting := start(t, st.Kubeconfig, "", args...)
	await(t, &waiting.stderr, "waiting for the operator to create")
	waiting.interrupt()
	(<-waiting.done).exits(4, "Still in progress", "cycle node "+cycled+" --yes")

	follower := start(t, st.Kubeconfig, "", args...)
	await(t, &follower.stderr, "waiting for the operator to create")
	if run(t, st.Kubeconfig, append(args, "--cancel")...).exits(0, "is not being cycled"); st.Get("GarageNode", cycled).GetAnnotations()[annotate.Cycle] != "" {
		t.Error("the request is still there")
	}
	(<-follower.done).exits(1, "withdrawn by someone else")
	noMemos(t, st)
	run(t, st.Kubeconfig, append(args, "--timeout=5s")...).exits(4, "Still in progress")
	st.PatchStatus("GarageNode", cycled, `status: {cyclePhase: Draining}`)
	run(t, st.Kubeconfig, append(args, "--cancel")...).exits(3, "too late")
}

func TestCycleTellsStuckFromWaiting(t *testing.T) {
	for says, change := range map[string]func(*testenv.State){
		"was replaced during its cycle": func(st *testenv.State) {
			st.PatchStatus("GarageNode", cycled, `status: {observedPodUid: earlier}`)
		},
		"changed Garage identity": func(st *testenv.State) {
			st.PatchStatus("GarageNode", cycled, `status: {conditions: [`+condition(api.Cycling, "False", api.ReasonCycleBlocked, "sibling changed Garage identity")+`]}`)
		},
		"was deleted before its replacement": func(st *testenv.State) { st.Delete("GarageNode", cycled) },
		"but a new " + cycled + " has been created": func(st *testenv.State) {
			spec := jsonOf(st.Get("GarageNode", cycled).Object["spec"])
			st.Patch("GarageNode", sibling, `metadata: {labels: null}`)
			st.Delete("GarageNode", cycled)
			st.Create(`{apiVersion: garage.rajsingh.info/v1beta1, kind: GarageNode, metadata: {name: ` + cycled + `}, spec: ` + spec + `}`)
		},
	} {
		t.Run(says, func(t *testing.T) {
			t.Parallel()
			st, args := cycleScenario.load(t)
			run(t, st.Kubeconfig, append(args, "--wait=false")...).exits(0)
			cycleOperator(t, st)
			change(st)
			run(t, st.Kubeconfig, args...).exits(1, says)
		})
	}
}
