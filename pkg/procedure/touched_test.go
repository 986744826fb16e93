package procedure

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// Recovering a lost Auto node patches it, deletes it, patches it once more, and then expects a namesake.
func TestANodeThatTheRunDeletedMayBeCreatedAgain(t *testing.T) {
	saved := &inspect.Saved{}
	if err := saved.Add([]byte(`{"apiVersion": "garage.rajsingh.info/v1beta1", "kind": "GarageNode", "metadata": {"name": "a", "namespace": "n", "uid": "new"}}`)); err != nil {
		t.Fatal(err)
	}
	s, _ := inspect.Read(t.Context(), saved, inspect.Nodes.List(""))
	old, seen := &metav1.ObjectMeta{Name: "a", Namespace: "n", UID: "old"}, touched{}
	if seen.note(Patch(inspect.Nodes.Resource, old, "", nil)); seen.replaced(s) != "garagenode/a" {
		t.Error("a namesake of a patched node went unnoticed")
	}
	seen.note(Delete(inspect.Nodes.Resource, old, ""))
	old.DeletionTimestamp = new(metav1.Now())
	if seen.note(Patch(inspect.Nodes.Resource, old, "", nil)); seen.replaced(s) != "" {
		t.Error("the expected namesake stopped the run")
	}
}
