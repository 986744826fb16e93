package node

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

const (
	// The source takes its own record with it when it goes, so the cluster keeps ours.
	cycleMemo procedure.Memo[cycleRecord] = "cycle"
	// Any write to a node makes the operator look at it. Ours holds the time.
	wakeMemo procedure.Memo[time.Time] = "wake"
	// wakeAfter keeps one wake from following another before the operator has had its turn.
	wakeAfter = 45 * time.Second
)

type cycleRecord struct {
	Source    Identity  `json:"source"`
	UID       types.UID `json:"uid"`
	Sibling   Identity  `json:"sibling"`
	Generated bool      `json:"generated"`
	Since     time.Time `json:"since"`
}

// Cycle replaces a storage node with a copy of itself on new volumes.
type Cycle struct {
	Namespace, Name string
	// Cancel withdraws the request instead.
	Cancel bool

	// seen stands in for the memo when the cycle was started by hand and is only being followed.
	seen *cycleRecord
	// requested is set once this run has seen the request in place, which it then never makes again.
	requested bool
}

// Needs implements procedure.Procedure.
func (p *Cycle) Needs() procedure.Needs {
	return procedure.Needs{
		Namespace: p.Namespace,
		Reads:     inspect.Workloads(),
		Follow: func(s *inspect.Snapshot) []inspect.Query {
			if p.unstarted(s) == nil {
				return nil
			}
			return roomQueries()
		},
		Live: func(s *inspect.Snapshot) *inspect.Cluster {
			if m := p.unstarted(s); m != nil {
				return m.Cluster
			}
			return nil
		},
		Rights: slices.Concat(procedure.May(inspect.Nodes.Resource, "patch"), procedure.May(inspect.Clusters.Resource, "patch")),
	}
}

func (p *Cycle) unstarted(s *inspect.Snapshot) *inspect.Member {
	if m, err := Find(s, p.Namespace, p.Name); err == nil && !m.Cycling() && !p.Cancel {
		return m
	}
	return nil
}

// Next implements procedure.Procedure.
func (p *Cycle) Next(s *inspect.Snapshot) procedure.Move {
	c, record, err := p.recall(s)
	if err != nil {
		return procedure.Invalid(err)
	}
	m, err := Find(s, p.Namespace, p.Name)
	switch gone := record != nil && (m == nil || m.Node.UID != record.UID); {
	case gone && p.Cancel:
		return procedure.Refuse("too late to cancel: " + p.Name + " has already been removed")
	case gone:
		return p.finish(c, record)
	case m == nil:
		return p.inferred(s, err)
	case err != nil:
		return procedure.Invalid(err)
	case p.Cancel:
		return cancelCycle(m, record)
	case p.requested && !m.Requested(annotate.Cycle):
		return procedure.Fail("the cycle of " + m.Name + " was withdrawn by someone else")
	case !m.Cycling():
		return p.start(m, record)
	}
	p.requested = m.Requested(annotate.Cycle)
	return p.follow(m, record)
}

// recall finds the record of a cycle of this node.
func (p *Cycle) recall(s *inspect.Snapshot) (*inspect.Cluster, *cycleRecord, error) {
	for _, c := range s.Clusters() {
		record, err := cycleMemo.Read(c)
		if err != nil || (c.Namespace == p.Namespace && record != nil && record.Source.Name == p.Name) {
			return c, record, err
		}
	}
	if p.seen != nil {
		if sibling, _ := Find(s, p.Namespace, p.seen.Sibling.Name); sibling != nil && sibling.Cluster.Member(p.Name) == nil {
			return sibling.Cluster, p.seen, nil
		}
	}
	return nil, nil, nil
}

func recordOf(m *inspect.Member, since time.Time) *cycleRecord {
	return &cycleRecord{Source: identityOf(m), UID: m.Node.UID, Generated: m.Backing() == inspect.Auto,
		Sibling: Identity{m.Node.SiblingName(), m.Node.Status.CycleSiblingNodeID}, Since: since.UTC().Truncate(time.Second)}
}

func cyclePlan(m *inspect.Member) *procedure.Plan {
	c, sibling, plan := m.Cluster, m.Node.SiblingName(), &procedure.Plan{}
	if m.Node.Status.CyclePhase == "" {
		plan.OneWay("Have the operator create %s, a copy of %s on new volumes, and give it a role", sibling, m.Name)
	}
	if m.Node.Status.CyclePhase != api.CycleDraining {
		plan.OneWay("Drain %s (%s); this takes %s more than copying its data does", m.Name, api.ShortID(m.ID()), c.QuietPeriod())
	}
	plan.OneWay("Have the operator delete %s; its claims stay", m.Name)
	plan.Note("Until it ends, restart no Garage Pod and do not delete %s: the operator cannot recover from either.", m.Name)
	return plan.GitEdit(m.Node, gitEdit(m.Name, sibling))
}

