package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
	"github.com/kubectl-garage/kubectl-garage/pkg/quorum"
)

const factorMemo procedure.Memo[factorRecord] = "migrate-replication-factor"

// factorRecord holds the old factor, which the operator's own record leaves out.
type factorRecord struct {
	baseline
	From int `json:"from,omitempty"`
	To   int `json:"to"`
	// Undone says why the old factor was written back before anything was purged.
	Undone string `json:"undone,omitempty"`
	// Again is set from before a failed record is removed until the request has been made anew.
	Again bool `json:"again,omitempty"`
}

const undoneByAbort = "it was aborted"

// ReplicationFactor changes the factor, or aborts, recovers or tidies up after a change.
type ReplicationFactor struct {
	Namespace, Name string
	// Factor is zero to finish whatever has been begun.
	Factor              int
	Abort, Clear, Force bool

	// followed is set once this run has seen the migration running, so that it does not retry a failure unasked.
	followed bool
}

// Needs implements procedure.Procedure.
func (p *ReplicationFactor) Needs() procedure.Needs {
	return procedure.Needs{Namespace: p.Namespace, Reads: inspect.Workloads(), Live: selecting(p.Namespace, p.Name),
		Rights: append(procedure.May(inspect.Clusters.Resource, "patch"), procedure.Right{Verb: "patch", Resource: inspect.Clusters.Resource, Subresource: "status"})}
}

// Next implements procedure.Procedure.
func (p *ReplicationFactor) Next(s *inspect.Snapshot) procedure.Move {
	return paced(resume(s, p.Namespace, p.Name, factorMemo, p.next))
}

func (p *ReplicationFactor) next(c *inspect.Cluster, memo *factorRecord) procedure.Move {
	record, requested := c.Status.FactorMigration, c.Annotations[annotate.PurgeClusterLayout] != ""
	layout := layoutFactor(c, memo)
	failed := record != nil && record.Phase == api.PhaseFailed
	switch {
	case record.Running() || requested && record == nil:
		return p.running(c, memo, layout)
	case layout != 0 && layout != c.Factor(), layout == 0 && failed && (record.ToFactor == c.Factor() || record.ToFactor == 0 && memo != nil),
		record == nil && memo != nil && memo.Again:
		return p.recover(c, memo, layout)
	case p.Abort && !aborting(c) && memo != nil && memo.Undone == "" && record != nil && record.Phase == api.FactorCompleted:
		return tooLate(c)
	case requested: // clearing the record now would start a purge
		return procedure.Wait("waiting for the operator to drop a request that its finished record makes void").With(clearPlan())
	case p.Clear || p.Abort && memo == nil:
		return p.clear(c)
	case memo == nil && p.Factor != 0 && p.Factor != c.Factor():
		return p.start(c)
	case memo == nil && record == nil:
		return procedure.Done("nothing to do: the replication factor of %s is %d", c.Name, c.Factor())
	}
	return p.finish(c, memo)
}

// layoutFactor is the factor of the layout on the nodes' disks, or zero when that is unknown.
func layoutFactor(c *inspect.Cluster, memo *factorRecord) int {
	copies, record := 0, c.Status.FactorMigration
	switch live := c.Live(); {
	case memo != nil && memo.Undone != "":
		return memo.From
	case live != nil && live.Health.Full():
		for _, role := range live.Layout.Roles {
			copies += role.Partitions
		}
	case record != nil && record.Phase == api.FactorCompleted:
		return record.ToFactor
	case record == nil || record.PurgeID != "":
	case memo != nil:
		return memo.From
	default: // nothing was purged, so the nodes' last word still holds
		for _, m := range autoStorage(c) {
			copies += m.Node.Status.Partitions
		}
	}
	if copies%quorum.Partitions != 0 {
		return 0
	}
	return copies / quorum.Partitions
}

// setFactor writes a factor, with the request that admission demands beside any change of it.
func (p *ReplicationFactor) setFactor(c *inspect.Cluster, what string, factor int, memo *factorRecord) procedure.Write {
	request := "factor=" + strconv.Itoa(factor)
	if p.Force {
		request += ",force"
	}
	return factorMemo.In(patchCluster(c, what, procedure.Set("spec.replication.factor", factor)), memo).
		Annotating(annotate.PurgeClusterLayout, request).Annotating(annotate.PurgeClusterLayoutAbort, nil)
}

