// Package view holds the results of the reading commands: one type each, for text and for JSON.
package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubectl-garage/kubectl-garage/internal/admin"
	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// Node is one member of a cluster.
type Node struct {
	Name string `json:"name"`
	// Cluster is NAMESPACE/NAME.
	Cluster string `json:"cluster"`
	// ID is left out when it is not known.
	ID            string          `json:"id,omitempty"`
	Zone          string          `json:"zone,omitempty"`
	Role          string          `json:"role"`
	InLayout      bool            `json:"inLayout"`
	Backing       inspect.Backing `json:"backing"`
	State         inspect.State   `json:"state"`
	Reason        string          `json:"reason,omitempty"`
	Capacity      int64           `json:"capacityBytes,omitempty"`
	Disk          *admin.Disk     `json:"disk,omitempty"`
	Version       string          `json:"version,omitempty"`
	Pod           string          `json:"pod,omitempty"`
	Host          string          `json:"host,omitempty"`
	MetadataClaim string          `json:"metadataClaim,omitempty"`
	DataClaims    []string        `json:"dataClaims,omitempty"`
	// OperatorPhase is what kubectl get shows, for comparison.
	OperatorPhase string `json:"operatorPhase,omitempty"`
}

func nodesOf(c *inspect.Cluster) []Node {
	nodes := make([]Node, len(c.Members))
	for i, m := range c.Members {
		a := m.Assess()
		n := Node{Name: m.Name, Cluster: api.RefTo(c).String(), ID: m.ID(), Zone: m.Zone(), Role: m.Tier(), InLayout: m.HoldsRole(),
			Backing: m.Backing(), State: a.State, Reason: a.Why, Capacity: m.Capacity(), Version: m.Version(), Host: m.Host()}
		n.MetadataClaim, n.DataClaims = m.Claims()
		if m.Stores() && !a.State.Out() {
			n.Disk = m.Disk()
		}
		if m.Pod != nil {
			n.Pod = m.Pod.Name
		}
		if m.Node != nil {
			n.OperatorPhase = m.Node.Status.Phase
		}
		nodes[i] = n
	}
	return nodes
}

func stateText(state inspect.State) render.Styled {
	switch state {
	case inspect.Up:
		return render.Good(string(state))
	case inspect.Down, inspect.Disconnected:
		return render.Bad(strings.ToUpper(string(state)))
	}
	return render.Warn(string(state))
}

func (n Node) role() string {
	if n.InLayout {
		return n.Role
	}
	return "none"
}

func (n Node) disk() string {
	switch {
	case n.Role != api.TierStorage:
		return ""
	case n.Disk == nil:
		return render.Unknown
	}
	return render.Bar(n.Disk.Total-n.Disk.Available, n.Disk.Total)
}

func capacity(role string, bytes int64) string {
	switch {
	case role != api.TierStorage:
		return ""
	case bytes == 0:
		return render.Unknown
	}
	return render.Bytes(bytes)
}

// Nodes is the result of the nodes command.
type Nodes struct {
	render.Header
	Nodes []Node `json:"nodes"`

	several bool
}

// NewNodes lists the members of the clusters.
func NewNodes(clusters []*inspect.Cluster) *Nodes {
	result := &Nodes{Header: render.Kind("Nodes"), Nodes: []Node{}, several: len(clusters) > 1}
	for _, c := range clusters {
		result.Nodes = append(result.Nodes, nodesOf(c)...)
	}
	return result
}

// Text writes one row for each node, so that it can be searched with grep. A terminal that is too
// narrow for that gets a few lines for each.
func (r *Nodes) Text(p *render.Printer) {
	table := p.Table(wideUnless(r.several, "CLUSTER"), "NODE", "ID", "ZONE", "CAPACITY", "ROLE", "STATE", "POD", "HOST", "METADATA", "DATA", "+BACKING", "+VERSION")
	for _, n := range r.Nodes {
		table.Row(n.Cluster, n.Name, cmp.Or(n.ID, render.Unknown), n.Zone, capacity(n.Role, n.Capacity), n.role(), stateText(n.State),
			n.Pod, n.Host, n.MetadataClaim, strings.Join(n.DataClaims, ","), n.Backing, n.Version)
	}
	if p.Wide || table.Fits() {
		table.Flush()
		return
	}
	for i, n := range r.Nodes {
		if i > 0 {
			p.Blank()
		}
		if r.several {
			n.Name += " of " + n.Cluster
		}
		p.Line("%s   %s", render.Bold(n.Name), stateText(n.State))
		p.Line("  ID      %s", cmp.Or(n.ID, render.Unknown))
		p.Line("  Role    %s", listed(n.role(), n.Zone, capacity(n.Role, n.Capacity)))
		p.Line("  Pod     %s", listed(n.Pod, n.Host))
		p.Line("  Claims  %s", listed(append([]string{n.MetadataClaim}, n.DataClaims...)...))
	}
}

func listed(facts ...string) string {
	return cmp.Or(strings.Join(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }), " · "), "-")
}
