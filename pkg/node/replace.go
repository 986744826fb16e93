package node

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// The new node outlives the old one, so it keeps the record.
const replacesMemo procedure.Memo[predecessor] = "replaces"

// Replace adds a node modelled on another, then drains and deletes that one.
type Replace struct {
	Namespace, Old, New string
	Template

	weight             weight
	created, requested once
}

// Needs implements procedure.Procedure.
func (p *Replace) Needs() procedure.Needs {
	return procedure.Needs{
		Namespace: p.Namespace,
		Reads:     inspect.Workloads(),
		Follow:    roomFor(p.Namespace, p.New),
		Live: func(s *inspect.Snapshot) *inspect.Cluster {
			if old, err := Find(s, p.Namespace, p.Old); err == nil && !departing(old) {
				return old.Cluster
			}
			return nil
		},
		Probe:  p.weight.probe,
		Rights: procedure.May(inspect.Nodes.Resource, "create", "patch", "delete"),
	}
}

// Next implements procedure.Procedure.
func (p *Replace) Next(s *inspect.Snapshot) procedure.Move {
	if p.Old == p.New {
		return procedure.Invalid(errors.New("the new node needs a name of its own, because both run at once"))
	}
	old, err := Find(s, p.Namespace, p.Old)
	successor, _ := Find(s, p.Namespace, p.New)
	var record *predecessor
	if successor != nil {
		var damaged error
		if record, damaged = replacesMemo.Read(successor.Node); damaged != nil {
			return procedure.Invalid(damaged)
		}
	}
	switch {
	case record != nil && record.Name != p.Old:
		return procedure.Refuse(p.Old+" cannot be replaced", inspect.Obstaclef("choose another name", "%s is replacing %s", p.New, record.Name))
	case record != nil && (old == nil || old.Node.UID != record.UID):
		move := replaced(*record, successor)
		if move.State == procedure.StateDone {
			return move.Then(replacesMemo.In(procedure.Patch(inspect.Nodes.Resource, successor.Node, "remove the note of which node it replaces", nil), nil))
		}
		return move
	case old == nil && successor != nil && len(named(p.Old).leftClaims(successor.Cluster)) > 0:
		return replaced(named(p.Old), successor)
	case err != nil:
		return procedure.Invalid(err)
	case p.created.undone(successor != nil):
		return procedure.Fail(p.New + " was deleted by someone else")
	case p.requested.undone(departing(old)):
		return withdrawn(old)
	}
	if found := unfitForDrain(old); len(found) > 0 {
		if old.Backing() == inspect.Auto && len(unfitForCycle(old)) > 0 {
			found.Add("set spec.storage.layoutPolicy: Manual (spec.layoutPolicy for a gateway), which gives up Auto for good, and run this again", "%s cannot be cycled either", old.Name)
		}
		return procedure.Refuse(p.Old+" cannot be replaced", found...)
	}
	if successor == nil {
		return p.start(old)
	}
	return p.follow(old, successor, record)
}

func (p *Replace) rest(plan *procedure.Plan, old *inspect.Member) *procedure.Plan {
	return retirement(plan, old, true).GitEdit(old.Node, replacementEdit(p.Old, p.New))
}

func replacementEdit(old, successor string) string {
	return fmt.Sprintf("put the GarageNode %s in the place of %s; applying the old manifest re-creates a node that fails the whole cluster", successor, old)
}

