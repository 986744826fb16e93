package node

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubectl-garage/kubectl-garage/internal/admin"
	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// gateOpen is the operator's own test before it removes capacity, read from status as it does.
func gateOpen(c *inspect.Cluster) bool {
	owner := cmp.Or(c.Owner, c)
	if owner.Shape() == api.ShapeHandle {
		return owner.Current(api.ManagementHandleReady).True()
	}
	return owner.Mode() == api.ModeConsistent && owner.Status.FactorMigration == nil && owner.Status.StorageRollout == nil &&
		owner.Current(api.StorageRolloutReady).True() && owner.Status.Health.Full()
}

// removalObstacles is everything that stands in the way of taking any storage node out of the
// cluster, including what admission does not check. Unchecked needs an answer from Garage.
func removalObstacles(c *inspect.Cluster) (found inspect.Obstacles, unchecked []string) {
	if c.Owner == nil {
		found.Add("", "the cluster that %s connects to does not exist", c.Name)
		return found, nil
	}
	found = append(found, c.Busy()...)
	owner, status := c.Owner, c.Owner.Command("status")
	if owner.Shape() != api.ShapeHandle {
		if !owner.Status.Conditions.Get(api.StorageRolloutReady).Present() {
			found.Add(render.Command("kubectl", "garage", "upgrade", "check"), "no operator of v0.7.0 or later has reconciled the cluster; older ones remove a node without proving that its data was copied")
		}
		if owner.Mode() != api.ModeConsistent {
			found.Add("set spec.replication.consistencyMode: consistent, and wait for the rollout", "the consistency mode is %s, and the operator removes capacity only in consistent mode", owner.Mode())
		}
	}
	if record := owner.Status.FactorMigration; record != nil && !record.Running() {
		found.Add(owner.Command("migrate", "replication-factor", "--clear"), "the record of a finished factor migration is still in status; the node would lose its role and then could not be deleted")
	}
	found = append(found, c.Follower()...)
	before := len(found)
	for _, m := range c.Members {
		switch a := m.Assess(); {
		case m.Node != nil && m.Node.Spec.Maintenance.Suspended:
			found.Add(m.Command("resume"), "%s is suspended", m.Name)
		case m.Cycling():
			found.Add(m.Command("cycle"), "%s is being cycled", m.Name)
		case m.Draining() && m.OwnDrain() == nil:
			found.Add(m.Command("drain"), "a drain of %s is waiting to begin", m.Name)
		case a.State != inspect.Up && a.State != inspect.StateUnknown && !m.Sibling():
			found.Add(m.Look(), "%s is %s: %s", m.Name, a.State, a.Why)
		}
	}
	if health := c.Health(); len(found) == before && health != nil && !health.Full() {
		found.Add(status, "the store is not fully healthy: %d of %d storage nodes are up", health.StorageNodesOK, health.StorageNodes)
	}
	if len(found) == 0 && !gateOpen(c) {
		found.Add(status+" --watch", "the operator does not report the cluster as settled and fully healthy yet: %s",
			cmp.Or(inspect.OperatorSays(owner.Status.Conditions.Get(api.StorageRolloutReady)), "it has no status"))
	}
	if peers := c.UnverifiedPeers(); len(peers) > 0 {
		found.Add(inspect.UnverifiedRemedy, "the drain would block for good, because the operator cannot verify %s", render.Names(peers))
	}
	live := c.Live()
	if live == nil {
		return found, []string{fmt.Sprintf("whether the store is healthy, has staged changes or has roles of unknown nodes: %v", c.LiveError())}
	}
	if live.Layout.Staged() {
		found.Add(owner.Command("layout", "--live"), "someone has staged layout changes, and the operator applies none but its own; apply or revert them")
	}
	if !live.History.Settled() {
		found.Add(owner.Command("layout", "--live"), "an earlier layout change is still moving data")
	}
	return found, nil
}

// lost reports whether the node has been declared lost, which cannot be withdrawn.
func lost(m *inspect.Member) bool { return m.Node.Annotations[annotate.AcknowledgeLostSource] != "" }

// roleObstacles is what keeps the operator from giving any node a role, or retiring a gateway's.
func roleObstacles(c *inspect.Cluster) inspect.Obstacles {
	found := c.Busy()
	if c.Status.ObservedGeneration == 0 {
		found.Add(c.Command("status", "--watch"), "the operator has not set the cluster up yet; a node created before that blocks it for good")
	}
	found = append(found, c.Follower()...)
	ours := map[string]bool{}
	for _, m := range c.Members {
		ours[m.ID()] = true
		if a := m.Assess(); a.State == inspect.Down || a.State == inspect.Disconnected {
			found.Add(m.Look(), "%s is %s, and the operator adds or retires no role until it is back: %s", m.Name, a.State, a.Why)
		}
	}
	// The first nodes of a cluster stay staged until there are enough of them.
	if live := c.Live(); live != nil && (live.Layout.StagedParameters != nil ||
		slices.ContainsFunc(live.Layout.StagedRoles, func(r admin.Role) bool { return r.Remove || !ours[r.ID] })) {
		found = append(found, foreignStaging(c))
	}
	return found
}

func foreignStaging(c *inspect.Cluster) inspect.Obstacle {
	return inspect.Obstaclef(cmp.Or(c.Owner, c).Command("layout", "--live"), "someone has staged layout changes; apply or revert them")
}
