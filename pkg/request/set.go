package request

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/node"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// Set writes a request that has no command of its own, and refuses any other. The operator removes none of these.
type Set struct {
	Target
	Request *annotate.Request
	// Value has been through Request.Normalize.
	Value string

	written bool
}

// Needs implements procedure.Procedure.
func (p *Set) Needs() procedure.Needs {
	return procedure.Needs{Namespace: p.Namespace, Reads: inspect.Workloads(), Rights: procedure.May(inspect.Clusters.Resource, "patch")}
}

// Next implements procedure.Procedure.
func (p *Set) Next(s *inspect.Snapshot) procedure.Move {
	if !p.Request.Generic() {
		return ownedElsewhere(p.meant(s, p.Request))
	}
	c, err := procedure.Select(s, p.Namespace, p.Name)
	if err != nil && p.written && p.Request.Key == annotate.ForceDeleteUnrevokedOperatorTokens {
		return procedure.Done("%s was set, and the cluster's deletion has finished", p.Request.Name)
	} else if err != nil {
		return procedure.Invalid(err)
	}
	switch set := c.Annotations[p.Request.Key] == p.Value; {
	case set && p.written:
		return procedure.Done("%s is set, and stays until it is withdrawn; it %s", p.Request.Name, p.Request.Effect)
	case set:
		return procedure.Done("nothing to do: %s is already set to %s", p.Request.Name, p.Value)
	case p.written:
		return procedure.Fail("someone else has removed or changed " + p.Request.Name)
	}
	plan := &procedure.Plan{}
	plan.Steps = []procedure.Step{{
		Text:   "set " + p.Request.Name + "=" + p.Value + " on " + c.Name + ", which " + p.Request.Effect,
		OneWay: p.Request.Key == annotate.NodeLocalReplaceIdentity,
	}}
	if p.Request.Dangerous {
		plan.Confirm = &procedure.Confirmation{Name: c.Name, Why: p.Request.Effect}
	}
	if found := p.review(c, plan); len(found) > 0 {
		return procedure.Refuse(p.Request.Name+" cannot be set on "+c.Name, found...)
	}
	move := procedure.Act(plan, procedure.Annotate(inspect.Clusters.Resource, c, "set "+p.Request.Name, p.Request.Key, p.Value))
	move.Written = func(int) { p.written = true }
	return move
}

func (p *Set) review(c *inspect.Cluster, plan *procedure.Plan) (found inspect.Obstacles) {
	switch p.Request.Key {
	case annotate.ForceLayoutApply:
		if c.Shape() != api.ShapeEdge {
			found.Add("", "the operator reads it only while it starts a gateway-only cluster")
		}
	case annotate.ForceDeleteUnrevokedOperatorTokens:
		plan.Note("It acts only when the cluster is deleted. Revoke the operator's tokens on a surviving site afterwards.").Note(node.DeletionWarning)
	case annotate.ConsulCredentialRotationReady:
		_, asked, _ := strings.Cut(c.Status.Conditions.Get(api.Ready).Message, p.Request.Key+"=")
		if asked, _, _ = strings.Cut(asked, " "); asked != p.Value {
			found.Add(render.Plugin(c.Namespace, "conditions", c.Object()), "the revision that the operator asks for is %s", cmp.Or(asked, "none"))
		}
	default:
		found = p.reviewNewer(c)
	}
	return found
}

// reviewNewer checks the requests that came with the FullyReplicated condition.
func (p *Set) reviewNewer(c *inspect.Cluster) inspect.Obstacles {
	found, replicated := c.Busy(), c.Status.Conditions.Get(api.FullyReplicated)
	if !replicated.Present() {
		found.Add("", "the operator writes no %s condition on this cluster, so it does not know the request, which would fire after an upgrade", api.FullyReplicated)
	}
	if p.Request.Key == annotate.VerifyRedundancy {
		return append(found, c.Follower()...)
	}
	if len(c.Spec.RemoteClusters) > 0 {
		found.Add("", "the operator takes it only on a single site")
	}
	for _, key := range []string{annotate.NodeLocalOutOfService, annotate.NodeLocalReplaceIdentity} {
		if value, set := c.Annotations[key]; set {
			found.Add(inspect.Withdrawal(onCluster(key), c), "%s is still set, to %s", onCluster(key).Name, value)
		}
	}
	parts := strings.Split(p.Value, "/")
	i := slices.IndexFunc(c.Members, func(m *inspect.Member) bool {
		return m.Backing() == inspect.NodeLocal && m.Node.Spec.Pool == parts[0] && m.Node.Spec.HostName == parts[1]
	})
	switch replacing := p.Request.Key == annotate.NodeLocalReplaceIdentity; {
	case i < 0:
		found.Add(c.Command("nodes"), "the pool %s has no member on %s", parts[0], parts[1])
	case replacing && c.Members[i].ID() != parts[2]:
		found.Add(c.Command("nodes"), "the identity of %s is %s", c.Members[i].Name, cmp.Or(c.Members[i].ID(), render.Unknown))
	case !replacing && replicated.Present() && !c.Current(api.FullyReplicated).True():
		found.Add(render.Plugin(c.Namespace, "annotate", onCluster(annotate.VerifyRedundancy).Name+"="+c.Snapshot.Now.UTC().Format("20060102T1504"), c.Name),
			"it is not proved that every block has all its copies, so the Pod would be stopped at some later time")
	}
	return found
}
