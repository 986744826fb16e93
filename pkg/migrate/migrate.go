// Package migrate holds the procedures that take a cluster through the operator's migrations.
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

// Identity is one node's Garage ID on both sides of a migration.
type Identity struct {
	Node   string `json:"node"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// Identities is the proof that a migration kept every node.
type Identities []Identity

func compareIDs(before, after nodeIDs) Identities {
	identities := Identities{}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		identities = append(identities, Identity{name, before[name], after[name]})
	}
	return identities
}

// changes lists the nodes that did not keep their identity.
func (all Identities) changes(c *inspect.Cluster) (changed []inspect.Obstacle) {
	for _, id := range all {
		if id.Before != id.After {
			changed = append(changed, inspect.Obstaclef(c.Command("nodes", "--live"), "%s was %s and is now %s", id.Node, api.ShortID(id.Before), cmp.Or(api.ShortID(id.After), "gone")))
		}
	}
	return changed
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
		table.Row(id.Node, id.Before[:min(len(id.Before), 16)], id.After[:min(len(id.After), 16)], kept)
	}
	table.Flush()
}

// removals deletes entries from the specs that hold them: the GarageNodes first, because the
// operator does not sync their copies while it is blocked, and the cluster last, which wakes it.
func removals(c *inspect.Cluster, overrides inspect.Overrides, what string) []procedure.Write {
	pointers := map[*api.Node][]string{}
	var secrets []string
	for _, o := range overrides.InSpecs() {
		pointers[o.Node], secrets = append(pointers[o.Node], o.Path), append(secrets, o.Env.Value)
	}
	var writes []procedure.Write
	for _, m := range c.Members {
		if m.Node != nil && pointers[m.Node] != nil {
			writes = append(writes, procedure.Remove(inspect.Nodes.Resource, m.Node, what, pointers[m.Node]...).Hiding(secrets...))
		}
	}
	if pointers[nil] != nil {
		writes = append(writes, procedure.Remove(inspect.Clusters.Resource, c, what, pointers[nil]...).Hiding(secrets...))
	}
	return writes
}

// awaitConvergence follows the operator until it has finished with the cluster, and then returns
// nil. Its phase and Ready are stale or alarming throughout a healthy rollout, so Pods decide.
func awaitConvergence(c *inspect.Cluster) *procedure.Move {
	wait := func(format string, args ...any) *procedure.Move { return new(procedure.Wait(format, args...)) }
	for _, m := range c.Members {
		if a := m.Assess(); a.State == inspect.Down && (a.PendingClaim != nil || inspect.TroubleOf(m.Pod, c.Snapshot.Now).Fault) {
			return new(procedure.Fail("a node does not come up; the operator goes on by itself once it does", inspect.Obstaclef(m.Look(), "%s is down: %s", m.Name, a.Why)))
		}
	}
	ready := c.Current(api.Ready)
	switch frozen := c.Frozen(); {
	case frozen == inspect.FrozenOperatorDown || c.Spec.Maintenance.Suspended:
		return wait("held up because %s", frozen)
	case len(c.UnlabelledPods()) > 0 && !c.Converged():
		return new(procedure.Fail("the operator cannot go on by itself", inspect.Obstaclef(c.Command("migrate", "statefulset")+", then run this again",
			"it does not find the Pods that operator v0.5 made, which lack the label %s", api.LabelCluster)))
	case c.Status.StorageRollout != nil:
		return wait("the operator is replacing the Pod of %s", c.Status.StorageRollout.NodeName)
	case ready.Reason == api.ReasonReconcileFailed && !api.Passing(ready.Message) && !api.Mentions(ready.Message, api.MsgMigrationWaiting, api.MsgMigrationBlocked):
		return wait("waiting for the operator, which says: %s", inspect.OperatorSays(ready))
	case !c.Converged():
		return wait("waiting for the operator to converge")
	}
	for _, m := range c.Members {
		if (m.Node != nil && !m.Serving()) || (m.Node == nil && !inspect.PodReady(m.Pod)) {
			return wait("waiting for %s to be ready", m.Name)
		}
	}
	return nil
}
