package request

import (
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// Withdraw takes a request back.
type Withdraw struct {
	Target
	Request *annotate.Request

	seen, removed bool
}

// Needs implements procedure.Procedure. It reads little, so that it works when little else does.
func (p *Withdraw) Needs() procedure.Needs {
	return procedure.Needs{
		Namespace: p.Namespace, Reads: []*inspect.Collection{collectionOf(p.Request)}, Optional: []*inspect.Collection{inspect.Nodes.Collection},
		Rights: procedure.May(resourceOf(p.Request), "patch"),
	}
}

// Next implements procedure.Procedure.
func (p *Withdraw) Next(s *inspect.Snapshot) procedure.Move {
	if meant := p.meant(s, p.Request); !meant.Withdrawable() {
		return ownedElsewhere(meant)
	}
	o, err := p.object(s, p.Request)
	if err != nil {
		return procedure.Invalid(err)
	}
	name, annotations := p.Request.Name, o.GetAnnotations()
	_, armed := annotations[p.Request.Key]
	switch {
	case p.removed && p.Request.Life == annotate.Consumed:
		return procedure.Done("%s was withdrawn; that does not stop a call that was already under way", name)
	case p.removed:
		return procedure.Done("%s was withdrawn", name)
	case !armed && p.seen:
		return procedure.Done("%s is no longer set; it may have run before it could be withdrawn", name)
	case !armed:
		return procedure.Done("nothing to do: %s is not set on %s", name, o.GetName())
	}
	p.seen = true
	if c, isCluster := o.(*inspect.Cluster); isCluster {
		switch {
		case p.Request.Key == annotate.Drain && c.Status.StorageDrain != nil:
			return procedure.Refuse("too late", inspect.Obstaclef(c.Command("status"), "a drain is open, and from then on it can only be finished"))
		case p.Request.Key == annotate.RecoverStorageRollout && c.Status.StorageRollout != nil:
			return procedure.Refuse("not yet", inspect.Obstaclef(c.Command("status", "--watch"), "%s must stay until the rollout has ended", name))
		}
	}
	plan := (&procedure.Plan{}).Step("withdraw %s from %s", name, o.GetName())
	if _, paired := annotations[p.Request.Partner]; paired {
		plan.Step("withdraw %s, which goes with it", annotate.Find(p.Request.Kind, p.Request.Partner).Name)
	}
	move := procedure.Act(plan, removal(p.Request, o))
	move.Written = func(int) { p.removed = true }
	return move
}

func ownedElsewhere(request *annotate.Request) procedure.Move {
	return procedure.Refuse(request.Name+" has a command of its own",
		inspect.Obstaclef("kubectl garage "+request.Command, "it %s, and that command makes the checks which the operator leaves out", request.Effect))
}
