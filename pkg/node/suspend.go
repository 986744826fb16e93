package node

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// Suspend pauses the operator for a cluster or a node, or lets it go on.
type Suspend struct {
	Namespace, Name string
	// Node says that Name is a node's and not a cluster's.
	Node   bool
	Resume bool
	Reason string
}

func (p *Suspend) kind() *inspect.Collection {
	if p.Node {
		return inspect.Nodes.Collection
	}
	return inspect.Clusters.Collection
}

// Needs implements procedure.Procedure.
func (p *Suspend) Needs() procedure.Needs {
	return procedure.Needs{Namespace: p.Namespace, Reads: inspect.Workloads(), Rights: procedure.May(p.kind().Resource, "patch")}
}

// pausable is the cluster or node that is meant.
type pausable struct {
	metav1.Object
	cluster   *inspect.Cluster
	members   []*inspect.Member
	suspended bool
	// stops says what else a suspension holds up, and resume is the command that ends it.
	stops, resume string
}

func (p *Suspend) find(s *inspect.Snapshot) (*pausable, error) {
	if p.Node {
		m, err := Find(s, p.Namespace, p.Name)
		if err != nil {
			return nil, err
		}
		return &pausable{m.Node, m.Cluster, []*inspect.Member{m}, m.Node.Spec.Maintenance.Suspended,
			"Its Pod keeps serving. The cluster shows Degraded, every GarageBucket stops reconciling, and cycles, drains and rollouts wait.", m.Command("resume")}, nil
	}
	c, err := procedure.Select(s, p.Namespace, p.Name)
	if err != nil {
		return nil, err
	}
	return &pausable{c, c, c.Members, c.Spec.Maintenance.Suspended,
		"Its Pods keep serving. Its status and that of its nodes freeze, spec edits wait, and one-shot requests stay armed until it is resumed.", c.Command("resume", "cluster")}, nil
}

// Next implements procedure.Procedure.
func (p *Suspend) Next(s *inspect.Snapshot) procedure.Move {
	o, err := p.find(s)
	switch {
	case err != nil:
		return procedure.Invalid(err)
	case p.Resume:
		return p.resume(o)
	}
	name := p.kind().Object(o.GetName())
	if !o.suspended || (p.Reason != "" && p.Reason != o.GetAnnotations()[inspect.SuspendReason]) {
		if found := o.unpausable(); !o.suspended && len(found) > 0 {
			return procedure.Refuse(name+" cannot be suspended", found...)
		}
		write := procedure.Patch(p.kind().Resource, o, "suspend it", procedure.Set("spec.maintenance.suspended", true)).Annotating(inspect.SuspendReason, nil)
		if p.Reason != "" {
			write = write.Annotating(inspect.SuspendReason, p.Reason)
		}
		plan := (&procedure.Plan{}).Step("Stop the operator from reconciling %s", name).Note("%s", o.stops)
		return procedure.Act(plan.GitEdit(o, "set spec.maintenance.suspended: true"), write)
	}
	// A suspended cluster gets no condition of its own, and a suspended node keeps its observedGeneration.
	for _, m := range o.members {
		if m.Node != nil && !departing(m) && !m.Node.Status.Conditions.At(api.Suspended, m.Node.Generation).True() {
			return procedure.Wait("waiting for the operator to pause %s", m.Name)
		}
	}
	return procedure.Done("%s is suspended%s", name, suffix(": ", o.GetAnnotations()[inspect.SuspendReason])).Showing(&paused{o.stops, o.resume})
}

// unpausable is work that a suspension would strand half-way, or would not stop.
func (o *pausable) unpausable() (found inspect.Obstacles) {
	c := o.cluster
	found = slices.DeleteFunc(c.Busy(), func(busy inspect.Obstacle) bool { return busy.Remedy == c.Command("resume", "cluster") })
	for _, m := range c.Members {
		if m.Cycling() {
			found.Add(m.Command("cycle"), "%s is being cycled", m.Name)
		} else if m.Draining() && m.OwnDrain() == nil {
			found.Add(m.Command("drain", "--cancel"), "a drain of %s is requested, and a suspension does not stop it", m.Name)
		}
	}
	return found
}

func (p *Suspend) resume(o *pausable) procedure.Move {
	c, name := o.cluster, p.kind().Object(o.GetName())
	if _, explained := o.GetAnnotations()[inspect.SuspendReason]; o.suspended || explained {
		plan := (&procedure.Plan{}).Step("Let the operator reconcile %s again%s", name, suffix("; it was suspended for: ", o.GetAnnotations()[inspect.SuspendReason]))
		for _, armed := range c.Armed() {
			if !p.Node {
				plan.Note("%s=%s is armed on %s and takes effect then.", armed.Name, armed.Value, armed.Object)
			}
		}
		return procedure.Act(plan.GitEdit(o, "remove spec.maintenance.suspended"),
			procedure.Patch(p.kind().Resource, o, "resume it", procedure.Set("spec.maintenance.suspended", nil)).Annotating(inspect.SuspendReason, nil))
	}
	if c.Spec.Maintenance.Suspended {
		return procedure.Done("%s is no longer suspended itself", name).Showing(&paused{"It stays paused because its cluster is suspended.", c.Command("resume", "cluster")})
	}
	// While a Pod is down, the rollout's condition is all that the operator writes for a new spec.
	if !p.Node && c.Status.ObservedGeneration < c.Generation && !c.Current(api.StorageRolloutReady).Present() && !c.Current(api.Ready).Present() {
		return procedure.Wait("waiting for the operator to take up %s", name)
	}
	var still []string
	for _, m := range o.members {
		switch {
		case m.Node != nil && m.Node.Spec.Maintenance.Suspended:
			still = append(still, m.Name)
		case m.Condition(api.Suspended).True() && !departing(m):
			return procedure.Wait("waiting for the operator to take up %s", m.Name)
		}
	}
	if len(still) > 0 {
		return procedure.Done("%s is not suspended", name).Showing(&paused{fmt.Sprintf("Still suspended on its own: %s.", render.Names(still)), c.Member(still[0]).Command("resume")})
	}
	return procedure.Done("%s is not suspended", name)
}

// paused says what stands still, and how to end that.
type paused struct {
	Effect string `json:"effect"`
	Remedy string `json:"remedy"`
}

func (r *paused) Text(p *render.Printer) { p.Item(render.Warn("!"), r.Effect, r.Remedy) }
