package migrate

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// retirement records an edge's gateways before their roles are removed.
type retirement struct {
	began
	// IDs is empty when Garage could not be asked; then the store's count of gateway roles has to do.
	IDs []string `json:"gatewayIds,omitempty"`
	// Others is how many gateway roles are not the edge's.
	Others int `json:"otherGateways"`
}

func newRetirement(edge *inspect.Cluster) retirement {
	r := retirement{began: begin(edge)}
	own := edge.Spec.Gateway.Replicas
	if live := edge.Live(); live != nil {
		for _, role := range live.Layout.Roles {
			running := slices.ContainsFunc(edge.Members, func(m *inspect.Member) bool { return m.ID() == role.ID })
			if role.Capacity == 0 && (running || slices.Contains(role.Tags, uidTag(edge))) {
				r.IDs = append(r.IDs, role.ID)
			}
		}
		own = len(r.IDs)
	}
	r.Others = max(gatewayRoles(edge)-own, 0)
	return r
}

func uidTag(c *inspect.Cluster) string { return api.TagClusterUID + string(c.UID) }

// gatewayRoles counts the gateways in the store's current layout.
func gatewayRoles(c *inspect.Cluster) int {
	history := cmp.Or(c.History(), &api.LayoutHistory{})
	for _, version := range history.Versions {
		if version.Version == history.CurrentVersion {
			return version.GatewayNodes
		}
	}
	return 0
}

// remain reports whether the store's layout still has any of the old gateways.
func (r retirement) remain(store *inspect.Cluster) bool {
	if live := store.Live(); live != nil && len(r.IDs) > 0 {
		return slices.ContainsFunc(r.IDs, func(id string) bool { return live.Role(id) != nil })
	}
	return gatewayRoles(store) > r.Others
}

// Gateways is the result of a migration that gives gateways new identities.
type Gateways struct {
	Retired []string `json:"retired"`
	Nodes   nodeIDs  `json:"nodes"`
	// Edit is what to change in the manifests.
	Edit string `json:"edit,omitempty"`
}

func (r retirement) result(c *inspect.Cluster) *Gateways {
	result := &Gateways{Retired: append([]string{}, r.IDs...), Nodes: nodeIDs{}}
	for _, m := range c.Members {
		if !m.Stores() {
			result.Nodes[m.Name] = m.ID()
		}
	}
	return result
}

// Text implements render.Result.
func (g *Gateways) Text(p *render.Printer) {
	p.Blank()
	table := p.Table("GATEWAY", "NEW ID")
	for _, name := range slices.Sorted(maps.Keys(g.Nodes)) {
		table.Row(name, cmp.Or(shownID(g.Nodes[name]), render.Unknown))
	}
	table.Flush()
	if len(g.Retired) > 0 {
		p.Line("Out of the layout: %s.", shortIDs(g.Retired))
	}
	if g.Edit != "" {
		p.Line("%s", g.Edit)
	}
}