func newFactorRecord(c *inspect.Cluster, from, to int) *factorRecord {
	return &factorRecord{baseline: newBaseline(c), From: from, To: to}
}

func clearPlan() *procedure.Plan {
	return (&procedure.Plan{}).Step("remove status.factorMigration, which would block every later cycle, drain and change of factor")
}

func clearRecord(c *inspect.Cluster) procedure.Write {
	return patchCluster(c, "remove the finished record from its status", procedure.Set("status.factorMigration", nil)).Sub("status")
}

func purgePlan(c *inspect.Cluster, factor int) *procedure.Plan {
	return (&procedure.Plan{Confirm: &procedure.Confirmation{Name: c.Name, Why: "stops all storage Pods at once and rebuilds the layout"}}).
		Step("ask the operator for replication factor %d", factor).
		OneWay("the operator stops all storage Pods, deletes the layout on each node, and builds a new one").
		Step("wait for the cluster to converge, compare the node IDs, and remove the operator's finished record").
		Note("S3 is down until the new layout exists. The nodes must be able to pull the operator's busybox image.").
		GitEdit(c, fmt.Sprintf("set spec.replication.factor: %d", factor))
}

func (p *ReplicationFactor) start(c *inspect.Cluster) procedure.Move {
	plan := purgePlan(c, p.Factor)
	if found := slices.Concat(unsettled(c), layoutHindrances(c, plan), p.unsuited(c, p.Factor), roomFor(c, p.Factor, plan)); len(found) > 0 {
		return procedure.Refuse(fmt.Sprintf("the replication factor cannot go from %d to %d", c.Factor(), p.Factor), found...)
	}
	if p.Factor < c.Factor() {
		plan.Note("The store will keep %d copies of each object, not %d.", p.Factor, c.Factor())
	}
	if c.Status.FactorMigration != nil {
		plan.Steps = slices.Concat(clearPlan().Steps, plan.Steps)
		return procedure.Act(plan, clearRecord(c))
	}
	return procedure.Act(plan, p.setFactor(c, fmt.Sprintf("ask for factor %d", p.Factor), p.Factor, newFactorRecord(c, c.Factor(), p.Factor)))
}

func (p *ReplicationFactor) running(c *inspect.Cluster, memo *factorRecord, layout int) procedure.Move {
	record := cmp.Or(c.Status.FactorMigration, &api.FactorMigration{})
	switch {
	case p.Clear, p.Factor != 0 && p.Factor != c.Factor() && !p.Abort && (memo == nil || p.Factor != memo.To):
		return procedure.Refuse("a change of factor is under way", inspect.Obstaclef(c.Command("migrate", "replication-factor"), "the operator is changing the factor to %d", c.Factor()))
	case aborting(c):
		p.followed = true
		return procedure.Wait("waiting for the operator to abort").With(clearPlan())
	case p.Abort && record.Phase == api.FactorConverging:
		return tooLate(c)
	case p.Abort:
		return p.abort(c, record, memo, layout)
	case record.Phase == "" && c.Status.StorageRollout != nil:
		return procedure.Act(purgePlan(c, c.Factor()), unwedge(c))
	case record.Phase == "":
		return procedure.Wait("waiting for the operator to take up the request").With(clearPlan())
	}
	p.followed = true
	for _, m := range c.Members {
		if trouble := inspect.TroubleOf(m.Pod, c.Snapshot.Now); trouble.Fault && !inspect.PodReady(m.Pod) && record.Phase == api.FactorVerifying {
			return procedure.Wait("%s: the Pod of %s %s", record.Phase, m.Name, trouble.Text).With(clearPlan())
		}
	}
	return procedure.Wait("the operator is changing the factor to %d: %s", record.ToFactor, record.Phase).With(clearPlan())
}

func aborting(c *inspect.Cluster) bool {
	return c.Annotations[annotate.PurgeClusterLayoutAbort] == api.True
}

// tooLate refuses an abort once the new layout is in place. The operator would undo nothing, skip its
// repair of the tables, and record as failed a change that has happened.
func tooLate(c *inspect.Cluster) procedure.Move {
	return procedure.Refuse("it is too late to abort", inspect.Obstaclef(c.Command("migrate", "replication-factor")+" finishes the change; going back takes another, with --factor",
		"the layout is already rebuilt with factor %d", c.Factor()))
}

