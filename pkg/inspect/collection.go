// Package inspect reads objects, from a server or a file, into one joined Snapshot and keeps
// it current by watch. It never writes, and it tells what is absent from what was not read.
package inspect

import (
	"bytes"
	jsonv1 "encoding/json"
	"encoding/json/v2"
	"fmt"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

// The kinds that commands share. A package may declare more with NewKind.
var (
	Clusters = NewKind[api.Cluster](Collection{Resource: GarageResource("v1beta2", "garageclusters", api.KindCluster)})
	Nodes    = NewKind[api.Node](Collection{Resource: GarageResource("v1beta1", "garagenodes", api.KindNode)})
	Buckets  = NewKind[api.Bucket](Collection{Resource: GarageResource("v1beta1", "garagebuckets", api.KindBucket)})
	Keys     = NewKind[api.Key](Collection{Resource: GarageResource("v1beta1", "garagekeys", api.KindKey)})

	// Every operator release puts one of these names in its workloads' selectors.
	Pods = NewKind[corev1.Pod](Collection{Resource: kube.Pods, Labels: api.LabelName + " in (garage,garagenode)"})
	// Claims have no selector: adopted and user-supplied ones carry no label of the operator's.
	Claims       = NewKind[corev1.PersistentVolumeClaim](Collection{Resource: core("persistentvolumeclaims", "PersistentVolumeClaim")})
	Secrets      = NewKind[corev1.Secret](Collection{Resource: core("secrets", "Secret")})
	ConfigMaps   = NewKind[corev1.ConfigMap](Collection{Resource: core("configmaps", "ConfigMap")})
	Services     = NewKind[corev1.Service](Collection{Resource: core("services", "Service")})
	StatefulSets = NewKind[appsv1.StatefulSet](Collection{Group: "apps", Version: "v1", Plural: "statefulsets", Kind: "StatefulSet"})

	// Hosts are Kubernetes Nodes.
	Hosts          = NewKind[corev1.Node](Collection{Version: "v1", Plural: "nodes", Kind: "Node", ClusterScoped: true})
	Volumes        = NewKind[corev1.PersistentVolume](Collection{Version: "v1", Plural: "persistentvolumes", Kind: "PersistentVolume", ClusterScoped: true})
	StorageClasses = NewKind[storagev1.StorageClass](Collection{Group: "storage.k8s.io", Version: "v1", Plural: "storageclasses", Kind: "StorageClass", ClusterScoped: true})

	OperatorPods   = NewKind[corev1.Pod](Collection{Resource: kube.Pods, Labels: "control-plane=controller-manager", Everywhere: true})
	OperatorLeases = NewKind[coordinationv1.Lease](Collection{
		Group: "coordination.k8s.io", Version: "v1", Plural: "leases", Kind: "Lease",
		Fields: "metadata.name=" + api.OperatorLease, Everywhere: true})
)

// Workloads is what it takes to judge a cluster's members and its operator.
func Workloads() []*Collection {
	return []*Collection{Clusters.Collection, Nodes.Collection, Pods.Collection, Claims.Collection,
		OperatorPods.Collection, OperatorLeases.Collection}
}

// GarageResource is a resource of the operator's API group.
func GarageResource(version, plural, kind string) kube.Resource {
	return kube.Resource{Group: api.Group, Version: version, Plural: plural, Kind: kind}
}

func core(plural, kind string) kube.Resource {
	return kube.Resource{Version: "v1", Plural: plural, Kind: kind}
}

// Collection is the objects of one resource that a selector picks.
type Collection struct {
	kube.Resource
	Labels, Fields string
	// Everywhere reads all namespaces, whichever one the command is about.
	Everywhere bool

	empty func() metav1.Object
}

// Kind is a Collection with the Go type of its objects.
type Kind[P metav1.Object] struct{ *Collection }

// NewKind declares a collection whose objects are read into T.
func NewKind[T any, P interface {
	*T
	metav1.Object
}](c Collection) Kind[P] {
	c.empty = func() metav1.Object { return P(new(T)) }
	return Kind[P]{&c}
}

// Query is one read: a list, or with a Name one object.
type Query struct {
	Collection      *Collection
	Namespace, Name string
	// Selector narrows a list further by label.
	Selector string
	glance   bool
}

// List reads a collection in one namespace, or in all when it is empty.
func (c *Collection) List(namespace string) Query {
	if c.Everywhere || c.ClusterScoped {
		namespace = ""
	}
	return Query{Collection: c, Namespace: namespace}
}

// Named reads one object, which takes only the right to get. It is not watched.
func (c *Collection) Named(namespace, name string) Query {
	return Query{Collection: c, Namespace: c.At(namespace, name).Namespace, Name: name}
}

// ListAll reads several collections in one namespace.
func ListAll(namespace string, collections ...*Collection) []Query {
	queries := make([]Query, len(collections))
	for i, c := range collections {
		queries[i] = c.List(namespace)
	}
	return queries
}

// Target is the request that answers the query.
func (q Query) Target() kube.Target {
	t := q.Collection.At(q.Namespace, q.Name)
	if q.Name == "" {
		t.Labels, t.Fields = q.Collection.Labels, q.Collection.Fields
		t.Cached = q.glance && (q.Collection.Everywhere || q.Collection == Buckets.Collection || q.Collection == Keys.Collection)
		if t.Labels != "" && q.Selector != "" {
			t.Labels += ","
		}
		t.Labels += q.Selector
	}
	return t
}

// entry is one object. When a field has a form that we do not know, the rest is still read.
type entry struct {
	object    metav1.Object
	malformed error
}

// boundedQuantities keeps the decoder from a quantity such as 1e-999999999, which takes hours to parse.
var boundedQuantities = sync.OnceValue(func() json.Options {
	return json.WithUnmarshalers(json.UnmarshalFunc(func(raw []byte, q *resource.Quantity) (err error) {
		if text := strings.Trim(string(raw), `" `); text != "null" {
			*q, err = api.ParseQuantity(text)
		}
		return err
	}))
})

func (c *Collection) decode(raw []byte) entry {
	e := entry{object: c.empty()}
	if err := json.Unmarshal(raw, e.object, boundedQuantities()); err != nil {
		// With these options the decoder carries on past a bad field, and quotes no text of the wrong type.
		e.object = c.empty()
		if err := json.Unmarshal(raw, e.object, jsonv1.DefaultOptionsV1(), boundedQuantities()); err != nil {
			e.malformed = fmt.Errorf("%s has a form that this plugin does not know: %w", c.Object(e.object.GetName()), err)
		}
	}
	if source, ok := e.object.(interface{ Keep([]byte) }); ok {
		source.Keep(bytes.Clone(raw))
	} else {
		e.object.SetManagedFields(nil) // a third of a fleet's memory
	}
	return e
}
