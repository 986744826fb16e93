package cmd_test

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// textAt reads a string at a dotted path.
func textAt(o *unstructured.Unstructured, path string) string {
	value, _, _ := unstructured.NestedString(o.Object, strings.Split(path, ".")...)
	return value
}

func jsonOf(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func secretText(st *testenv.State, name, key string) string {
	secret := st.Get("Secret", name)
	if secret == nil {
		return ""
	}
	value, _ := base64.StdEncoding.DecodeString(textAt(secret, "data."+key))
	return string(value)
}

// versions changes with any write to the namespace's clusters, nodes or Secrets.
func versions(st *testenv.State) (all string) {
	for _, kind := range []string{"GarageCluster", "GarageNode", "Secret"} {
		for _, o := range st.List(kind) {
			all += o.GetName() + "@" + o.GetResourceVersion() + " "
		}
	}
	return all
}

func noMemos(t *testing.T, st *testenv.State) {
	t.Helper()
	if annotations := jsonOf(st.Get("GarageCluster", "garage").GetAnnotations()); strings.Contains(annotations, api.PluginPrefix) {
		t.Errorf("an annotation of ours is left: %s", annotations)
	}
}

// startPod gives a node a ready Pod, and the status of a node that the operator has seen on it.
func startPod(st *testenv.State, node, id string) {
	pod := st.Create(`{apiVersion: v1, kind: Pod, metadata: {name: ` + node + `-0, labels: {app.kubernetes.io/name: garage, ` + api.LabelNode + `: ` + node + `}},
spec: {containers: [{name: garage, image: garage}]}, status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}`)
	st.PatchStatus("GarageNode", node, `status: {phase: Ready, nodeId: "`+id+`", connected: true, inLayout: true, observedGeneration: 99, observedPodUid: `+
		string(pod.GetUID())+`, conditions: [`+condition("Ready", "True", "NodeReady", "")+`]}`)
}

// settle writes the status of a cluster that has converged.
func settle(st *testenv.State) {
	st.PatchStatus("GarageCluster", "garage", `status: {phase: Running, storageDrain: null, observedGeneration: `+jsonOf(st.Get("GarageCluster", "garage").GetGeneration())+
		`, conditions: [`+condition("Ready", "True", "ClusterReady", "")+`, `+condition(api.StorageRolloutReady, "True", "Converged", "")+`]}`)
}

// condition is one status condition in flow YAML, current at any generation that a test reaches.
func condition(conditionType, status, reason, message string) string {
	return `{type: ` + conditionType + `, status: "` + status + `", reason: ` + reason + `, message: "` + message +
		`", observedGeneration: 99, lastTransitionTime: "` + time.Now().UTC().Format(time.RFC3339) + `"}`
}
