package testenv_test

import (
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
)

func TestLoadKeepsStatusOwnersAndManagers(t *testing.T) {
	state := testenv.Load(t, "healthy")
	cluster, node := state.Get("GarageCluster", "garage"), state.Get("GarageNode", "garage-storage-0")
	if phase, _, _ := unstructured.NestedString(cluster.Object, "status", "phase"); phase != "Running" {
		t.Errorf("phase = %q", phase)
	}
	if seen, _, _ := unstructured.NestedInt64(cluster.Object, "status", "observedGeneration"); seen != cluster.GetGeneration() {
		t.Errorf("observed generation %d of %d", seen, cluster.GetGeneration())
	}
	if owner := metav1.GetControllerOf(node); owner == nil || owner.UID != cluster.GetUID() {
		t.Errorf("the node's owner is %v, want UID %s", owner, cluster.GetUID())
	}
	for _, entry := range cluster.GetManagedFields() {
		if entry.Manager == "testenv" {
			t.Errorf("the loader manages %v", entry.FieldsV1)
		}
	}
	if got, _, _ := unstructured.NestedString(cluster.Object, "status", "endpoints", "rpc"); got != "garage-headless."+state.Name+".svc.cluster.local:3901" {
		t.Errorf("the RPC endpoint %q is not in %s", got, state.Name)
	}
	renewed, _, _ := unstructured.NestedString(state.Operator.List("Lease")[0].Object, "spec", "renewTime")
	if at, err := time.Parse(time.RFC3339, renewed); err != nil || time.Since(at).Abs() > 5*time.Minute {
		t.Errorf("the Lease was renewed at %q", renewed)
	}
}

func TestParallelTestsSeeTheirOwnOperator(t *testing.T) {
	for recording, want := range map[string]int{"cycle-draining": 1, "operator-down": 0, "rpc-blocked": 1} {
		t.Run(recording, func(t *testing.T) {
			t.Parallel()
			if got := len(testenv.Load(t, recording).Operator.List("Pod")); got != want {
				t.Errorf("%d operator Pods, want %d", got, want)
			}
		})
	}
}

func TestLoadAloneLeavesNothingBehind(t *testing.T) {
	t.Run("load", func(t *testing.T) {
		if state := testenv.LoadAlone(t, "edge"); state.Name != "storage" {
			t.Errorf("namespace = %q", state.Name)
		}
	})
	left, err := testenv.Start(t).Client.Resource(clusters).List(t.Context(), metav1.ListOptions{})
	if err != nil || len(left.Items) > 0 {
		t.Errorf("left %v, error %v", left, err)
	}
}

var clusters = schema.GroupVersionResource{Group: "garage.rajsingh.info", Version: "v1beta2", Resource: "garageclusters"}

func TestUserHasOnlyItsRulesAndSurvivesRestart(t *testing.T) {
	ns := testenv.NewNamespace(t)
	kubeconfig := ns.User([]rbacv1.PolicyRule{{APIGroups: []string{clusters.Group}, Resources: []string{clusters.Resource}, Verbs: []string{"list"}}})
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	ns.Server.Restart(t)
	client := dynamic.NewForConfigOrDie(config).Resource(clusters)
	if _, err := client.Namespace(ns.Name).List(t.Context(), metav1.ListOptions{}); err != nil {
		t.Errorf("list in the namespace: %v", err)
	}
	if _, err := client.List(t.Context(), metav1.ListOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("list everywhere: %v, want Forbidden", err)
	}
}

func TestGarageNodeKeepsItsIdentity(t *testing.T) {
	garage := testenv.StartGarage(t, 3)
	node := garage.Nodes[2]
	id := node.ID
	node.Stop()
	node.Start()
	var layout struct{ Roles []struct{ ID string } }
	garage.Call("GetClusterLayout", nil, &layout)
	if len(id) != 64 || node.ID != id || len(layout.Roles) != 3 {
		t.Errorf("ID %q became %q; roles %v", id, node.ID, layout.Roles)
	}
}
