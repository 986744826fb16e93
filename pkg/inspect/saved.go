package inspect

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// Saved is a state kept in a file.
type Saved struct {
	// Taken is when the state was saved: the newest time in it, unless the file says.
	Taken time.Time
	// Live holds the readings of Garage that the file has, by cluster.
	Live map[api.Ref]*Live

	objects map[schema.GroupKind][]savedObject
	// listed are the kinds that the file says it has in full.
	listed []schema.GroupKind
	// shelves are the kinds of which each namespace has an object.
	shelves map[shelf]bool
}

type shelf struct {
	kind      schema.GroupKind
	namespace string
}

type savedObject struct {
	version, namespace, name string
	labels                   labels.Set
	raw                      []byte
}

// envelope is what any object, or list of objects, has.
type envelope struct {
	APIVersion string           `json:"apiVersion"`
	Kind       string           `json:"kind"`
	Items      []jsontext.Value `json:"items"`
	Metadata   struct {
		Name          string      `json:"name"`
		Namespace     string      `json:"namespace"`
		Labels        labels.Set  `json:"labels"`
		Created       metav1.Time `json:"creationTimestamp"`
		ManagedFields []struct {
			Time metav1.Time `json:"time"`
		} `json:"managedFields"`
	} `json:"metadata"`
	Spec struct {
		Renewed metav1.Time `json:"renewTime"`
	} `json:"spec"`
	Status struct {
		LastSeen   metav1.Time `json:"lastSeen"`
		Conditions []struct {
			Changed metav1.Time `json:"lastTransitionTime"`
		} `json:"conditions"`
	} `json:"status"`
}

// Listed records that a kind was read, so that having none of it means that none existed.
func (f *Saved) Listed(kind schema.GroupKind) { f.listed = append(f.listed, kind) }

// Add takes the JSON of an object or of a List, and keeps the bytes.
func (f *Saved) Add(raw []byte) error {
	var e envelope
	// Other kinds may use the names that hold times for something else, so those may be malformed.
	if err := json.Unmarshal(raw, &e); err != nil {
		var named struct {
			APIVersion string            `json:"apiVersion"`
			Kind       string            `json:"kind"`
			Metadata   metav1.ObjectMeta `json:"metadata"`
		}
		if err := json.Unmarshal(raw, &named); err != nil && named.Kind == "" {
			return fmt.Errorf("not a Kubernetes object: %w", err)
		} else if err != nil {
			return fmt.Errorf("a %s has malformed metadata: %w", named.Kind, err)
		}
		e.APIVersion, e.Kind = named.APIVersion, named.Kind
		e.Metadata.Name, e.Metadata.Namespace, e.Metadata.Labels = named.Metadata.Name, named.Metadata.Namespace, named.Metadata.Labels
	}
	for _, item := range e.Items {
		if err := f.Add(item); err != nil {
			return err
		}
	}
	if e.Items != nil {
		return nil
	}
	if e.Kind == "" || e.APIVersion == "" {
		return errors.New("not a Kubernetes object: it has no apiVersion and kind")
	}
	kind := schema.FromAPIVersionAndKind(e.APIVersion, e.Kind)
	if f.objects == nil {
		f.objects, f.shelves = map[schema.GroupKind][]savedObject{}, map[shelf]bool{}
	}
	f.shelves[shelf{kind.GroupKind(), e.Metadata.Namespace}] = true
	f.objects[kind.GroupKind()] = append(f.objects[kind.GroupKind()],
		savedObject{kind.Version, e.Metadata.Namespace, e.Metadata.Name, e.Metadata.Labels, raw})

	// Only times that record something are evidence; deadlines and expiry dates lie ahead.
	times := []metav1.Time{e.Metadata.Created, e.Spec.Renewed, e.Status.LastSeen}
	for _, field := range e.Metadata.ManagedFields {
		times = append(times, field.Time)
	}
	for _, condition := range e.Status.Conditions {
		times = append(times, condition.Changed)
	}
	for _, t := range times {
		if t.After(f.Taken) {
			f.Taken = t.Time
		}
	}
	return nil
}

