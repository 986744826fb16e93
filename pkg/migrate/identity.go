package migrate

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// nodeIDs maps each member whose identity is known to it.
type nodeIDs map[string]string

func idsOf(c *inspect.Cluster) nodeIDs {
	ids := nodeIDs{}
	for _, m := range c.Members {
		if m.ID() != "" {
			ids[m.Name] = m.ID()
		}
	}
	return ids
}

// baseline is the part of a memo that the end of a migration is compared with.
type baseline struct {
	began
	IDs nodeIDs `json:"nodeIds,omitempty"`
}

// newBaseline leaves out gateways with no metadata claim, to which each restart gives a new identity.
func newBaseline(c *inspect.Cluster) baseline {
	ids := idsOf(c)
	for _, m := range c.Members {
		if metadata, _ := m.Claims(); metadata == "" && !m.Stores() && m.Pod != nil {
			delete(ids, m.Name)
		}
	}
	return baseline{begin(c), ids}
}

// Identity is one node's Garage ID on both sides of a migration.
type Identity struct {
	Node   string `json:"node"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// Identities is the proof that a migration kept every node.
type Identities []Identity

func (b baseline) compare(c *inspect.Cluster) Identities {
	identities, after := Identities{}, idsOf(c)
	for _, name := range slices.Sorted(maps.Keys(b.IDs)) {
		identities = append(identities, Identity{name, b.IDs[name], after[name]})
	}
	return identities
}

// changes lists the nodes that did not keep their identity.
func (all Identities) changes(c *inspect.Cluster) (changed inspect.Obstacles) {
	for _, id := range all {
		if id.Before != id.After {
			changed.Add(c.Command("nodes", "--live"), "%s was %s and is now %s", id.Node, api.ShortID(id.Before), cmp.Or(api.ShortID(id.After), "gone"))
		}
	}
	return changed
}

// conclude is a migration's last move, which is done only if every node kept its identity.
func (all Identities) conclude(c *inspect.Cluster, format string, args ...any) procedure.Move {
	if changed := all.changes(c); len(changed) > 0 {
		return procedure.Fail("the migration ended, and not every node kept its identity", changed...).Showing(all)
	}
	return procedure.Done(format, args...).Showing(all)
}

// Text implements render.Result.
func (all Identities) Text(p *render.Printer) {
	if len(all) == 0 {
		return
	}
	p.Blank()
	table := p.Table("NODE", "ID BEFORE", "ID AFTER", "KEPT")
	for _, id := range all {
		kept := render.Good("yes")
		if id.Before != id.After {
			kept = render.Bad("NO")
		}
		table.Row(id.Node, shownID(id.Before), shownID(id.After), kept)
	}
	table.Flush()
}

func shortIDs(ids []string) string {
	short := make([]string, len(ids))
	for i, id := range ids {
		short[i] = api.ShortID(id)
	}
	return render.Names(short)
}

// shownID is as much of an ID as Garage's own tables show.
func shownID(id string) string { return id[:min(len(id), 16)] }
