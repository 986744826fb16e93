package api

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Grant is a GarageReferenceGrant. It lives in the namespace that is referred to.
type Grant struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              GrantSpec `json:"spec"`
}

// GrantSpec says who may refer to what.
type GrantSpec struct {
	From []GrantFrom `json:"from"`
	To   []GrantTo   `json:"to"`
}

// GrantFrom is a kind of referrer in one namespace, or in those that a selector picks.
type GrantFrom struct {
	Kind      string                `json:"kind"`
	Namespace string                `json:"namespace,omitempty"`
	Selector  *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
}

// GrantTo is one object, or with no name every object of a kind.
type GrantTo struct {
	Kind string `json:"kind"`
	Name string `json:"name,omitempty"`
}

// Opens reports whether the grant covers a target. With no targets it covers all but keys.
func (g *Grant) Opens(target GrantTo) bool {
	if len(g.Spec.To) == 0 {
		return target.Kind != KindKey
	}
	return slices.Contains(g.Spec.To, target) || slices.Contains(g.Spec.To, GrantTo{Kind: target.Kind})
}

// Admits reports whether the entry covers a namespace. One with both a name and a selector covers none.
func (f GrantFrom) Admits(namespace string, namespaceLabels labels.Set) bool {
	if f.Selector == nil {
		return f.Namespace == namespace
	}
	selector, err := metav1.LabelSelectorAsSelector(f.Selector)
	return f.Namespace == "" && err == nil && selector.Matches(namespaceLabels)
}

// AdminToken is a GarageAdminToken, which makes the Secret that a cluster refers to.
type AdminToken struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ClusterRef     Ref            `json:"clusterRef"`
		SecretTemplate SecretTemplate `json:"secretTemplate"`
	} `json:"spec"`
}

// AccessClass is COSI's BucketAccessClass.
type AccessClass struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Driver         string `json:"driverName"`
		Authentication string `json:"authenticationType"`
	} `json:"spec"`
}
