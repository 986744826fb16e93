package node

import (
	"cmp"
	"slices"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

const noRestarts = "Until it ends, restart no Garage Pod: the operator cannot recover from that."

// Drain moves a node's data to the others, and may then delete the node.
type Drain struct {
	Namespace, Name string
	Delete          bool
	// Cancel withdraws the request instead.
	Cancel bool

	departure
	weight    weight
	requested once
}

// Needs implements procedure.Procedure.
func (p *Drain) Needs() procedure.Needs {
	verbs := []string{"patch"}
	if p.Delete {
		verbs = append(verbs, "delete")
	}
	return procedure.Needs{
		Namespace: p.Namespace,
		Reads:     inspect.Workloads(),
		Live: func(s *inspect.Snapshot) *inspect.Cluster {
			if m, err := Find(s, p.Namespace, p.Name); err == nil && !departing(m) && !p.Cancel {
				return m.Cluster
			}
			return nil
		},
		Probe:  p.weight.probe,
		Rights: procedure.May(inspect.Nodes.Resource, verbs...),
	}
}

// Next implements procedure.Procedure.
func (p *Drain) Next(s *inspect.Snapshot) procedure.Move {
	m, end := p.track(s, p.Namespace, p.Name)
	switch {
	case end != nil:
		return *end
	case p.Cancel:
		return cancelDrain(m)
	case p.requested.undone(departing(m)):
		return withdrawn(m)
	}
	if found := unfitForDrain(m); len(found) > 0 {
		return procedure.Refuse(m.Name+" cannot be drained", found...)
	}
	if !m.Stores() && !p.Delete {
		return procedure.Refuse(m.Name+" cannot be drained", inspect.Obstaclef(m.Command("drain", "--delete"), "a gateway holds no data; deleting it retires its role"))
	}
	plan := retirement(&procedure.Plan{}, m, p.Delete).GitEdit(m.Node, "remove the GarageNode "+m.Name+" once it is deleted")
	return p.weight.retire(plan, m, p.Delete, render.Plugin(p.Namespace, "add", "node", "NAME", "--like", m.Name))
}

func withdrawn(m *inspect.Member) procedure.Move {
	return procedure.Fail("the drain of " + m.Name + " was withdrawn by someone else")
}

func departing(m *inspect.Member) bool { return m.Draining() || api.Deleting(m.Node) }

// unfitForDrain is what makes the node another command's business.
func unfitForDrain(m *inspect.Member) (found inspect.Obstacles) {
	c := m.Cluster
	switch owned := m.Backing() == inspect.Auto && !m.Sibling(); {
	case m.Cycling():
		found.Add(m.Command("cycle"), "%s is being cycled, which drains and deletes it", m.Name)
	case m.Backing() == inspect.NodeLocal:
		found.Add("change the selector of the pool "+m.Node.Spec.Pool, "%s belongs to a node-local pool, which would re-create it", m.Name)
	case m.Node.Status.ParentDeletion != 0:
		found.Add(scaleCommand(c, m.Tier(), replicas(c, m.Tier())), "a scale-down is removing %s", m.Name)
	case owned && m.OwnDrain() == nil: // once a drain is open, only finishing it unlocks the cluster
		found = append(found, ownedObstacle(m))
	case lost(m) && m.OwnDrain() == nil:
		found.Add(m.Command("replace", "--lost"), "%s has been declared lost, and the operator does not finish that by itself", m.Name)
	case m.ID() == "":
		found.Add(m.Command("drain", "--abandon"), "%s has never joined, so there is nothing to drain", m.Name)
	}
	return found
}

func ownedObstacle(m *inspect.Member) inspect.Obstacle {
	const owned = "the cluster owns %s and would re-create it"
	c, fewer := m.Cluster, replicas(m.Cluster, m.Tier())-1
	shrink, replace := "to shrink the cluster: "+scaleCommand(c, m.Tier(), fewer), "to replace the node: "+m.Command("cycle")
	switch {
	case !m.Stores():
		return inspect.Obstaclef(shrink, owned, m.Name)
	case belowFactor(c, fewer):
		return inspect.Obstaclef(replace, owned+", and at replication factor %d it cannot shrink", m.Name, c.Factor())
	}
	return inspect.Obstaclef(shrink+"; "+replace, owned, m.Name)
}

// retirement adds to a plan what remains of a node's removal.
func retirement(plan *procedure.Plan, m *inspect.Member, remove bool) *procedure.Plan {
	if m.Stores() && !m.Prepared() {
		plan.OneWay("Drain %s (%s); this takes %s more than copying its data does", m.Name, api.ShortID(m.ID()), m.Cluster.QuietPeriod()).Note(noRestarts)
	}
	switch {
	case !remove:
		return plan.Note("A drained node locks its cluster until it is deleted; --delete does that too.")
	case m.Backing() == inspect.External:
		return plan.OneWay("Delete %s; stopping its process is up to you", m.Name)
	case m.Backing() == inspect.Auto && !m.Sibling():
		plan.Note("The cluster will re-create %s, which cannot start until you delete its old claims.", m.Name)
	}
	return plan.OneWay("Delete %s; %s", m.Name, claimsFate(m.Cluster, m.Tier()))
}

func claimsFate(c *inspect.Cluster, name string) string {
	if t := tier(c, name); t != nil && t.Retention != nil && t.Retention.WhenDeleted == "Delete" {
		return "the cluster's pvcRetentionPolicy deletes its claims too"
	}
	return "its claims stay"
}

// retire makes the next move in a node's removal.
func (w weight) retire(plan *procedure.Plan, m *inspect.Member, remove bool, makeRoom string) procedure.Move {
	deletion := procedure.Delete(inspect.Nodes.Resource, m.Node, "delete it")
	switch {
	case api.Deleting(m.Node):
		return deleting(m)
	case m.Prepared() && remove:
		return procedure.Act(plan, deletion)
	case m.Prepared():
		return procedure.Done("%s is drained and safe to delete", m.Name).Showing(&prepared{identityOf(m), m.Command("drain", "--delete")})
	case m.Draining():
		move := draining(m)
		if remove && move.State == procedure.StateWait {
			move.Plan, move.CarriesOn = plan, move.CarriesOn+" The drained node then locks the cluster until it is deleted."
		}
		return move
	}
	if found := w.departureObstacles(plan, m, makeRoom); len(found) > 0 {
		return procedure.Refuse(m.Name+" cannot be removed", found...)
	}
	if !m.Stores() {
		return procedure.Act(plan, deletion)
	}
	return procedure.Act(plan, requestDrain(m))
}

func requestDrain(m *inspect.Member) procedure.Write {
	return procedure.Annotate(inspect.Nodes.Resource, m.Node, "request the drain", annotate.Drain, api.True)
}

func withdrawDrain(m *inspect.Member) procedure.Write {
	return procedure.Annotate(inspect.Nodes.Resource, m.Node, "withdraw the drain", annotate.Drain, nil)
}

func (w weight) departureObstacles(plan *procedure.Plan, m *inspect.Member, makeRoom string) inspect.Obstacles {
	c := m.Cluster
	if !m.Stores() {
		// A gateway has to see the layout that removes it, so its finalizer waits for it while it is down.
		return roleObstacles(c)
	}
	found := w.removal(plan, c, []*inspect.Member{m}, makeRoom)
	for _, source := range c.Members {
		if m.Sibling() && source.Node != nil && source.Node.SiblingName() == m.Name && !source.Requested(annotate.Cycle) {
			// Removing its replacement is what ends a cancelled cycle.
			found = slices.DeleteFunc(found, func(o inspect.Obstacle) bool { return o.Remedy == source.Command("cycle") })
		}
	}
	if m.Assess().State == inspect.Down {
		found.Add(m.Command("replace", "--lost"), "a drain needs %s running; if its disk is gone for good, replace it instead", m.Name)
	}
	return found
}

// draining follows a drain that has been requested.
func draining(m *inspect.Member) procedure.Move {
	if stuck := m.DrainStuck(); stuck != nil {
		return procedure.Fail("the drain of "+m.Name+" is stuck", *stuck)
	}
	move := procedure.Following(m.DrainWork())
	move.Summary = "draining " + m.Name + ": " + move.Summary + whyHeldUp(m.Cluster)
	move.CarriesOn = "The operator carries on with the drain. Restart no Garage Pod until it ends."
	return move
}

func deleting(m *inspect.Member) procedure.Move {
	return procedure.Following(inspect.Work{Since: m.Node.DeletionTimestamp.Time,
		Step: "waiting for the operator to release " + m.Name + whyHeldUp(m.Cluster)})
}

func cancelDrain(m *inspect.Member) procedure.Move {
	const refusal = "the drain cannot be withdrawn"
	switch {
	case m.OwnDrain() != nil || api.Deleting(m.Node):
		return procedure.Refuse(refusal, inspect.Obstaclef(m.Command("drain", "--delete"), "%s has begun to drain, and the operator admits no way back", m.Name))
	case !m.Draining():
		return procedure.Done("%s is not being drained", m.Name)
	case m.Cycling() || lost(m) || m.Node.Status.ParentDeletion != 0:
		return procedure.Refuse(refusal, unfitForDrain(m)...)
	}
	return procedure.Act((&procedure.Plan{}).Step("Withdraw the request to drain %s", m.Name), withdrawDrain(m))
}

// departure remembers the very object that is being removed, so that a namesake is left alone.
type departure struct{ seen *inspect.Member }

// track returns the node, or else the last move.
func (d *departure) track(s *inspect.Snapshot, namespace, name string) (*inspect.Member, *procedure.Move) {
	m, err := Find(s, namespace, name)
	if err == nil && (d.seen == nil || d.seen.Node.UID == m.Node.UID) {
		d.seen = m
		return m, nil
	}
	if d.seen != nil && m != nil && d.seen.Node.UID != m.Node.UID {
		return nil, new(procedure.Fail(name+" is gone, but a new "+name+" has been created",
			inspect.Obstaclef("remove it from its source, then: "+m.Command("drain", "--abandon"), "it refuses the old node's claims and fails every other node")))
	}
	old := named(name)
	if d.seen != nil {
		old = predecessorOf(d.seen)
	}
	for _, c := range s.Clusters() {
		result := &removed{Identity: old.Identity, ClaimsLeft: old.leftClaims(c), namespace: namespace}
		switch {
		case m != nil:
		case drainOpenFor(c, name):
			return nil, new(procedure.Wait("waiting for the operator to close the drain"))
		case d.seen != nil && d.seen.Cluster.UID == c.UID:
			return nil, new(procedure.Done("%s is deleted", name).Showing(result))
		case d.seen == nil && len(result.ClaimsLeft) > 0:
			return nil, new(procedure.Done("nothing to do: %s is already deleted", name).Showing(result))
		}
	}
	return nil, new(procedure.Invalid(err))
}

func drainOpenFor(c *inspect.Cluster, name string) bool {
	drain := cmp.Or(c.Owner, c).Status.StorageDrain
	return drain != nil && drain.Actor.Name == name
}

// prepared is a drained node that still exists.
type prepared struct {
	Identity
	Remedy string `json:"remedy"`
}

func (r *prepared) Text(p *render.Printer) {
	p.Item(render.Warn("!"), "Until it is deleted, the cluster is locked: no spec edit, new node, other drain or one-shot request goes through.", r.Remedy)
}
