package node

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/kubectl-garage/kubectl-garage/internal/admin"
	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
	"github.com/kubectl-garage/kubectl-garage/pkg/quorum"
)

const (
	lostMemo procedure.Memo[lostRecord] = inspect.LostMemo
	// recheckGarage is how often a wait asks Garage, which has no watch.
	recheckGarage = 5 * time.Second
)

type lostRecord struct {
	Old       predecessor `json:"old"`
	New       string      `json:"new"`
	Generated bool        `json:"generated"`
	Since     time.Time   `json:"since"`
}

// Lost replaces a storage node whose disk is gone, and rebuilds its data from the other copies.
//
// The operator's own route, acknowledge-lost-source, waits for the dead Pod and cannot be
// withdrawn. This one deletes the node as if it had never joined and swaps the roles in Garage.
// The swap has to be one layout version: one that holds both identities raises the quorum for
// buckets and keys above what the survivors can give, and never settles. Staging the removal
// first keeps the operator from applying such a version.
type Lost struct {
	Namespace, Old string
	// New names a Manual node's replacement. It may be empty.
	New string
	Template

	weight  weight
	copying map[string]admin.Copying
}

// Needs implements procedure.Procedure.
func (p *Lost) Needs() procedure.Needs {
	return procedure.Needs{
		Namespace: p.Namespace,
		Reads:     append(inspect.Workloads(), inspect.StatefulSets.Collection),
		Follow:    roomFor(p.Namespace, p.manualSuccessor()),
		Live: func(s *inspect.Snapshot) *inspect.Cluster {
			c, _, _ := p.recall(s)
			return c
		},
		Probe: p.probe,
		Rights: slices.Concat(discardRights(), procedure.May(inspect.Nodes.Resource, "create"),
			procedure.May(inspect.Clusters.Resource, "patch"), procedure.May(inspect.Claims.Resource, "delete")),
	}
}

func (p *Lost) manualSuccessor() string { return cmp.Or(p.New, p.Old+"-new") }

// probe weighs the store until the replacement is settled on, and asks how far the copying is once
// the old node has gone.
func (p *Lost) probe(ctx context.Context, c *inspect.Cluster, garage *admin.Client) error {
	p.copying = nil
	record, _ := lostMemo.Read(c) // Next reports a damaged one
	if record == nil || (!record.Generated && c.Member(record.New) == nil) {
		return p.weight.probe(ctx, c, garage)
	}
	if old := c.Member(record.Old.Name); old == nil || old.Node.UID != record.Old.UID {
		if copying, err := garage.Copying(ctx); err == nil { // no answer keeps the procedure waiting
			p.copying = copying
		}
	}
	return nil
}

// recall returns the node's cluster, and the record of its recovery once that has begun.
func (p *Lost) recall(s *inspect.Snapshot) (*inspect.Cluster, *lostRecord, error) {
	for _, c := range s.Clusters() {
		if record, err := lostMemo.Read(c); err != nil || (record != nil && record.Old.Name == p.Old) {
			return c, record, cmp.Or(err, c.Malformed())
		}
	}
	old, err := Find(s, p.Namespace, p.Old)
	if err != nil {
		return nil, nil, err
	}
	return old.Cluster, nil, nil
}

// Next implements procedure.Procedure.
func (p *Lost) Next(s *inspect.Snapshot) procedure.Move {
	c, record, err := p.recall(s)
	switch successor, _ := Find(s, p.Namespace, p.manualSuccessor()); {
	case c == nil && successor != nil && len(named(p.Old).leftClaims(successor.Cluster)) > 0:
		return replaced(named(p.Old), successor)
	case err != nil:
		return procedure.Invalid(err)
	case record == nil:
		return p.start(c.Member(p.Old))
	case p.New != "" && p.New != record.New:
		return procedure.Invalid(fmt.Errorf("%s is already being replaced by %s", p.Old, record.New))
	}
	plan := record.plan(c)
	move := p.advance(c, record, plan)
	if move.State == procedure.StateWait {
		move.Plan, move.Since, move.Recheck = plan, record.Since, recheckGarage
		move.CarriesOn = "The operator cannot finish this by itself, and until it is finished the store has a copy less."
	}
	return move
}

func (r *lostRecord) plan(c *inspect.Cluster) *procedure.Plan {
	plan, old := &procedure.Plan{}, r.Old
	if m := c.Member(old.Name); m != nil && m.Node.UID == old.UID {
		plan.Confirm = &procedure.Confirmation{Name: old.Name, Why: fmt.Sprintf("gives up the identity %s and whatever only its disk held", api.ShortID(old.ID))}
		if r.Generated {
			plan.OneWay("Delete %s and its claims; the cluster then creates %s on new volumes", old.Name, r.New)
		} else {
			if c.Member(r.New) == nil {
				plan.Step("Create %s on new volumes", r.New)
			}
			plan.OneWay("Delete %s; %s", old.Name, claimsFate(c, api.TierStorage))
			plan.GitEdit(m.Node, replacementEdit(old.Name, r.New))
		}
		plan.Note("%s is %s.", old.Name, whyLost(m))
		if c.Mode() == string(quorum.Dangerous) {
			plan.Note("The consistency mode is dangerous, so recent writes may have reached no other node.")
		}
	}
	plan.OneWay("In Garage, hand the role of %s to %s, and stop waiting for the dead node", api.ShortID(old.ID), r.New)
	if needsEveryCopy(c) {
		plan.Note("At replication factor 2 Garage cannot confirm the copy with a node missing, so it is told not to. For a moment, reads may miss objects that exist.")
	}
	return plan.Step("Repair blocks on every node, and wait until %s has its data", r.New)
}

