package check

import (
	"slices"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// spec is the fields of an object that a user wrote.
type spec struct {
	object, name string
	api.Fields
}

// specs are the cluster's, its hand-written nodes', and in manifests its buckets' and keys'.
func (s *Subject) specs() []spec {
	if s.written != nil {
		return s.written
	}
	add := func(kind *inspect.Collection, name string, raw []byte) {
		s.written = append(s.written, spec{kind.Object(name), name, api.SpecFields(raw)})
	}
	add(inspect.Clusters.Collection, s.Name, s.JSON)
	for _, m := range s.handWritten() {
		add(inspect.Nodes.Collection, m.Name, m.Node.JSON)
	}
	if manifests := s.Survey.Manifests; manifests != nil {
		for _, b := range s.Buckets {
			add(inspect.Buckets.Collection, b.Name, manifests.JSON(inspect.Buckets.Collection, b))
		}
		for _, k := range s.Keys {
			add(inspect.Keys.Collection, k.Name, manifests.JSON(inspect.Keys.Collection, k))
		}
	}
	return s.written
}

// fields are those of the cluster's own spec.
func (s *Subject) fields() api.Fields { return s.specs()[0].Fields }

// eachSet calls found with the first field that matches a pattern, in each spec that has one.
func (s *Subject) eachSet(pattern string, found func(spec, api.Field)) {
	for _, spec := range s.specs() {
		if fields := spec.Set(pattern); len(fields) > 0 {
			found(spec, fields[0])
		}
	}
}

// handWritten are the members whose GarageNodes the operator did not generate.
func (s *Subject) handWritten() []*inspect.Member {
	return slices.DeleteFunc(slices.Clone(s.Members), func(m *inspect.Member) bool {
		return m.Backing() != inspect.Manual && m.Backing() != inspect.External
	})
}

func names(members []*inspect.Member) []string {
	all := make([]string, len(members))
	for i, m := range members {
		all[i] = m.Name
	}
	return all
}