// abort restores the old factor in the same write while that is right: the operator never does, and
// would roll the new one out onto the old layout. The write is bound to the phase that was seen.
func (p *ReplicationFactor) abort(c *inspect.Cluster, record *api.FactorMigration, memo *factorRecord, layout int) procedure.Move {
	intact := slices.Contains([]string{"", api.FactorValidating, api.FactorScalingDown}, record.Phase)
	if memo == nil {
		if memo = newFactorRecord(c, cmp.Or(layout, p.Factor), c.Factor()); intact && memo.From == 0 {
			return procedure.Invalid(errors.New("the operator does not record the old factor, and Garage is not there to ask; give it with --abort --factor N"))
		}
	}
	if !intact || memo.From == 0 { // the latter is a second run, after one that left no layout to go back to
		plan := (&procedure.Plan{Confirm: &procedure.Confirmation{Name: c.Name, Why: "leaves the store down, with its layout deleted on some nodes"}}).
			OneWay("abort the migration in its phase %s; deleted layouts do not come back", cmp.Or(record.Phase, "Requested")).
			Note("The store serves again only once the migration has been run to its end.")
		return procedure.Act(plan, procedure.Annotate(inspect.Clusters.Resource, c, "ask the operator to abort", annotate.PurgeClusterLayoutAbort, api.True))
	}
	memo.Undone = undoneByAbort
	what := fmt.Sprintf("abort, and go back to factor %d", memo.From)
	plan := (&procedure.Plan{}).Step("%s; no layout has been deleted yet", what).Step("wait for the cluster to converge, and remove the operator's record").
		GitEdit(c, fmt.Sprintf("set spec.replication.factor: %d", memo.From))
	return procedure.Act(plan, p.setFactor(c, what, memo.From, memo).Annotating(annotate.PurgeClusterLayoutAbort, api.True))
}

// recover deals with a spec whose factor the layout does not have, on which every restarted Pod crashes.
func (p *ReplicationFactor) recover(c *inspect.Cluster, memo *factorRecord, layout int) procedure.Move {
	cause, record := "the request was dropped", c.Status.FactorMigration
	if record != nil && record.Phase == api.PhaseFailed {
		cause = record.Message
	}
	again := c.Command("migrate", "replication-factor", "--factor", strconv.Itoa(c.Factor()))
	found := p.unsuited(c, c.Factor())
	forward := memo == nil && p.Factor == c.Factor() && !p.followed && !p.Abort && len(found) == 0 || memo != nil && memo.From == 0
	switch {
	case p.Clear:
		return procedure.Refuse("the record is the only sign of a factor change that did not happen",
			inspect.Obstaclef(c.Command("migrate", "replication-factor"), "the spec asks for factor %d, and the layout does not have it: %s", c.Factor(), cause))
	case layout != 0 && c.Status.StorageRollout == nil && !forward && record != nil:
		// Beside a finished record, the request that admission demands starts no purge.
		memo = cmp.Or(memo, newFactorRecord(c, layout, c.Factor()))
		memo.From, memo.Undone = layout, cause
		what := fmt.Sprintf("go back to factor %d, which the layout has", layout)
		plan := (&procedure.Plan{}).Step("%s", what).Step("wait for the cluster to converge, and remove the operator's record").
			Note("The change to factor %d did not happen: %s.", c.Factor(), cause).GitEdit(c, fmt.Sprintf("set spec.replication.factor: %d", layout))
		return procedure.Act(plan, p.setFactor(c, what, layout, memo))
	case p.followed || p.Abort:
		return procedure.Fail("the change of factor did not finish, and the store may be down", inspect.Obstaclef("remove the cause, then: "+again, "the operator says: %s", cause))
	case p.Factor != 0 && p.Factor != c.Factor():
		return procedure.Refuse("an earlier change of factor has to be finished first", inspect.Obstaclef(again, "the spec asks for factor %d, and the layout does not have it: %s", c.Factor(), cause))
	}
	if len(found) > 0 {
		return procedure.Refuse(fmt.Sprintf("the spec asks for factor %d, and the migration to it cannot run", c.Factor()), found...)
	}
	plan := purgePlan(c, c.Factor()).Note("The layout does not have the factor of the spec (%s), so the migration is run again.", cause)
	// With no From there is no way back, so a run that resumes goes on in this direction.
	next, requested := newFactorRecord(c, 0, c.Factor()), c.Annotations[annotate.PurgeClusterLayout] != ""
	// With no rollout to hold it up, the operator drops a request beside a record at once, so the record goes first.
	switch next.Again = record != nil && c.Status.StorageRollout == nil && !requested; {
	case next.Again && memo != nil && memo.Again:
		return procedure.Act(plan, clearRecord(c))
	case next.Again:
		return procedure.Act(plan, factorMemo.Save(c, "note that the migration is to be run again", next))
	case !requested || memo == nil || memo.Again:
		return procedure.Act(plan, p.setFactor(c, fmt.Sprintf("ask for factor %d again", c.Factor()), c.Factor(), next))
	}
	return procedure.Act(plan, unwedge(c))
}

