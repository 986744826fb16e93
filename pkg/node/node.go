// Package node holds the procedures of a node's life.
package node

import (
	"cmp"
	"fmt"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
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

// Identity is a node and its Garage ID.
type Identity struct {
	Name string `json:"name"`
	// ID is empty when it was not recorded before the node went.
	ID string `json:"id,omitempty"`
}

// leftClaims names the claims that a node which is gone has left behind.
func leftClaims(c *inspect.Cluster, node string) []string {
	names := []string{}
	_, unused := c.Claims()
	for _, claim := range unused {
		if claim.Labels[api.LabelNode] == node {
			names = append(names, claim.Name)
		}
	}
	return names
}