func gitEdit(source, sibling string) string {
	return fmt.Sprintf("rename the GarageNode %s to %s and drop its spec.nodeId; applying the old manifest re-creates a node that fails the whole cluster", source, sibling)
}

func requestCycle(m *inspect.Member) procedure.Write {
	return procedure.Annotate(inspect.Nodes.Resource, m.Node, "request the cycle", annotate.Cycle, api.True)
}

func (p *Cycle) start(m *inspect.Member, record *cycleRecord) procedure.Move {
	found, unchecked := cycleObstacles(m)
	if len(found) > 0 {
		return procedure.Refuse(m.Name+" cannot be cycled", found...)
	}
	plan := cyclePlan(m)
	plan.Unchecked = unchecked
	if s := m.Cluster.Snapshot; len(inspect.Hosts.All(s)) == 0 || len(inspect.StorageClasses.All(s)) == 0 {
		plan.Note("Hosts or storage classes cannot be seen. Make sure that there is room for one more Pod and its claims.")
	}
	if record != nil {
		return procedure.Act(plan, requestCycle(m))
	}
	return procedure.Act(plan, cycleMemo.Save(m.Cluster, "note the node's identity", recordOf(m, m.Cluster.Snapshot.Now)), requestCycle(m))
}

func (p *Cycle) follow(m *inspect.Member, record *cycleRecord) procedure.Move {
	c, work, plan := m.Cluster, m.CycleWork(), cyclePlan(m)
	if record != nil {
		work.Since = record.Since
	}
	p.seen = recordOf(m, cmp.Or(work.Since, c.Snapshot.Now))
	if !m.Requested(annotate.Cycle) && !api.Deleting(m.Node) {
		if c.Member(m.Node.SiblingName()) == nil {
			return procedure.Wait("waiting for the operator to clear an earlier, cancelled cycle").With(plan)
		}
		return procedure.Act(plan, requestCycle(m))
	}
	if stuck := m.CycleStuck(); stuck != nil {
		return procedure.Fail("the cycle of "+m.Name+" is stuck", *stuck)
	}
	if record != nil && record.Sibling.ID == "" && p.seen.Sibling.ID != "" {
		return procedure.Act(plan, cycleMemo.Save(c, "note the replacement's identity", p.seen))
	}
	sibling := c.Member(m.Node.SiblingName())
	if sibling != nil && sibling.Assess().State == inspect.Down && m.Node.Status.CyclePhase != api.CycleDraining {
		return procedure.Fail("the replacement of "+m.Name+" cannot start; the cycle goes on by itself once it does",
			inspect.Obstaclef(sibling.Look(), "%s is down: %s", sibling.Name, sibling.Assess().Why))
	}
	if asleep(m, sibling) {
		return procedure.Act(plan, wakeMemo.In(procedure.Patch(inspect.Nodes.Resource, m.Node, "wake the operator, which would wait for minutes", nil), new(c.Snapshot.Now.UTC())))
	}
	move := procedure.Following(work)
	move.Summary += whyHeldUp(c)
	move.CarriesOn = "The operator carries on with the cycle. Restart no Garage Pod until it ends."
	if m.Node.Status.CyclePhase != api.CycleDraining {
		move.Plan = plan // a wake may follow
	}
	return move
}

// asleep reports whether the cycle could go on, but the operator has put off its next look.
func asleep(source, sibling *inspect.Member) bool {
	if source.Condition(api.Cycling).Reason != api.ReasonCycleBlocked || source.Node.Status.CyclePhase == api.CycleDraining ||
		sibling == nil || !sibling.PodBound() || !gateOpen(source.Cluster) || heldUp(source.Cluster) != "" {
		return false
	}
	woken, _ := wakeMemo.Read(source.Node) // a damaged one is simply written again
	return woken == nil || source.Cluster.Snapshot.Now.Sub(*woken) > wakeAfter
}

