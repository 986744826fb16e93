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

// DeletionWarning goes with everything that leads to deleting a cluster.
const DeletionWarning = "Deleting the cluster also deletes every GarageBucket and GarageKey that refers to it, in any namespace, and with them the buckets and keys in Garage, for all sites."

// DrainSite moves all of a cluster's data to the other sites of its store, so that it can be deleted.
type DrainSite struct {
	Namespace, Name string

	weight weight
}

// Needs implements procedure.Procedure.
func (p *DrainSite) Needs() procedure.Needs {
	return procedure.Needs{
		Namespace: p.Namespace, Reads: inspect.Workloads(), Probe: p.weight.probe,
		Follow: func(s *inspect.Snapshot) []inspect.Query {
			c, err := s.Select(p.Namespace, p.Name)
			if err != nil || c.Annotations[annotate.Drain] == "" {
				return nil
			}
			return tokenQueries(c)
		},
		Live: func(s *inspect.Snapshot) *inspect.Cluster {
			if c, err := s.Select(p.Namespace, p.Name); err == nil && c.Annotations[annotate.Drain] == "" {
				return c
			}
			return nil
		},
		Rights: slices.Concat(procedure.May(inspect.Clusters.Resource, "patch"), tokenRights()),
	}
}

// Next implements procedure.Procedure.
func (p *DrainSite) Next(s *inspect.Snapshot) procedure.Move {
	c, err := procedure.Select(s, p.Namespace, p.Name)
	if err != nil {
		if m, _ := Find(s, p.Namespace, p.Name); m != nil {
			return procedure.Refuse(p.Name+" is a node", inspect.Obstaclef(m.Command("drain"), "the drain of a node has a command of its own"))
		}
		return procedure.Invalid(err)
	}
	plan := &procedure.Plan{}
	switch drain := c.Status.StorageDrain; {
	case c.Annotations[annotate.Drain] != api.True:
		return p.start(c)
	case drain == nil:
		move := procedure.Wait("waiting for the operator to begin the drain of %s", c.Name).With(replaceToken(plan))
		move.Withdraw = []procedure.Write{procedure.Annotate(inspect.Clusters.Resource, c, "withdraw the drain", annotate.Drain, nil)}
		move.CarriesOn = "The drain is still armed; " + inspect.Withdrawal(annotate.Find(api.KindCluster, annotate.Drain), c) + " withdraws it."
		return move
	case drain.Actor.UID != c.UID:
		return procedure.Refuse("the drain of " + drain.Actor.Name + " came first; that of the site stays armed behind it")
	case !drain.CompletedAt.IsZero():
		return procedure.Done("%s is drained and safe to delete. %s", c.Name, DeletionWarning).
			Showing(deletable{
				render.Kubectl(c.Namespace, "delete", c.Object(), "--cascade=background"),
				c.Command("annotate", annotate.Find(api.KindCluster, annotate.ForceDeleteUnrevokedOperatorTokens).Name),
			})
	}
	// A node with no role no longer accepts the tokens in Garage's table, so the operator locks
	// itself out.
	if token := mintedToken(c); token != nil && api.Mentions(c.Status.Conditions.Get(api.Ready).Message, api.MsgTokenRejected) {
		return procedure.Act(replaceToken(plan), procedure.Delete(inspect.Secrets.Resource, token, "delete the token that the site rejects"))
	}
	work := c.Work()
	move := procedure.Following(work[slices.IndexFunc(work, func(w inspect.Work) bool { return w.Kind == inspect.WorkDrain && w.Object == c.Object() })])
	if ready := c.Status.Conditions.Get(api.Ready); c.Status.Phase == api.PhaseFailed && !api.Mentions(ready.Message, api.MsgTokenRejected) {
		move.Summary += "; the operator's last error: " + inspect.OperatorSays(ready)
	}
	move.CarriesOn = "The drain goes on, but may need this command to finish."
	return move.With(replaceToken(plan))
}

func replaceToken(plan *procedure.Plan) *procedure.Plan {
	return plan.Step("If the site rejects the operator's own Admin token once its roles are gone, delete that token's Secret, so that the operator uses yours")
}

func (p *DrainSite) start(c *inspect.Cluster) procedure.Move {
	if c.Spec.Storage == nil || len(c.Members) == 0 {
		return procedure.Refuse(c.Name + " stores no data, so there is nothing to drain")
	}
	plan := (&procedure.Plan{}).OneWay("Move all data off %s and remove its roles; this takes %s more than copying the data does", c.Name, c.QuietPeriod())
	found := p.weight.removal(replaceToken(plan), c, c.Members, "add storage on another site first; one node is drained with kubectl garage drain node")
	if c.Spec.DeletionPolicy != api.DeletionDrain {
		found.Add("set spec.deletionPolicy: "+api.DeletionDrain+", and wait for the cluster to settle", "the operator drains only a cluster that asks for it in its spec")
	}
	if len(found) > 0 {
		return procedure.Refuse(c.Name+" cannot be drained", found...)
	}
	plan.Confirm = &procedure.Confirmation{Name: c.Name, Why: cmp.Or(plan.Confirm, &procedure.Confirmation{Why: "retires a whole site"}).Why}
	plan.Note("The operator stops all other work on %s, and the only way on is to delete it.", c.Name).Note(DeletionWarning)
	return procedure.Act(plan, procedure.Annotate(inspect.Clusters.Resource, c, "request the drain", annotate.Drain, api.True))
}

type deletable struct {
	Delete string `json:"deleteWith"`
	Force  string `json:"forceWith"`
}

func (d deletable) Text(p *render.Printer) {
	p.Line("  → %s", d.Delete)
	p.Item(render.Warn("!"), "If the deletion then waits because the operator cannot revoke its Admin token, let it go on, and check that no other site still lists that token.", d.Force)
}
