// Package node holds the procedures of a node's life.
package node

import (
	"cmp"
	"fmt"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// Find returns the member that a GarageNode stands for, or an error that lists those there are.
func Find(s *inspect.Snapshot, namespace, name string) (*inspect.Member, error) {
	n := inspect.Nodes.Get(s, namespace, name)
	if n == nil {
		var names []string
		for _, other := range inspect.Nodes.In(s, namespace) {
			names = append(names, other.Name)
		}
		return nil, fmt.Errorf("no GarageNode %q %s; it has %s", name, s.Place(namespace), cmp.Or(render.Names(names), "none"))
	}
	c := s.Cluster(n.Spec.ClusterRef.In(namespace))
	if c == nil {
		return nil, fmt.Errorf("%s refers to the GarageCluster %q, which does not exist", inspect.Nodes.Object(name), n.Spec.ClusterRef.Name)
	}
	return c.Member(name), c.Malformed()
}

// once tells a request that has yet to be made from one that someone else has taken back.
type once bool

// undone records whether the request is in place, and reports whether it was and no longer is.
func (o *once) undone(inPlace bool) bool {
	*o = *o || once(inPlace)
	return bool(*o) && !inPlace
}

// heldUp names a fault that pauses the operator's work until someone mends it, or is empty.
func heldUp(c *inspect.Cluster) string {
	if frozen := c.Frozen(); frozen == inspect.FrozenOperatorDown || c.Spec.Maintenance.Suspended {
		return frozen
	}
	for _, m := range c.Members {
		if state := m.Assess().State; state == inspect.Down || state == inspect.Disconnected {
			return m.Name + " is " + string(state)
		} else if m.Node != nil && m.Node.Spec.Maintenance.Suspended {
			return m.Name + " is suspended"
		}
	}
	return ""
}

// whyHeldUp continues the line of a wait.
func whyHeldUp(c *inspect.Cluster) string { return suffix("; held up because ", heldUp(c)) }

// suffix is lead and text, or nothing without text.
func suffix(lead, text string) string {
	if text == "" {
		return ""
	}
	return lead + text
}