// unwedge removes the records that keep the operator from reaching the request.
func unwedge(c *inspect.Cluster) procedure.Write {
	var pointers []string
	if i := slices.IndexFunc(c.Status.Conditions, func(c api.Condition) bool { return c.Type == api.StorageRolloutReady }); i >= 0 {
		pointers = append(pointers, "/status/conditions/"+strconv.Itoa(i))
	}
	if c.Status.FactorMigration != nil {
		pointers = append(pointers, "/status/factorMigration")
	}
	if c.Status.StorageRollout != nil {
		pointers = append(pointers, "/status/storageRollout")
	}
	return procedure.Remove(inspect.Clusters.Resource, c, "remove the old record and the rollout that cannot end", pointers...).Sub("status")
}

func (p *ReplicationFactor) clear(c *inspect.Cluster) procedure.Move {
	switch {
	case c.Status.FactorMigration != nil && p.Clear:
		return procedure.Act(clearPlan(), clearRecord(c))
	case c.Annotations[annotate.PurgeClusterLayoutAbort] != "":
		return procedure.Act(nil, procedure.Annotate(inspect.Clusters.Resource, c, "remove an abort request that would stop the next change of factor", annotate.PurgeClusterLayoutAbort, nil))
	case p.Abort:
		return procedure.Done("nothing to abort: no change of factor is under way")
	}
	return procedure.Done("%s has no record of a change of factor; its factor is %d", c.Name, c.Factor()).Then(factorMemo.Forget(c)...)
}

// finish waits for the proof, since Completed only means that a layout was built.
func (p *ReplicationFactor) finish(c *inspect.Cluster, memo *factorRecord) procedure.Move {
	if move := awaitConvergence(c); move != nil {
		return move.With(clearPlan())
	}
	switch {
	case !c.Health().Full():
		return procedure.Wait("waiting for every partition to have all its nodes").With(clearPlan())
	case memo != nil && memo.Again: // someone else has run it
		memo.Again = false
		return procedure.Act(clearPlan(), factorMemo.Save(c, "note that the migration has been run", memo))
	case c.Status.FactorMigration != nil:
		p.Clear = memo == nil // so that the end does not read as if there had been nothing to do
		return procedure.Act(clearPlan(), clearRecord(c))
	case c.Annotations[annotate.PurgeClusterLayoutAbort] != "":
		return p.clear(c)
	}
	identities, forget := memo.compare(c), factorMemo.Forget(c)
	done := identities.conclude(c, "the replication factor of %s is %d; Garage goes on copying blocks in the background", c.Name, c.Factor())
	switch {
	case done.State == procedure.StateFailed:
	case memo.Undone != "" && p.Factor == memo.To && !p.Abort:
		return procedure.Fail(fmt.Sprintf("the factor is back at %d, and nothing was lost", c.Factor()),
			inspect.Obstaclef("", "the change to %d did not happen: %s", memo.To, memo.Undone)).Then(forget...)
	case memo.Undone != "":
		return procedure.Done("the factor of %s is back at %d; the change to %d did not happen: %s", c.Name, c.Factor(), memo.To, memo.Undone).Showing(identities).Then(forget...)
	case p.Factor != 0 && p.Factor != c.Factor() && !p.Abort:
		return procedure.Act(purgePlan(c, p.Factor), forget...)
	}
	return done.Then(forget...)
}
