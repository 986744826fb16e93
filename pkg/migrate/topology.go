package migrate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// askAgain is how often a wait on Garage itself, which cannot be watched, looks again.
const askAgain = 5 * time.Second

// withMemo selects a cluster and reads a procedure's memo from it.
func withMemo[T any](s *inspect.Snapshot, namespace, name string, memo procedure.Memo[T]) (*inspect.Cluster, *T, error) {
	c, err := procedure.Select(s, namespace, name)
	if err != nil {
		return nil, nil, err
	}
	record, err := memo.Read(c)
	return c, record, err
}

// selecting is a Needs.Live that asks the Garage of the selected cluster.
func selecting(namespace, name string) func(*inspect.Snapshot) *inspect.Cluster {
	return func(s *inspect.Snapshot) *inspect.Cluster {
		c, _ := s.Select(namespace, name) // Next reports a name that selects nothing
		return c
	}
}

// onlyOne returns the name given, or else that of the only cluster that suits.
func onlyOne(s *inspect.Snapshot, name string, suits func(*inspect.Cluster) bool) string {
	if suited := slices.DeleteFunc(slices.Clone(s.Clusters()), func(c *inspect.Cluster) bool { return !suits(c) }); name == "" && len(suited) == 1 {
		return suited[0].Name
	}
	return name
}

func patchCluster(c *inspect.Cluster, what string, fields procedure.Fields) procedure.Write {
	return procedure.Patch(inspect.Clusters.Resource, c, what, fields)
}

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
		found.Add(upgradeCheck(), "no operator of v0.7.0 or later has finished a pass over %s", c.Name)
	case len(found) == 0 && !c.Converged():
		found.Add(c.Command("status", "--watch"), "%s has not converged: %s", c.Name,
			cmp.Or(inspect.OperatorSays(c.Current(api.Ready)), "the operator has not processed its latest spec"))
	}
	return found
}

func upgradeCheck() string { return render.Command("kubectl", "garage", "upgrade", "check") }

// layoutHindrances asks Garage whether the layout can take a change, or notes in the plan that it could not.
func layoutHindrances(c *inspect.Cluster, plan *procedure.Plan) (found inspect.Obstacles) {
	live, look := c.Live(), c.Command("layout", "--live")
	found = append(found, c.Follower()...)
	if live == nil {
		plan.Unchecked = append(plan.Unchecked, fmt.Sprintf("whether every node is up and the layout is settled: %v", c.LiveError()))
		return found
	}
	if down := downRoles(live); len(down) > 0 {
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

func downRoles(live *inspect.Live) (ids []string) {
	for _, role := range live.Layout.Roles {
		if !live.Up(role.ID) {
			ids = append(ids, role.ID)
		}
	}
	return ids
}

func shortIDs(ids []string) string {
	short := make([]string, len(ids))
	for i, id := range ids {
		short[i] = api.ShortID(id)
	}
	return render.Names(short)
}

// paced gives a wait its elapsed time, and has it ask Garage again.
func paced(move procedure.Move, since time.Time) procedure.Move {
	move.Since, move.Recheck = since, askAgain
	return move
}
