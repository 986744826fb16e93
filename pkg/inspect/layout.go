package inspect

import (
	"cmp"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/quorum"
)

// Health is Garage's own answer, else the operator's last copy of it, else nil.
func (c *Cluster) Health() *api.Health {
	if live := c.Live(); live != nil {
		return live.Health
	}
	return cmp.Or(c.Store, c).Status.Health
}

// History is Garage's own answer, else the operator's last copy of it, else nil.
func (c *Cluster) History() *api.LayoutHistory {
	if live := c.Live(); live != nil {
		return live.History
	}
	return cmp.Or(c.Store, c).Status.LayoutHistory
}

// RoleID is the member's ID in Layout: its Garage ID, or its name where only Garage knows that.
func (m *Member) RoleID() string { return cmp.Or(m.ID(), m.Name) }

// Layout is the store's layout: Garage's own, else as the members describe it. The latter is not
// complete when the store has storage that no object here stands for, such as another site's.
func (c *Cluster) Layout() (layout quorum.Layout, complete bool) {
	store := cmp.Or(c.Store, c)
	if store.Spec.Storage != nil {
		layout.Factor, layout.Mode = store.Factor(), quorum.Mode(store.Mode())
	}
	layout.Unsettled = c.History() != nil && !c.History().Settled()
	if live := c.Live(); live != nil {
		return live.layout(layout), true
	}
	layout.AtLeastZones = store.Spec.Replication.MinZones
	copies := 0
	for _, m := range c.Peers() {
		if !m.HoldsRole() {
			continue
		}
		role := quorum.Role{ID: m.RoleID(), Zone: m.Zone(), Capacity: m.Capacity(), Disk: (*quorum.Disk)(m.Disk())}
		if m.Stores() {
			role.Capacity = max(role.Capacity, quorum.Partitions) // a legacy Pod's is not known
		}
		if m.Node != nil {
			role.Stored, copies = &m.Node.Status.Partitions, copies+m.Node.Status.Partitions
		}
		layout.Roles = append(layout.Roles, role)
	}
	if copies != layout.Factor*quorum.Partitions { // absent or stale
		layout = layout.With()
	}
	counted := 0
	if health := c.Health(); health != nil && store.Status.StorageDrain == nil {
		counted = health.StorageNodes
	}
	return layout, store.Spec.Storage != nil && len(store.Spec.RemoteClusters) == 0 && len(layout.Storage()) >= counted
}

func (l *Live) layout(layout quorum.Layout) quorum.Layout {
	layout.AtLeastZones = l.Layout.Parameters.ZoneRedundancy.AtLeast
	copies := 0
	for _, r := range l.Layout.Roles {
		role := quorum.Role{ID: r.ID, Zone: r.Zone, Capacity: r.Capacity, Stored: &r.Partitions}
		for _, n := range l.Nodes {
			if n.ID == r.ID {
				role.Disk = (*quorum.Disk)(n.Data)
			}
		}
		layout.Roles, copies = append(layout.Roles, role), copies+r.Partitions
	}
	layout.Factor = cmp.Or(copies/quorum.Partitions, layout.Factor)
	return layout
}

// FactorDropped reports whether the layout has been left with another replication factor than the
// spec asks for. The record of a migration that has ended says so, unless Garage shows otherwise.
func (c *Cluster) FactorDropped() bool {
	record := c.Status.FactorMigration
	if record == nil || record.Running() || (record.Phase == api.FactorCompleted) == (record.ToFactor == c.Factor()) {
		return false
	}
	return c.Live() == nil || c.Live().layout(quorum.Layout{}).Factor != c.Factor()
}

// OutIDs are the identities in Layout that are known not to be serving.
func (c *Cluster) OutIDs() []string {
	var out []string
	if live := c.Live(); live != nil {
		for _, role := range live.Layout.Roles {
			if !live.Up(role.ID) {
				out = append(out, role.ID)
			}
		}
	}
	// Garage takes some seconds to miss a peer whose Pod has died.
	for _, m := range c.Peers() {
		if live := c.Live(); m.HoldsRole() && m.Assess().State.Out() && (live == nil || live.Up(m.ID())) {
			out = append(out, m.RoleID())
		}
	}
	return out
}
