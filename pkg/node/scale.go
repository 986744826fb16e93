package node

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// MaxReplicas is the most that the operator runs in one tier.
const MaxReplicas = 50

// Scale changes how many nodes the cluster generates, one tier after the other.
type Scale struct {
	Namespace, Cluster string
	// Replicas is the wanted size of api.TierStorage, api.TierGateway or both.
	Replicas map[string]int

	weight  weight
	written [2]once
}

// Needs implements procedure.Procedure.
func (p *Scale) Needs() procedure.Needs {
	return procedure.Needs{
		Namespace: p.Namespace,
		Reads:     inspect.Workloads(),
		Follow: func(s *inspect.Snapshot) []inspect.Query {
			if p.unscaled(s) == nil {
				return nil
			}
			return roomQueries()
		},
		Live:   p.unscaled,
		Probe:  p.weight.probe,
		Rights: procedure.May(inspect.Clusters.Resource, "patch"),
	}
}

// unscaled returns the cluster while its spec has yet to be changed.
func (p *Scale) unscaled(s *inspect.Snapshot) *inspect.Cluster {
	if c, err := s.Select(p.Namespace, p.Cluster); err == nil && slices.ContainsFunc(p.resizes(c), resize.unwritten) {
		return c
	}
	return nil
}

// resize is the way from the members that a tier has to those it should have.
type resize struct {
	c        *inspect.Cluster
	tier     string
	replicas int
	// missing are the names of the nodes that the operator has yet to create.
	missing          []string
	staying, leaving []*inspect.Member
}

func (p *Scale) resizes(c *inspect.Cluster) (all []resize) {
	for _, name := range []string{api.TierStorage, api.TierGateway} {
		count, asked := p.Replicas[name]
		if !asked {
			continue
		}
		r := resize{c: c, tier: name, replicas: count}
		for i := range count {
			r.missing = append(r.missing, fmt.Sprintf("%s-%s-%d", c.Name, name, i))
		}
		for _, m := range c.Members {
			if m.Tier() != name || m.Sibling() || (m.Backing() != inspect.Auto && m.Backing() != inspect.Bare) {
				continue
			}
			if i := slices.Index(r.missing, slot(m)); i >= 0 {
				r.missing, r.staying = slices.Delete(r.missing, i, i+1), append(r.staying, m)
			} else {
				r.leaving = append(r.leaving, m)
			}
		}
		all = append(all, r)
	}
	return all
}

// slot is the name that the cluster gives the member's place. A cycle changes the name, not the slot.
func slot(m *inspect.Member) string {
	if m.Node == nil {
		return m.Name
	}
	return cmp.Or(m.Node.Labels[api.LabelAutoSlot], m.Name)
}

func (r resize) unwritten() bool { return replicas(r.c, r.tier) != r.replicas }

// tier returns the spec of api.TierStorage or api.TierGateway, or nil.
func tier(c *inspect.Cluster, name string) *api.Tier {
	switch {
	case name == api.TierGateway:
		return c.Spec.Gateway
	case c.Spec.Storage != nil:
		return &c.Spec.Storage.Tier
	}
	return nil
}

func replicas(c *inspect.Cluster, name string) int {
	return cmp.Or(tier(c, name), &api.Tier{}).Replicas
}

// belowFactor reports whether the operator would hold back a scale-down to so few storage nodes.
// It counts only those that it generates, whatever else the layout holds.
func belowFactor(c *inspect.Cluster, count int) bool {
	return count < c.Factor() && len(c.Spec.RemoteClusters) == 0
}

func scaleCommand(c *inspect.Cluster, tier string, count int) string {
	return c.Command("scale", "--"+tier, strconv.Itoa(max(count, 0)))
}