func (p *Replace) start(old *inspect.Member) procedure.Move {
	c := old.Cluster
	if old.Backing() == inspect.External && p.External == "" && len(p.Data) == 0 && old.Stores() {
		return procedure.Invalid(fmt.Errorf("%s is external: describe its replacement with --external and --node-id, or with --data", p.Old))
	}
	manifest, err := p.manifest(c, p.New, old)
	if err != nil {
		return procedure.Invalid(err)
	}
	plan := p.rest(manifest.planned(&procedure.Plan{}, c), old)
	found := p.creationObstacles(c, manifest, old, false)
	if old.Stores() {
		found = append(found, p.weight.removal(plan, c, []*inspect.Member{old}, "give the new node another --zone or more --data", newRole(c, p.New, manifest.spec))...)
	} else {
		found = append(found, roleObstacles(c)...)
	}
	if manifest.spec.External != nil && old.Stores() && c.Spec.LayoutManagement.Drain.UnverifiedPeersPolicy != api.AssumeConsistent {
		found.Add(inspect.UnverifiedRemedy, "the drain would block for good, because the operator cannot verify the external node %s", p.New)
	}
	if old.Stores() && old.Assess().State == inspect.Down {
		found.Add(old.Command("replace", "--lost"), "its data cannot be copied off %s while that is down; if its disk is gone for good, say so", old.Name)
	}
	if len(found) > 0 {
		return procedure.Refuse(p.Old+" cannot be replaced", found...)
	}
	record, _ := json.Marshal(predecessorOf(old)) // a plain struct
	manifest.Metadata.Annotations = map[string]string{api.PluginPrefix + string(replacesMemo): string(record)}
	return procedure.Act(plan, manifest.create())
}

func (p *Replace) follow(old, successor *inspect.Member, record *predecessor) procedure.Move {
	c, plan := old.Cluster, p.rest(&procedure.Plan{}, old)
	if successor.Cluster != c || successor.Tier() != old.Tier() || departing(successor) || successor.Cycling() {
		return procedure.Refuse(p.Old+" cannot be replaced", inspect.Obstaclef("choose another name", "%s exists, and is of another cluster or tier, or is being removed", p.New))
	}
	if record == nil {
		// Someone made the node from a manifest of their own, or mistyped a name.
		plan.Confirm = &procedure.Confirmation{Name: p.Old, Why: "adds no node, because " + p.New + " already exists"}
		if !departing(old) && joining(successor) == nil {
			if found := p.weight.departureObstacles(plan, old, "name a node that does not exist yet"); len(found) > 0 {
				return procedure.Refuse(p.Old+" cannot be replaced", found...)
			}
		}
		note := procedure.Patch(inspect.Nodes.Resource, successor.Node, "note which node it replaces", nil)
		return procedure.Act(plan, replacesMemo.In(note, new(predecessorOf(old))))
	}
	if departing(old) {
		return p.weight.retire(plan, old, true, "")
	}
	wait := joining(successor)
	if live := c.Live(); wait == nil && old.Stores() && (!gateOpen(c) || (live != nil && !live.History.Settled())) {
		wait = new(procedure.Wait("waiting for the layout to settle with %s%s", p.New, whyHeldUp(c)))
		wait.Recheck = recheckGarage
	}
	if wait == nil {
		return p.weight.retire(plan, old, true, "give "+p.New+" more room")
	}
	wait.Plan, wait.CarriesOn = plan, p.New+" joins by itself. "+p.Old+" is not drained until you continue."
	return *wait
}

// replaced is the test of success once the old node has gone.
func replaced(old predecessor, successor *inspect.Member) procedure.Move {
	c, edit := successor.Cluster, replacementEdit(old.Name, successor.Name)
	switch {
	case c.Member(old.Name) != nil:
		return procedure.Fail(successor.Name+" has replaced "+old.Name+", but a new "+old.Name+" has been created",
			inspect.Obstaclef("in Git, "+edit+"; then: "+render.Plugin(c.Namespace, "drain", "node", old.Name, "--abandon"), "it refuses the old node's claims and fails every other node"))
	case drainOpenFor(c, old.Name):
		return procedure.Wait("finishing: waiting for the operator to close the drain")
	case !successor.Serving() || !successor.Condition(api.Ready).True():
		return procedure.Wait("finishing: waiting for the operator to see %s ready%s", successor.Name, whyHeldUp(c))
	}
	return procedure.Done("%s has replaced %s", successor.Name, old.Name).Showing(replacement(old, successor, edit))
}
