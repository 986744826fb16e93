package request

import (
	"cmp"
	"time"

	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// RecoverRollout makes the operator render the workload of a stuck rollout again, for when the
// fault lay outside the spec, such as in a Secret.
type RecoverRollout struct {
	Target
	// nonce is the request that this run sent, or found waiting, and unanswered one that it may have sent.
	nonce, unanswered string
}

// Needs implements procedure.Procedure.
func (p *RecoverRollout) Needs() procedure.Needs {
	return procedure.Needs{Namespace: p.Namespace, Reads: inspect.Workloads(), Rights: procedure.May(inspect.Clusters.Resource, "patch")}
}

// Next implements procedure.Procedure.
func (p *RecoverRollout) Next(s *inspect.Snapshot) procedure.Move {
	c, err := procedure.Select(s, p.Namespace, p.Name)
	if err != nil {
		return procedure.Invalid(err)
	}
	rollout, nonce := c.Status.StorageRollout, c.Annotations[annotate.RecoverStorageRollout]
	if nonce != "" && nonce == p.unanswered {
		p.nonce = nonce
	}
	switch {
	case rollout == nil && p.nonce == "":
		return procedure.Done("nothing to do: no rollout of %s is replacing a Pod", c.Name)
	case rollout == nil:
		return procedure.Done("the rollout has moved past the Pod that it was stuck on").Showing(FollowUp{c.Command("status", "--watch")})
	}
	node := cmp.Or(rollout.NodeName, rollout.HostName)
	switch {
	case nonce != "" && nonce != rollout.RecoveryRequest:
		p.nonce = nonce
		move := procedure.Wait("waiting for the operator to take up the retry for %s", node)
		move.CarriesOn = "The request is still armed; the operator does not let it be withdrawn during a rollout."
		return move
	case p.nonce != "":
		return procedure.Done("the retry was started: the operator has rendered the workload of %s again, and replaces its Pod if that differs", node).
			Showing(FollowUp{c.Command("status", "--watch")})
	}
	if found := operatorAway(c); len(found) > 0 {
		return procedure.Refuse("the retry would not run now, and could not be withdrawn", found...)
	}
	plan := (&procedure.Plan{}).Step("have the operator render the workload of %s again, and replace its Pod if that differs", node).
		Note("This helps once something outside the spec has been put right. A corrected spec is taken up without it.")
	nonce = s.Now.UTC().Format(time.RFC3339Nano)
	move := procedure.Act(plan, procedure.Annotate(inspect.Clusters.Resource, c, "request a retry of the rollout", annotate.RecoverStorageRollout, nonce))
	move.Written, move.Unanswered = func(int) { p.nonce = nonce }, func() { p.unanswered = nonce }
	return move
}
