// Package kube talks to the Kubernetes API with fixed paths, so that no command needs discovery.
package kube

import (
	"path"
	"strings"
)

// Resource is one kind of object at one version.
type Resource struct {
	Group, Version, Plural, Kind string
	ClusterScoped                bool
}

// APIVersion is the value of an object's apiVersion field.
func (r Resource) APIVersion() string { return path.Join(r.Group, r.Version) }

// Object names one object as kubectl does: garagenode/NAME.
func (r Resource) Object(name string) string { return strings.ToLower(r.Kind) + "/" + name }

func (r Resource) String() string { return strings.TrimSuffix(r.Plural+"."+r.Group, ".") }

// Target is an object, or with no Name a collection. No Namespace means all of them.
type Target struct {
	Resource
	Namespace, Name, Subresource string
	// Labels and Fields are selectors that narrow a collection.
	Labels, Fields string
	// Cached lets a list come from the API server's cache, which may be a moment behind.
	Cached bool
}

// At returns the target for one object, or for a collection when name is empty.
func (r Resource) At(namespace, name string) Target {
	if r.ClusterScoped {
		namespace = ""
	}
	return Target{Resource: r, Namespace: namespace, Name: name}
}

// Sub returns the target of a subresource such as status or scale.
func (t Target) Sub(subresource string) Target {
	t.Subresource = subresource
	return t
}

// Resources that are used without a snapshot.
var (
	Pods       = Resource{Version: "v1", Plural: "pods", Kind: "Pod"}
	Namespaces = Resource{Version: "v1", Plural: "namespaces", Kind: "Namespace", ClusterScoped: true}
)