// Next implements procedure.Procedure.
func (p *Scale) Next(s *inspect.Snapshot) procedure.Move {
	c, err := procedure.Select(s, p.Namespace, p.Cluster)
	if err != nil {
		return procedure.Invalid(err)
	}
	resizes, refusal := p.resizes(c), c.Name+" cannot be scaled"
	var found inspect.Obstacles
	for _, r := range resizes {
		found = append(found, r.unfit()...)
	}
	if len(found) > 0 {
		return procedure.Refuse(refusal, found...)
	}
	plan := &procedure.Plan{}
	var wait *procedure.Move
	var write []procedure.Write
	for i, r := range resizes {
		switch {
		case p.written[i].undone(!r.unwritten()):
			return procedure.Fail(fmt.Sprintf("%s has set spec.%s.replicas to %d", cmp.Or(inspect.GitOps(c), "someone else"), r.tier, replicas(c, r.tier)))
		case r.unwritten():
			r.plan(plan)
			if wait == nil {
				found = append(found, r.obstacles(plan, p.weight)...)
			}
			// Admission takes a scale-down only as the sole change to the spec.
			write = append(write, procedure.Patch(inspect.Clusters.Resource, c, fmt.Sprintf("set spec.%s.replicas to %d", r.tier, r.replicas), procedure.Set("spec."+r.tier+".replicas", r.replicas)))
		case write == nil && wait == nil:
			wait = r.progress()
		}
	}
	switch {
	case wait != nil && write != nil:
		return wait.With(plan)
	case wait != nil:
		return *wait
	case len(found) > 0:
		return procedure.Refuse(refusal, distinct(found)...)
	case write != nil:
		return procedure.Act(plan, write[0])
	}
	return scaled(c, resizes)
}

func distinct(found inspect.Obstacles) (once inspect.Obstacles) {
	for _, o := range found {
		if !slices.Contains(once, o) {
			once = append(once, o)
		}
	}
	return once
}

func (r resize) unfit() (found inspect.Obstacles) {
	switch c := r.c; {
	case c.Policy(r.tier) == api.PolicyManual:
		found.Add(render.Plugin(c.Namespace, "add", "node", "NAME")+", or "+render.Plugin(c.Namespace, "drain", "node", "NAME", "--delete"),
			"the %s tier is Manual, where replicas has no effect", r.tier)
	case tier(c, r.tier) == nil:
		found.Add("add spec."+r.tier+" to its manifest", "the cluster has no %s tier", r.tier)
	case r.tier == api.TierStorage && slices.ContainsFunc(slices.Concat(r.staying, r.leaving), func(m *inspect.Member) bool { return m.Node == nil }):
		found.Add(c.Command("migrate", "statefulset"), "its storage still runs in the legacy StatefulSet")
	}
	return found
}

func (r resize) plan(plan *procedure.Plan) {
	plan.Step("Scale the %s tier from %d to %d%s", r.tier, replicas(r.c, r.tier), r.replicas, suffix(", which adds ", render.Names(r.missing)))
	for _, m := range slices.Backward(r.leaving) {
		if m.Stores() {
			plan.OneWay("Have the operator drain and delete %s; this takes %s more than copying its data does, and %s", m.Name, r.c.QuietPeriod(), claimsFate(r.c, r.tier))
		} else {
			plan.Step("Have the operator delete %s", m.Name)
		}
	}
	switch {
	case len(r.missing) > 0:
		noteUnknownClasses(plan, r.c.Snapshot)
	case r.tier == api.TierStorage && len(r.leaving) > 0:
		plan.Note(noRestarts)
	case r.tier == api.TierGateway && r.replicas == 0:
		plan.Note("Clients of the gateway Service lose their way to the store.")
	}
	plan.GitEdit(r.c, fmt.Sprintf("set spec.%s.replicas to %d", r.tier, r.replicas))
}

func (r resize) obstacles(plan *procedure.Plan, w weight) (found inspect.Obstacles) {
	c, spec := r.c, tier(r.c, r.tier)
	switch {
	case r.tier == api.TierStorage && len(r.leaving) > 0:
		restore := scaleCommand(c, r.tier, max(c.Factor(), r.replicas+1))
		if belowFactor(c, r.replicas) {
			found.Add(restore, "replication factor %d needs %d storage nodes; the operator would accept %d and then hold the rest back", c.Factor(), c.Factor(), r.replicas)
			return found
		}
		found = w.removal(plan, c, r.leaving, restore)
	case c.Shape() == api.ShapeEdge:
		return c.Busy() // a StatefulSet takes its old claims back
	case len(r.missing)+len(r.leaving) > 0:
		found = roleObstacles(c)
	default:
		found = c.Busy()
	}
	storage := &api.NodeStorage{Metadata: spec.Metadata}
	if r.tier == api.TierStorage {
		storage = generatedStorage(c)
	}
	for i, name := range r.missing {
		if found = append(found, leftoverObstacles(c, name, storage)...); i == 0 {
			found = append(found, supplyObstacles(c, name, storage, "create that storage class")...)
		}
		if inspect.Nodes.Get(c.Snapshot, c.Namespace, name) != nil {
			found.Add(render.Kubectl(c.Namespace, "describe", inspect.Nodes.Object(name)), "a GarageNode %s exists that the cluster does not own", name)
		}
	}
	return found
}