// needsEveryCopy reports whether a write quorum is all the copies, so that no sync counts while one is missing.
func needsEveryCopy(c *inspect.Cluster) bool {
	return c.Factor() == 2 && c.Mode() != string(quorum.Dangerous)
}

func (p *Lost) start(old *inspect.Member) procedure.Move {
	c, refusal := old.Cluster, p.Old+" cannot be replaced as lost"
	if found := unfitForLoss(old); len(found) > 0 {
		return procedure.Refuse(refusal, found...)
	}
	record := &lostRecord{Old: predecessorOf(old), New: p.manualSuccessor(),
		Generated: old.Backing() == inspect.Auto, Since: c.Snapshot.Now.UTC().Truncate(time.Second)}
	if record.Generated {
		record.New = slot(old)
	}
	plan, found := record.plan(c), lossObstacles(old, p.manualSuccessor())
	switch successor := c.Member(record.New); {
	case record.Generated:
		if p.New != "" || !reflect.ValueOf(p.Template).IsZero() {
			return procedure.Invalid(fmt.Errorf("the cluster generates the replacement of %s, so it takes no name and no flags that describe it", p.Old))
		}
		if record.New != old.Name {
			found = append(found, leftoverObstacles(c, record.New, generatedStorage(c))...)
		}
		found = append(found, supplyObstacles(c, record.New, generatedStorage(c), "create that storage class")...)
	case awaitsRole(successor):
		found = append(found, p.roomObstacles(plan, old, successor.Name, successor.Node.Spec)...)
	default:
		manifest, err := p.manifest(c, record.New, old)
		if err != nil {
			return procedure.Invalid(err)
		}
		found = append(found, p.successorObstacles(plan, old, manifest)...)
	}
	if len(found) > 0 {
		return procedure.Refuse(refusal, found...)
	}
	return procedure.Act(plan, lostMemo.Save(c, "note the lost identity", record))
}

func (p *Lost) advance(c *inspect.Cluster, record *lostRecord, plan *procedure.Plan) procedure.Move {
	live, oldID := c.Live(), record.Old.ID
	if live == nil {
		return procedure.Wait("waiting for Garage to answer: %v", c.LiveError())
	}
	old := c.Member(record.Old.Name)
	if old != nil && old.Node.UID != record.Old.UID {
		old = nil
	}
	successor := c.Member(record.New)
	if successor == old {
		successor = nil
	}
	ours := func(r admin.Role) bool {
		return (r.Remove && r.ID == oldID) || (!r.Remove && successor != nil && r.ID == successor.ID())
	}
	staged := func(id string) bool {
		return slices.ContainsFunc(live.Layout.StagedRoles, func(r admin.Role) bool { return r.ID == id })
	}
	role := live.Role(oldID)
	switch down := othersDown(c, oldID, record.New); {
	case role != nil && (live.Layout.StagedParameters != nil || slices.ContainsFunc(live.Layout.StagedRoles, func(r admin.Role) bool { return !ours(r) })):
		return procedure.Fail("had to stop; run this again afterwards", foreignStaging(c))
	case live.Up(oldID) && old != nil && inspect.StatefulSets.Get(c.Snapshot, c.Namespace, old.Name) != nil:
		return cameBack(old, successor)
	case live.Up(oldID) && (old != nil || role != nil):
		return procedure.Wait("waiting for Garage to see that %s has stopped", api.ShortID(oldID))
	case len(down) > 0: // skipping dead nodes would skip these too
		return procedure.Wait("waiting for %s to come back", render.Names(down))
	case role != nil && !staged(oldID):
		return procedure.Act(plan, procedure.Tell(c, "stage the removal of "+api.ShortID(oldID), admin.StageRemoval(oldID)))
	case old != nil:
		return p.remove(plan, old, successor, record)
	}
	if tracker, awaited := live.History.Trackers[oldID]; role == nil && awaited {
		if version := live.History.CurrentVersion; tracker.Ack < version || (needsEveryCopy(c) && tracker.Sync < version) {
			return procedure.Act(plan, procedure.Tell(c, "stop waiting for "+api.ShortID(oldID), admin.SkipDeadNodes(version, needsEveryCopy(c))))
		}
	}
	switch {
	case successor == nil && record.Generated:
		return procedure.Wait("waiting for the operator to create %s", record.New)
	case successor == nil:
		return procedure.Fail("the replacement "+record.New+" is gone", inspect.Obstacle{Message: "create a GarageNode of that name, and run this again"})
	case successor.Assess().State == inspect.Down:
		return procedure.Fail(successor.Name+" cannot start; run this again once it does", inspect.Obstaclef(successor.Look(), "%s is down: %s", successor.Name, successor.Assess().Why))
	case !live.Up(successor.ID()) || (role == nil && live.Role(successor.ID()) == nil):
		return procedure.Wait("waiting for %s to start and reach the other nodes", successor.Name)
	case role != nil && !staged(successor.ID()) && live.Role(successor.ID()) == nil:
		// The operator corrects the tags, should they differ, once the layout has settled.
		heir := admin.Role{ID: successor.ID(), Zone: successor.Zone(), Capacity: successor.Capacity(), Tags: role.Tags}
		return procedure.Act(plan, procedure.Tell(c, "stage "+heir.String(), admin.StageRole(heir)))
	case role != nil:
		return procedure.Act(plan, procedure.Tell(c, fmt.Sprintf("apply layout version %d", live.Layout.Version+1), admin.ApplyLayout(live.Layout.Version+1)))
	}
	return p.rebuild(plan, successor, record)
}