// finish applies the full test of success. That the source has gone is not enough.
func (p *Cycle) finish(c *inspect.Cluster, record *cycleRecord) procedure.Move {
	sibling, source := c.Member(record.Sibling.Name), record.Source.Name
	fail := func(format string, args ...any) procedure.Move {
		return procedure.Fail(source+" is gone, but the cycle did not succeed", inspect.Obstaclef(c.Command("layout", "--live"), format, args...)).Then(cycleMemo.Forget(c)...)
	}
	wait := func(format string, args ...any) procedure.Move {
		return procedure.Following(inspect.Work{Step: "finishing: " + fmt.Sprintf(format, args...), Since: record.Since})
	}
	switch {
	case sibling == nil || sibling.Node == nil || api.Deleting(sibling.Node):
		return fail("its replacement %s is gone too, or is being deleted", record.Sibling.Name)
	case sibling.Sibling():
		return fail("it was deleted before its replacement %s took over", sibling.Name)
	case record.Sibling.ID != "" && sibling.ID() != record.Sibling.ID:
		return fail("%s has the identity %s, not the %s that received the data", sibling.Name, api.ShortID(sibling.ID()), api.ShortID(record.Sibling.ID))
	case c.Member(source) != nil:
		return procedure.Fail(sibling.Name+" has replaced "+source+", but a new "+source+" has been created",
			inspect.Obstacle{Message: "it refuses the old node's claims and fails every other node", Remedy: gitEdit(source, sibling.Name)}).Then(cycleMemo.Forget(c)...)
	case drainOpenFor(c, source):
		return wait("waiting for the operator to close the drain")
	case !sibling.PodBound() || !sibling.Condition(api.Ready).True():
		return wait("waiting for the operator to see %s ready%s", sibling.Name, whyHeldUp(c))
	}
	result := replacement(predecessor{Identity: record.Source}, sibling, "")
	if !record.Generated {
		result.GitEdit = gitEdit(source, sibling.Name)
	}
	summary := fmt.Sprintf("%s has replaced %s, in %s", sibling.Name, source, render.Age(c.Snapshot.Now, record.Since))
	if record.UID == "" {
		summary = fmt.Sprintf("nothing to do: %s is gone and %s is ready, so by its name it has replaced it (inferred)", source, sibling.Name)
	}
	return procedure.Done("%s", summary).Showing(result).Then(cycleMemo.Forget(c)...)
}

// inferred handles a source that is gone with no record: only the sibling's name tells of a cycle.
func (p *Cycle) inferred(s *inspect.Snapshot, notFound error) procedure.Move {
	sibling, err := Find(s, p.Namespace, api.SiblingName(p.Name))
	if err != nil || p.Cancel {
		return procedure.Invalid(notFound)
	}
	return p.finish(sibling.Cluster, &cycleRecord{Source: Identity{Name: p.Name}, Sibling: Identity{Name: sibling.Name}, Generated: sibling.Backing() == inspect.Auto})
}

// cancelCycle withdraws the request while that leaves nothing behind.
func cancelCycle(m *inspect.Member, record *cycleRecord) procedure.Move {
	var forget []procedure.Write
	if record != nil {
		forget = cycleMemo.Forget(m.Cluster)
	}
	sibling, requested := m.Cluster.Member(m.Node.SiblingName()), m.Requested(annotate.Cycle)
	created := sibling != nil && sibling.Sibling()
	withdraw := procedure.Annotate(inspect.Nodes.Resource, m.Node, "withdraw the cycle", annotate.Cycle, nil)
	plan := (&procedure.Plan{}).Step("Withdraw the request to cycle %s", m.Name)
	switch {
	case m.Node.Status.CyclePhase == api.CycleDraining:
		return procedure.Refuse("too late to cancel", inspect.Obstaclef(m.Command("cycle"), "%s is already draining, and the operator admits no way back", m.Name))
	case requested && created:
		return procedure.Act(plan.Note("%s already exists and stays until you drain and delete it.", sibling.Name), withdraw)
	case requested:
		return procedure.Act(plan, withdraw)
	case created:
		return procedure.Done("%s is not being cycled and will not be drained", m.Name).Then(forget...).Showing(&leftSibling{sibling.Name, sibling.Command("drain", "--delete")})
	}
	return procedure.Done("%s is not being cycled", m.Name).Then(forget...)
}

// leftSibling is what a cancelled cycle leaves for the user to remove.
type leftSibling struct {
	Sibling string `json:"sibling"`
	Remedy  string `json:"remedy"`
}

func (l *leftSibling) Text(p *render.Printer) {
	p.Item(render.Warn("!"), "Its replacement "+l.Sibling+" remains. The operator clears the cycle only once that is drained and deleted.", l.Remedy)
}
