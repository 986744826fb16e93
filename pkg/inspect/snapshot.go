package inspect

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// ErrNotRead is the reason for anything that no query asked for.
var ErrNotRead = errors.New("not read")

// Snapshot is the objects that some queries returned, and why the other queries failed.
type Snapshot struct {
	// Now is the server's time, or when the file was taken.
	Now time.Time
	// FromFile is set when no server stands behind the snapshot.
	FromFile bool
	// Live holds what Garage itself said, for each cluster that was asked.
	Live map[api.Ref]*Live

	answers []*answer
	// joined and operator are derived from the answers on first use.
	joined   []*Cluster
	operator *Operator
}

// answer is the outcome of one query: objects by namespace and name, or an error.
type answer struct {
	Query
	objects map[string]map[string]entry
	version string
	err     error
	// lost is why the answer is no longer kept current.
	lost error
}

func (a *answer) put(e entry) {
	if a.glance {
		trim(e.object)
	}
	namespace := e.object.GetNamespace()
	if a.objects == nil {
		a.objects = map[string]map[string]entry{}
	}
	if a.objects[namespace] == nil {
		a.objects[namespace] = map[string]entry{}
	}
	a.objects[namespace][e.object.GetName()] = e
}

func (a *answer) covers(c *Collection, namespace, name string) bool {
	return a.Collection == c && (a.Namespace == "" || a.Namespace == namespace) && (a.Name == "" || a.Name == name)
}

// Unread says why a collection was not listed, or returns nil when it was.
func (s *Snapshot) Unread(c *Collection) error {
	err := fmt.Errorf("%s: %w", c.Resource, ErrNotRead)
	for _, a := range s.answers {
		if a.Collection == c && a.Name == "" {
			if a.err != nil {
				return a.err
			}
			err = nil
		}
	}
	return err
}

// Gaps lists why each failed query failed.
func (s *Snapshot) Gaps() []error {
	var gaps []error
	for _, a := range s.answers {
		if a.err != nil {
			gaps = append(gaps, a.err)
		}
	}
	return gaps
}

// Malformed says which of a collection's objects could not be read in full.
func (s *Snapshot) Malformed(c *Collection) []error {
	var all []error
	for _, a := range s.answers {
		if a.Collection != c {
			continue
		}
		for _, objects := range a.objects {
			for _, e := range objects {
				if e.malformed != nil {
					all = append(all, e.malformed)
				}
			}
		}
	}
	slices.SortFunc(all, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
	return all
}

// Lost says why a followed snapshot is falling behind, or returns nil.
func (s *Snapshot) Lost() error {
	for _, a := range s.answers {
		if a.lost != nil {
			return a.lost
		}
	}
	return nil
}

// Known reports whether the kind was listed, so that an absent object is really absent.
func (k Kind[P]) Known(s *Snapshot) bool { return s.Unread(k.Collection) == nil }

// Get returns one object, or nil when it is absent or was not read.
func (k Kind[P]) Get(s *Snapshot, namespace, name string) P {
	object, _ := k.Fetch(s, namespace, name)
	return object
}

// Fetch returns one object. Nil with no error means that it does not exist.
func (k Kind[P]) Fetch(s *Snapshot, namespace, name string) (object P, err error) {
	e, err := s.find(k.Collection, namespace, name)
	if e.object != nil {
		object = e.object.(P)
	}
	return object, cmp.Or(err, e.malformed)
}

// Unreadable says why an object that was read could not be read in full, or returns nil.
func (s *Snapshot) Unreadable(c *Collection, o metav1.Object) error {
	e, _ := s.find(c, o.GetNamespace(), o.GetName())
	return e.malformed
}

// Has reports whether an object is known to exist.
func (s *Snapshot) Has(c *Collection, ref api.Ref) bool {
	e, _ := s.find(c, ref.Namespace, ref.Name)
	return e.object != nil
}

func (s *Snapshot) find(c *Collection, namespace, name string) (entry, error) {
	err := ErrNotRead
	for _, a := range s.answers {
		if a.covers(c, namespace, name) {
			if e, found := a.objects[namespace][name]; found || a.err == nil {
				return e, nil
			}
			err = a.err
		}
	}
	return entry{}, err
}

// All returns the kind's objects, sorted by namespace and name.
func (k Kind[P]) All(s *Snapshot) []P { return k.In(s, "") }

// In returns the kind's objects in one namespace, sorted by name.
func (k Kind[P]) In(s *Snapshot, namespace string) []P {
	var objects []P
	for _, a := range s.answers {
		if a.Collection != k.Collection {
			continue
		}
		namespaces := []string{namespace}
		if namespace == "" {
			namespaces = slices.Collect(maps.Keys(a.objects))
		}
		for _, namespace := range namespaces {
			for _, e := range a.objects[namespace] {
				objects = append(objects, e.object.(P))
			}
		}
	}
	slices.SortFunc(objects, func(a, b P) int { return byName(a, b) })
	return slices.CompactFunc(objects, func(a, b P) bool { return byName(a, b) == 0 })
}

func byName(a, b metav1.Object) int {
	return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
}

// SecretValue returns one entry of a Secret that was read.
func (s *Snapshot) SecretValue(namespace string, ref api.SecretKey) (string, error) {
	secret, err := Secrets.Fetch(s, namespace, ref.Name)
	if err != nil {
		return "", fmt.Errorf("secret/%s: %w", ref.Name, err)
	}
	if secret == nil {
		return "", fmt.Errorf("secret/%s does not exist", ref.Name)
	}
	value, ok := secret.Data[ref.Key]
	if !ok {
		return "", fmt.Errorf("secret/%s has no key %q", ref.Name, ref.Key)
	}
	return string(value), nil
}