// Extend answers from the file. A kind or a namespace that the file does not have is a gap, not an empty list.
func (f *Saved) Extend(_ context.Context, s *Snapshot, queries ...Query) error {
	s.Now, s.FromFile = f.Taken, true
	maps.Copy(s.Live, f.Live)
	for _, a := range s.open(queries) {
		if a.err = f.answer(a); a.err != nil && a.Collection == Clusters.Collection {
			return a.err
		}
		a.err = cmp.Or(a.err, f.lacks(a.Collection, a.Namespace))
	}
	return nil
}

// lacks says why the file does not show which objects of a kind a namespace has, or returns nil.
// A file covers the namespaces of its clusters. Of another it may have only some buckets or keys.
func (f *Saved) lacks(c *Collection, namespace string) error {
	switch {
	case namespace == "" || f.holds(namespace, c) || f.holds(namespace, Clusters.Collection):
		return nil
	case !f.holds(namespace, Buckets.Collection) && !f.holds(namespace, Keys.Collection):
		return fmt.Errorf("the file lacks the namespace %s", namespace)
	case c == Buckets.Collection || c == Keys.Collection:
		return fmt.Errorf("the file lacks the %s of namespace %s", c.Plural, namespace)
	}
	return nil
}

func (f *Saved) holds(namespace string, c *Collection) bool {
	return f.shelves[shelf{c.groupKind(), namespace}]
}

func (f *Saved) answer(a *answer) error {
	target := a.Target()
	byLabel, labelErr := labels.Parse(target.Labels)
	byField, fieldErr := fields.ParseSelector(target.Fields)
	if err := cmp.Or(labelErr, fieldErr); err != nil {
		return err
	}
	objects, inFull := f.objects[a.Collection.groupKind()], slices.Contains(f.listed, a.Collection.groupKind())
	listed := inFull || len(objects) > 0
	for _, o := range objects {
		if !a.covers(a.Collection, o.namespace, o.name) || !byLabel.Matches(o.labels) || !byField.Matches(fields.Set{"metadata.name": o.name}) {
			continue
		}
		if a.Collection == Clusters.Collection && o.version != Clusters.Version {
			return fmt.Errorf("the file has %s at %s; save it with kubectl get %s.%s.%s",
				Clusters.Object(o.name), o.version, Clusters.Plural, Clusters.Version, api.Group)
		}
		a.put(a.Collection.decode(o.raw))
	}
	if a.Collection.Everywhere && len(a.objects) == 0 {
		// The operator has its own namespace, which the file covers only if it has the Lease.
		covered := slices.ContainsFunc(f.objects[OperatorLeases.groupKind()], func(o savedObject) bool { return o.name == api.OperatorLease })
		if !listed || !covered {
			return fmt.Errorf("the file lacks the operator's %s", a.Collection.Plural)
		}
	}
	if !listed {
		return fmt.Errorf("the file has no %s", a.Collection.Plural)
	}
	if c := a.Collection; !inFull && len(a.objects) == 0 && c.Group != api.Group && !c.Everywhere && !c.ClusterScoped && f.onlyGarageKinds(a.Namespace) {
		return fmt.Errorf("the file has %s only of other namespaces", c.Plural)
	}
	return nil
}

// onlyGarageKinds reports whether the file has nothing but the operator's kinds of a namespace, or
// when it is empty of any that has a cluster. Its Pods were then saved from elsewhere, and are not gone.
func (f *Saved) onlyGarageKinds(namespace string) bool {
	for s := range f.shelves {
		if s.kind.Group != api.Group && (s.namespace == namespace || namespace == "") && f.holds(s.namespace, Clusters.Collection) {
			return false
		}
	}
	return namespace == "" || f.holds(namespace, Clusters.Collection)
}