// remove makes the next move while the old node's object exists.
func (p *Lost) remove(plan *procedure.Plan, old, successor *inspect.Member, record *lostRecord) procedure.Move {
	c := old.Cluster
	if successor == nil && !record.Generated {
		manifest, err := p.manifest(c, record.New, old)
		if err != nil {
			return procedure.Invalid(err)
		}
		if found := p.successorObstacles(plan, old, manifest); len(found) > 0 {
			return procedure.Refuse(record.New+" cannot be added", found...)
		}
		return procedure.Act(plan, manifest.create())
	}
	if record.Generated && record.New == old.Name && old.Prepared() {
		// The generated successor has the same name, and would refuse these claims.
		metadata, data := inspect.DeclaredClaims(old.Name, generatedStorage(c))
		for _, name := range append(data, metadata) {
			if claim := inspect.Claims.Get(c.Snapshot, c.Namespace, name); claim != nil && !api.Deleting(claim) {
				return procedure.Act(plan, procedure.Delete(inspect.Claims.Resource, claim, "delete it"))
			}
		}
	}
	return discard(plan, old)
}

// cameBack undoes the steps that precede the first one-way step.
func cameBack(old, successor *inspect.Member) procedure.Move {
	c := old.Cluster
	found := inspect.Obstacles{inspect.Obstaclef(c.Command("status"), "Garage reaches %s again, and nothing of it was deleted", api.ShortID(old.ID()))}
	if successor != nil {
		found.Add(successor.Command("drain", "--delete"), "%s has been created and will join as one more node", successor.Name)
	}
	move := procedure.Fail(old.Name+" is not lost after all", found...)
	if old.Requested(annotate.Drain) && !lost(old) && old.OwnDrain() == nil {
		move = move.Then(withdrawDrain(old))
	}
	if c.Live().Layout.Staged() {
		move = move.Then(procedure.Tell(c, "discard the staged removal", admin.RevertLayout()))
	}
	return move.Then(lostMemo.Forget(c)...)
}

// rebuild sees the data onto the new node. Left alone, Garage waits ten minutes before it fetches
// a block, and calls the store healthy meanwhile.
func (p *Lost) rebuild(plan *procedure.Plan, successor *inspect.Member, record *lostRecord) procedure.Move {
	c := successor.Cluster
	fetching, answered := p.copying[successor.ID()]
	syncing, busy, failed := false, false, int64(0)
	for _, node := range p.copying {
		syncing, busy, failed = syncing || node.Syncing, busy || node.Busy, max(failed, node.Errors)
	}
	switch {
	case !c.Live().History.Settled() || !answered || syncing:
		return procedure.Wait("copying metadata to %s", successor.Name)
	case !fetching.Repaired:
		return procedure.Act(plan, procedure.Tell(c, "launch a block repair", admin.RepairBlocks()))
	case busy:
		return procedure.Wait("copying blocks to %s", successor.Name)
	case !successor.PodBound() || !c.Converged() || !c.Status.Health.Full():
		return procedure.Wait("finishing: waiting for the operator to report the cluster healthy")
	case failed > 0:
		return procedure.Fail(successor.Name+" has replaced "+record.Old.Name+", but data is missing",
			inspect.Obstaclef(c.Command("blocks", "list"), "%s could not be fetched from any node", render.Count(int(failed), "block"))).Then(lostMemo.Forget(c)...)
	}
	result := replacement(record.Old, successor, "")
	if !record.Generated {
		result.GitEdit = replacementEdit(record.Old.Name, record.New)
	}
	return procedure.Done("%s has taken over from the lost %s and has its data, in %s", successor.Name, api.ShortID(record.Old.ID), render.Age(c.Snapshot.Now, record.Since)).
		Showing(result).Then(lostMemo.Forget(c)...)
}
