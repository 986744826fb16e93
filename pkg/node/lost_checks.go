package node

import (
	"slices"

	"github.com/kubectl-garage/kubectl-garage/internal/admin"
	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// unfitForLoss is what rules the recovery out, whatever state the store is in.
func unfitForLoss(m *inspect.Member) (found inspect.Obstacles) {
	c := m.Cluster
	switch {
	case !m.Stores():
		found.Add("let its Pod start on an empty volume", "%s is a gateway; it holds no data, and the operator adopts its new identity by itself", m.Name)
	case m.Backing() == inspect.NodeLocal:
		found.Add(c.Report(), "%s belongs to a node-local pool, which pins its identity; no way to release that is known", m.Name)
	case m.Node.Spec.NodeID != "":
		found.Add("start Garage with a saved copy of its node_key on empty volumes, then: "+c.Command("repair", "Tables"),
			"spec.nodeId pins the identity of %s for good, and the operator releases a pinned node only after a drain, which needs it running", m.Name)
	case m.ID() == "":
		found.Add(m.Command("drain", "--abandon"), "%s has never joined, so nothing of it is lost", m.Name)
	case m.Cycling() || m.Sibling():
		found.Add(c.Report(), "%s is part of an unfinished cycle", m.Name)
	case c.Factor() < 2:
		found.Add("restore its volumes from a backup", "at replication factor 1 no other node has a copy of its data")
	}
	return found
}

// wiped reports whether the node's Pod runs again, under another identity than the node's.
func wiped(m *inspect.Member) bool {
	return inspect.PodReady(m.Pod) && (api.Mentions(m.Condition(api.Ready).Message, api.MsgNewIdentity) ||
		(m.Cluster.Live() != nil && slices.ContainsFunc(m.Cluster.Live().Nodes, func(n admin.Node) bool { return n.Up && n.Hostname == m.Pod.Name && n.ID != m.ID() })))
}

// whyLost continues "NAME is ".
func whyLost(m *inspect.Member) string {
	if wiped(m) {
		return "running with a new identity, and Garage cannot reach the old one"
	}
	return "out of Garage's reach, and its Pod " + inspect.TroubleOf(m.Pod, m.Cluster.Snapshot.Now).Text
}

// lossObstacles demands proof that this identity is down and that every other one is up. No flag
// stands in for that proof, because the recovery itself needs Garage to answer.
func lossObstacles(m *inspect.Member, successor string) (found inspect.Obstacles) {
	c, live := m.Cluster, m.Cluster.Live()
	found = c.Busy()
	if other, _ := lostMemo.Read(c); other != nil {
		found.Add(render.Plugin(c.Namespace, "replace", "node", other.Old.Name, "--lost"), "the recovery of %s is not finished", other.Old.Name)
	}
	found = append(found, c.Follower()...)
	for _, other := range c.Members {
		switch a := other.Assess(); {
		case other == m, other.Name == successor && awaitsRole(other):
		case awaitsRole(other):
			found.Add(m.Command("replace", other.Name, "--lost"), "%s is waiting to join, and can take the lost node's place", other.Name)
		case a.State != inspect.Up && !other.Stores():
			found.Add(other.Look(), "%s is %s, and no node can join until it is back: %s", other.Name, a.State, a.Why)
		case a.State != inspect.Up:
			found.Add(other.Look(), "%s is %s too, and may hold the last copy of some data: %s", other.Name, a.State, a.Why)
		case other.Node != nil && other.Node.Spec.Maintenance.Suspended:
			found.Add(other.Command("resume"), "%s is suspended", other.Name)
		case other.Cycling() || other.Draining():
			found.Add(c.Command("status"), "%s is being cycled or drained", other.Name)
		}
	}
	if live == nil {
		found.Add(c.Command("status", "--live"), "only Garage can prove that %s is down, and it did not answer: %v", api.ShortID(m.ID()), c.LiveError())
		return found
	}
	switch {
	case live.Up(m.ID()):
		found.Add(m.Command("cycle"), "Garage reaches %s (%s), so it is not lost", m.Name, api.ShortID(m.ID()))
	case inspect.PodReady(m.Pod) && !wiped(m):
		found.Add(m.Look(), "the Pod of %s runs, and nothing shows that it has lost its identity; this may be a network fault", m.Name)
	}
	if down := othersDown(c, m.ID(), ""); len(down) > 0 && len(found) == 0 {
		found.Add(c.Command("layout", "--live"), "Garage cannot reach %s either, which may hold the last copy of some data", render.Names(down))
	}
	if live.Layout.StagedParameters != nil || slices.ContainsFunc(live.Layout.StagedRoles, func(r admin.Role) bool { return !r.Remove || r.ID != m.ID() }) {
		found = append(found, foreignStaging(c))
	}
	if !live.History.Settled() {
		found.Add(c.Command("layout", "skip-dead-nodes"), "an earlier layout change has not settled, and may be waiting for the dead node")
	}
	return found
}

// awaitsRole reports whether someone has already created a storage node that has yet to join.
func awaitsRole(m *inspect.Member) bool {
	return m != nil && m.Backing() == inspect.Manual && m.Stores() && !departing(m) && !m.HoldsRole() && m.Assess().State == inspect.Joining
}

// othersDown names the roles that Garage cannot reach, apart from the lost one and its successor's.
func othersDown(c *inspect.Cluster, lostID, successor string) []string {
	var ids []string
	for _, role := range c.Live().Layout.Roles {
		if role.ID != lostID && !c.Live().Up(role.ID) {
			ids = append(ids, role.ID)
		}
	}
	return slices.DeleteFunc(memberNames(c, ids), func(name string) bool { return name == successor })
}

// successorObstacles is what stands in the way of a Manual replacement.
func (p *Lost) successorObstacles(plan *procedure.Plan, old *inspect.Member, manifest *Manifest) inspect.Obstacles {
	c, name := old.Cluster, manifest.Metadata.Name
	found := p.creationObstacles(c, manifest, old, true)
	if inspect.Nodes.Get(c.Snapshot, c.Namespace, name) != nil {
		found.Add("choose another name", "a GarageNode %s exists", name)
	}
	if manifest.spec.External != nil || manifest.spec.Gateway {
		found.Add("", "the replacement has to be a storage node that the operator runs")
		return found
	}
	return append(found, p.roomObstacles(plan, old, name, manifest.spec)...)
}

// roomObstacles is why the store could not hold its data with that replacement. One that takes the
// very same role, on volumes no smaller, needs no proof: a recovery should not wait for one.
func (p *Lost) roomObstacles(plan *procedure.Plan, old *inspect.Member, name string, spec api.NodeSpec) inspect.Obstacles {
	c := old.Cluster
	role, had, has := newRole(c, name, spec), dataSize(c, old.Node.Spec.Storage), dataSize(c, spec.Storage)
	if role.Zone == old.Zone() && role.Capacity == old.Capacity() && !had.IsZero() && has.Cmp(had) >= 0 {
		return nil
	}
	return p.weight.room(plan, c, []*inspect.Member{old}, "give the new node another --zone or more --data", role)
}
