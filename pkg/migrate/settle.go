package migrate

import (
	"cmp"
	"fmt"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
	"github.com/kubectl-garage/kubectl-garage/pkg/upgrade"
)

// unsettled lists why the cluster is in no state to begin a change of its topology.
func unsettled(c *inspect.Cluster) inspect.Obstacles {
	found := c.Busy()
	if len(found) > 0 {
		return found
	}
	for _, m := range c.Members {
		if a := m.Assess(); m.Cycling() || m.Draining() {
			found.Add(c.Command("status", "--watch"), "%s is being cycled or drained", m.Name)
		} else if a.State != inspect.Up && a.State != inspect.StateUnknown {
			found.Add(m.Look(), "%s is %s: %s", m.Name, a.State, a.Why)
		}
	}
	switch {
	case !c.Status.Conditions.Get(api.StorageRolloutReady).Present():
		found.Add(upgrade.CheckCommand, "no operator of v0.7.0 or later has finished a pass over %s", c.Name)
	case len(found) == 0 && !c.Converged():
		found.Add(c.Command("status", "--watch"), "%s has not converged: %s", c.Name,
			cmp.Or(inspect.OperatorSays(c.Current(api.Ready)), "the operator has not processed its latest spec"))
	}
	return found
}

// layoutHindrances asks Garage whether the layout can take a change, or notes in the plan that it could not.
func layoutHindrances(c *inspect.Cluster, plan *procedure.Plan) inspect.Obstacles {
	live, look, found := c.Live(), c.Command("layout", "--live"), inspect.Obstacles(c.Follower())
	if live == nil {
		plan.Unchecked = append(plan.Unchecked, fmt.Sprintf("whether every node is up and the layout is settled: %v", c.LiveError()))
		return found
	}
	if down := c.OutIDs(); len(down) > 0 {
		found.Add(look, "Garage cannot reach %s", shortIDs(down))
	}
	if live.Layout.Staged() {
		found.Add(look, "someone has staged layout changes, and the operator applies none but its own; apply or revert them")
	}
	if !live.History.Settled() {
		found.Add(look, "an earlier layout change has not settled")
	}
	return found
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
