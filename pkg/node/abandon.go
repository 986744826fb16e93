package node

import (
	"slices"

	"github.com/kubectl-garage/kubectl-garage/internal/admin"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// Abandon deletes a node that has never joined, such as one whose Pod cannot start.
type Abandon struct {
	Namespace, Name string

	departure
}

// Needs implements procedure.Procedure.
func (p *Abandon) Needs() procedure.Needs {
	return procedure.Needs{
		Namespace: p.Namespace,
		Reads:     append(inspect.Workloads(), inspect.StatefulSets.Collection),
		Live: func(s *inspect.Snapshot) *inspect.Cluster {
			if m, err := Find(s, p.Namespace, p.Name); err == nil && !api.Deleting(m.Node) {
				return m.Cluster
			}
			return nil
		},
		Follow: func(s *inspect.Snapshot) []inspect.Query {
			if m, err := Find(s, p.Namespace, p.Name); err == nil && !m.Stores() {
				return tokenQueries(m.Cluster)
			}
			return nil
		},
		Rights: append(discardRights(), tokenRights()...),
	}
}

// Next implements procedure.Procedure.
func (p *Abandon) Next(s *inspect.Snapshot) procedure.Move {
	m, end := p.track(s, p.Namespace, p.Name)
	if end != nil {
		return *end
	}
	c := m.Cluster
	found := c.Busy()
	switch {
	case m.ID() != "" && !m.Stores():
		found.Add(m.Command("drain", "--delete"), "%s has the identity %s, whose role has to be retired", m.Name, api.ShortID(m.ID()))
	case m.ID() != "":
		found.Add(m.Command("drain", "--delete"), "%s has the identity %s, which may hold data", m.Name, api.ShortID(m.ID()))
	case m.Backing() != inspect.Manual && !m.Sibling():
		found = append(found, unfitForDrain(m)...)
	}
	plan := (&procedure.Plan{}).OneWay("Stop and delete %s, which has never joined; %s", m.Name, claimsFate(c, m.Tier()))
	// A node whose status was lost, as in a restore, looks new although its volumes hold a role's data.
	if live := c.Live(); live != nil {
		for _, role := range live.Layout.Roles {
			if runsIn(live, role.ID, m) {
				found.Add(c.Command("status", "--live"), "the Pod of %s holds the role %s, which the operator has not recorded and which may hold data", m.Name, api.ShortID(role.ID))
			} else if (m.Stores() || role.Capacity == 0) && !live.Up(role.ID) && !slices.ContainsFunc(c.Peers(), func(peer *inspect.Member) bool { return peer.ID() == role.ID }) {
				found.Add(c.Command("layout", "--live"), "the role %s is down and belongs to no known node, so it may be that of %s", api.ShortID(role.ID), m.Name)
			}
		}
	} else if !api.Deleting(m.Node) {
		plan.Unchecked = []string{"whether the layout has a role that may be this node's: " + c.LiveError().Error()}
	}
	if len(found) > 0 {
		return procedure.Refuse(m.Name+" cannot be abandoned", found...)
	}
	if plan.GitEdit(m.Node, "remove the GarageNode "+m.Name); m.Stores() {
		return discard(plan, m)
	}
	return discardGateway(plan, m)
}

// runsIn reports whether Garage finds an identity in the member's Pod.
func runsIn(live *inspect.Live, id string, m *inspect.Member) bool {
	return m.ID() == "" && slices.ContainsFunc(live.Nodes, func(n admin.Node) bool { return n.ID == id && n.Up && n.Hostname == m.PodName() })
}
