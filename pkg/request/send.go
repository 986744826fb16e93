package request

import (
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// Send is the procedure of every request that the operator removes once it has run. It keeps
// nothing on the cluster: a run that finds its own request armed follows it, and one that does
// not sends a new one, so an earlier result is never reported.
type Send struct {
	Target
	request *annotate.Request
	// partner is the value of the request's partner annotation; empty removes a stale one.
	value, partner string
	// everyNode is set when one unreachable member of the layout fails the request.
	everyNode bool
	probe     inspect.Probe
	// review writes the plan. It may instead find nothing to do, or refuse.
	review func(c *inspect.Cluster, plan *procedure.Plan) procedure.Move
	// report words the result. It may wait for Garage to show it, which it has done for so long.
	report func(c *inspect.Cluster, waited time.Duration) procedure.Move

	// unanswered is the receipt of a write that may have been made.
	sent, unanswered *receipt
	// previewed is what the user was shown, and firstSeen and removed are when this run began and saw the request go.
	previewed          *string
	firstSeen, removed time.Time
}

// receipt is what tells this request's result from an earlier one.
type receipt struct {
	uid    types.UID
	before *api.LastOperation
}

// Needs implements procedure.Procedure.
func (p *Send) Needs() procedure.Needs {
	needs := procedure.Needs{Namespace: p.Namespace, Reads: inspect.Workloads(), Rights: procedure.May(resourceOf(p.request), "patch")}
	if p.request.Kind == api.KindBucket {
		needs.Reads = append(needs.Reads, inspect.Buckets.Collection)
		needs.Follow = func(s *inspect.Snapshot) []inspect.Query {
			if bucket := inspect.Buckets.Get(s, p.Namespace, p.Name); bucket != nil {
				return inspect.ListAll(bucket.Spec.ClusterRef.In(p.Namespace).Namespace, inspect.Workloads()...)
			}
			return nil
		}
		return needs
	}
	needs.Live = func(s *inspect.Snapshot) *inspect.Cluster {
		// Afterwards Garage is asked only about requests that leave no record.
		if c, err := s.Select(p.Namespace, p.Name); err == nil && (p.sent == nil || p.request.Operation == "") {
			return c
		}
		return nil
	}
	if needs.Probe = p.probe; p.probe != nil {
		needs.Optional = []*inspect.Collection{inspect.Buckets.Collection}
	}
	return needs
}

// Next implements procedure.Procedure.
func (p *Send) Next(s *inspect.Snapshot) procedure.Move {
	o, c, err := p.find(s)
	if p.sent != nil && (err != nil || o.GetUID() != p.sent.uid) {
		return procedure.Fail("the object was deleted or replaced, so whether the request ran is unknown")
	}
	if err != nil {
		return procedure.Invalid(err)
	}
	if p.firstSeen.IsZero() {
		p.firstSeen = s.Now
	}
	value, armed := o.GetAnnotations()[p.request.Key]
	ours := armed && value == p.value && o.GetAnnotations()[p.request.Partner] == p.partner
	if p.sent == nil && !armed && p.unanswered != nil && p.unanswered.uid == o.GetUID() && p.result(c, p.unanswered) != nil {
		p.sent = p.unanswered // it has run already
	}
	switch {
	case p.sent == nil && armed:
		return p.adopt(o, c, ours)
	case p.sent == nil:
		return p.start(o, c)
	case ours:
		return p.follow(o, c)
	}
	return p.conclude(c, armed)
}

func (p *Send) find(s *inspect.Snapshot) (metav1.Object, *inspect.Cluster, error) {
	o, err := p.object(s, p.request)
	if err != nil {
		return nil, nil, err
	}
	bucket, isBucket := o.(*api.Bucket)
	if !isBucket {
		return o, o.(*inspect.Cluster), nil
	}
	ref := bucket.Spec.ClusterRef.In(bucket.Namespace)
	c, err := procedure.Select(s, ref.Namespace, ref.Name)
	return o, c, err
}

func (p *Send) start(o metav1.Object, c *inspect.Cluster) procedure.Move {
	plan := &procedure.Plan{}
	review := p.review(c, plan)
	if review.State == procedure.StateDone {
		return review
	}
	found := holdUps(p.request, o, c)
	if len(found) == 0 && p.everyNode {
		found = unreachable(c)
	}
	if found = append(found, rivals(p.request, o)...); len(found) > 0 {
		return procedure.Refuse(p.request.Name+" would not run now, and would fire later unseen", append(found, review.Obstacles...)...)
	}
	if review.State != "" {
		return review
	}
	if preview := fmt.Sprint(plan.Steps, plan.Notes); p.previewed == nil {
		p.previewed = &preview
	} else if p.request.Dangerous && preview != *p.previewed {
		return procedure.Refuse("what it would do has changed since it was shown; run it again to see")
	}
	write := procedure.Annotate(resourceOf(p.request), o, "request "+p.request.Name, p.request.Key, p.value)
	if p.partner != "" {
		write = write.Annotating(p.request.Partner, p.partner)
	} else if p.request.Partner != "" {
		write = write.Annotating(p.request.Partner, nil)
	}
	move, last := procedure.Act(plan, write), c.Status.LastOperation
	sending := &receipt{o.GetUID(), last}
	move.Written, move.Unanswered = func(int) { p.sent = sending }, func() { p.unanswered = sending }
	// A result in the same second as the last of its type could not be told from it.
	if p.matches(last) && c.Snapshot.Now.Sub(last.TriggeredAt.Time) < time.Minute {
		move.Delay = 1100*time.Millisecond - c.Snapshot.Now.Sub(p.firstSeen)
	}
	return move
}

// adopt follows a request that is already armed, if it is this very one and nothing is wrong with it.
func (p *Send) adopt(o metav1.Object, c *inspect.Cluster, ours bool) procedure.Move {
	withdrawal, last := inspect.Withdrawal(p.request, o), c.Status.LastOperation
	if !ours {
		return procedure.Refuse(p.request.Name+" is already armed with another value",
			inspect.Obstaclef(withdrawal, "overwriting it could get either request removed without running"))
	}
	// Times are in whole seconds. A success of the same second may count: were it an earlier one,
	// the operator would overwrite it before it removed the request.
	switch since := inspect.Annotated(o, p.request.Key); {
	case !p.matches(last) || since.IsZero():
	case last.Succeeded && !last.TriggeredAt.Time.Before(since):
		last = nil // its result is in, and only the removal remains
	case last.TriggeredAt.After(since):
		return procedure.Refuse(p.request.Name+" is already armed",
			inspect.Obstaclef(withdrawal, "it fails, and the operator retries it without limit: %s", last.Error))
	}
	if found := append(holdUps(p.request, o, c), rivals(p.request, o)...); len(found) > 0 {
		found.Add(withdrawal, "it fires by itself once that clears, unless it is withdrawn")
		return procedure.Refuse(p.request.Name+" is already armed, and is held up", found...)
	}
	p.sent = &receipt{o.GetUID(), last}
	return p.follow(o, c)
}

func (p *Send) follow(o metav1.Object, c *inspect.Cluster) procedure.Move {
	result := p.result(c, p.sent)
	if result != nil && !result.Succeeded {
		return procedure.Fail(p.request.Name+" failed, and was withdrawn so that the operator does not retry it", p.failure(c, result)).Then(removal(p.request, o))
	}
	move := procedure.Wait("waiting for the operator to run %s", p.request.Name)
	if found := holdUps(p.request, o, c); len(found) > 0 {
		move = procedure.Wait("%s is held up: %s", p.request.Name, found[0].Message)
	} else if last := c.Status.LastOperation; metLock(last) && last.Type == p.request.Operation {
		move = procedure.Wait("%s is held up: another reconciler is changing the layout", p.request.Name)
	}
	if move.Since = p.firstSeen; result == nil {
		move.Withdraw = []procedure.Write{removal(p.request, o)}
	}
	move.CarriesOn = fmt.Sprintf("The request is still armed; %s withdraws it.", inspect.Withdrawal(p.request, o))
	return move
}

// conclude judges a request that is no longer there.
func (p *Send) conclude(c *inspect.Cluster, overwritten bool) procedure.Move {
	switch result := p.result(c, p.sent); {
	case result != nil && !result.Succeeded:
		return procedure.Fail("the operator rejected "+p.request.Name, p.failure(c, result))
	case result == nil && (overwritten || p.request.Operation != ""):
		return procedure.Fail("whether "+p.request.Name+" ran is unknown",
			inspect.Obstaclef(c.Command("logs", "--operator"), "someone else removed or overwrote the request, or its result"))
	}
	if p.removed.IsZero() {
		p.removed = c.Snapshot.Now
	}
	return p.report(c, c.Snapshot.Now.Sub(p.removed))
}

func (p *Send) failure(c *inspect.Cluster, result *api.LastOperation) inspect.Obstacle {
	if p.everyNode {
		return inspect.Obstaclef(c.Command("status", "--live"), "%s; it may have run on some nodes", result.Error)
	}
	return inspect.Obstaclef(c.Command("logs", "--operator"), "%s", result.Error)
}

// result is the operator's record of this request, or nil while the slot holds any other.
func (p *Send) result(c *inspect.Cluster, sent *receipt) *api.LastOperation {
	last, before := c.Status.LastOperation, sent.before
	if !p.matches(last) || (before != nil && before.Type == last.Type && before.Succeeded == last.Succeeded && before.TriggeredAt.Equal(&last.TriggeredAt)) {
		return nil
	}
	return last
}

// matches compares what follows the colon only where that is the value, and not a count.
func (p *Send) matches(last *api.LastOperation) bool {
	if last == nil || p.request.Operation == "" || metLock(last) {
		return false
	}
	operation, detail, _ := strings.Cut(last.Type, ":")
	return operation == p.request.Operation && (len(p.request.Value.Choices) <= 1 || detail == p.value)
}

// metLock reports a failure that is no result: the operator found its layout lock taken, did nothing, and tries again.
func metLock(last *api.LastOperation) bool {
	return last != nil && api.Mentions(last.Error, api.MsgLayoutLocked)
}