// generatedStorage is the volumes of the storage nodes that the cluster generates.
func generatedStorage(c *inspect.Cluster) *api.NodeStorage {
	storage := &api.NodeStorage{Metadata: c.Spec.Storage.Metadata, Data: c.Spec.Storage.Data}
	var disks struct {
		Spec struct {
			Storage struct {
				Data struct {
					Paths []struct {
						Volume api.Volume `json:"volume"`
					} `json:"paths"`
				} `json:"data"`
			} `json:"storage"`
		} `json:"spec"`
	}
	_ = c.Decode(&disks) // a form that we do not know counts as one disk
	for _, path := range disks.Spec.Storage.Data.Paths {
		path.Volume.StorageClassName = cmp.Or(path.Volume.StorageClassName, c.Spec.Storage.Data.StorageClassName)
		storage.Data, storage.DataPaths = nil, append(storage.DataPaths, path.Volume)
	}
	return storage
}

// progress follows the operator, and returns nil once the tier has its size. The cluster's own
// count of ready replicas is capped at the wanted one, so it matches from the first second.
func (r resize) progress() *procedure.Move {
	c := r.c
	wait := func(format string, args ...any) *procedure.Move {
		return new(procedure.Following(inspect.Work{Step: fmt.Sprintf(format, args...) + whyHeldUp(c), Since: c.SpecChanged()}))
	}
	if blocked := c.Current(api.StorageScaleDownBlocked); blocked.True() && r.tier == api.TierStorage {
		return new(procedure.Fail("the operator holds the scale-down back", inspect.Obstacle{Message: blocked.Message, Remedy: scaleCommand(c, r.tier, len(r.staying)+len(r.leaving))}))
	}
	for _, m := range r.leaving {
		if m.Node != nil && m.Draining() && !api.Deleting(m.Node) {
			return new(draining(m))
		}
	}
	for _, m := range r.staying {
		switch {
		case m.Node == nil && m.Assess().State == inspect.Down:
			return new(procedure.Fail(m.Name+" cannot start", inspect.Obstaclef(m.Look(), "%s is down: %s", m.Name, m.Assess().Why)))
		case m.Node == nil && !inspect.PodReady(m.Pod):
			return wait("waiting for the Pod %s", m.Name)
		case m.Node != nil && !m.Node.Status.InLayout:
			return joining(m)
		}
	}
	switch {
	case len(r.leaving) > 0:
		return wait("waiting for the operator to remove %s", r.leaving[len(r.leaving)-1].Name)
	case len(r.missing) > 0:
		return wait("waiting for the operator to create %s", r.missing[0])
	case heldUp(c) != "":
		return nil // the tier has its size, and the fault is not this command's
	case c.Status.StorageDrain != nil && c.Member(c.Status.StorageDrain.Actor.Name) == nil,
		c.Status.StorageDrain == nil && !c.Converged():
		return wait("waiting for the operator to report the cluster ready")
	}
	return nil
}

// sizes is the result of Scale.
type sizes struct {
	Replicas map[string]int `json:"replicas"`
	// ClaimsLeft are those that no member uses, and that the operator does not keep for reuse.
	ClaimsLeft []string `json:"claimsLeft"`

	namespace string
}

func (r *sizes) Text(p *render.Printer) { printClaimsLeft(p, r.namespace, r.ClaimsLeft) }

func scaled(c *inspect.Cluster, resizes []resize) procedure.Move {
	result := &sizes{Replicas: map[string]int{}, ClaimsLeft: []string{}, namespace: c.Namespace}
	var words []string
	for _, r := range resizes {
		result.Replicas[r.tier] = r.replicas
		words = append(words, render.Count(r.replicas, r.tier+" node"))
	}
	_, unused := c.Claims()
	for _, claim := range unused {
		if !handedOn(c, claim) {
			result.ClaimsLeft = append(result.ClaimsLeft, claim.Name)
		}
	}
	return procedure.Done("%s has %s%s", c.Name, strings.Join(words, " and "), suffix(", but ", heldUp(c))).Showing(result)
}
