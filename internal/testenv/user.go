package testenv

import (
	"context"
	"errors"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const rbacVersion = rbacv1.GroupName + "/v1"

// User returns the kubeconfig of a new user who has rules in this namespace,
// clusterRules everywhere, and no other rights.
func (n *Namespace) User(rules []rbacv1.PolicyRule, clusterRules ...rbacv1.PolicyRule) (kubeconfig string) {
	n.t.Helper()
	number := n.Server.users.Add(1)
	if number > maxUsers {
		n.t.Fatalf("one test binary can have at most %d users", maxUsers)
	}
	user := userName(number)
	n.grant(user, "Role", rules)
	n.grant(user, "ClusterRole", clusterRules)
	kubeconfig, err := n.Server.writeKubeconfig(user, n.Name)
	Must(n.t, err)
	return kubeconfig
}

func (n *Namespace) grant(user, roleKind string, rules []rbacv1.PolicyRule) {
	n.t.Helper()
	// The authorizer learns of a role a moment after it is made. A right to a
	// resource that does not exist shows when, and gives the user nothing more.
	marker := rbacv1.PolicyRule{APIGroups: []string{"testenv"}, Resources: []string{roleKind}, Verbs: []string{"get"}}
	n.create(object(roleKind, user, map[string]any{"rules": append([]rbacv1.PolicyRule{marker}, rules...)}))
	n.create(object(roleKind+"Binding", user, map[string]any{
		"roleRef":  rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: roleKind, Name: user},
		"subjects": []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: user}},
	}))
	reviews := n.Server.Client.Resource(schema.GroupVersionResource{Group: "authorization.k8s.io", Version: "v1", Resource: "subjectaccessreviews"})
	review := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview",
		"spec": map[string]any{"user": user, "resourceAttributes": map[string]any{
			"namespace": n.Name, "group": marker.APIGroups[0], "resource": roleKind, "verb": marker.Verbs[0],
		}},
	}}
	Must(n.t, n.Server.apiserver.await(func() error {
		answer, err := reviews.Create(context.Background(), review, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		if allowed, _, _ := unstructured.NestedBool(answer.Object, "status", "allowed"); !allowed {
			return errors.New("the user's role is not in force")
		}
		return nil
	}))
}
