package node

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// Add creates a node and waits until it holds its role.
type Add struct {
	Namespace, Cluster, Name string
	// Like names the node to copy, or is empty.
	Like string
	Template

	// Manifest is the node that Next last judged.
	Manifest *Manifest
	created  once
}

// Needs implements procedure.Procedure.
func (p *Add) Needs() procedure.Needs {
	return procedure.Needs{
		Namespace: p.Namespace,
		Reads:     inspect.Workloads(),
		Follow:    roomFor(p.Namespace, p.Name),
		Live: func(s *inspect.Snapshot) *inspect.Cluster {
			if c, _, err := p.find(s); err == nil && c.Member(p.Name) == nil {
				return c
			}
			return nil
		},
		Rights: procedure.May(inspect.Nodes.Resource, "create"),
	}
}

func (p *Add) find(s *inspect.Snapshot) (c *inspect.Cluster, model *inspect.Member, err error) {
	if p.Like == "" {
		c, err = procedure.Select(s, p.Namespace, p.Cluster)
		return c, nil, err
	}
	if model, err = Find(s, p.Namespace, p.Like); err != nil {
		return nil, nil, err
	}
	c, err = procedure.Select(s, p.Namespace, cmp.Or(p.Cluster, model.Cluster.Name))
	return c, model, err
}

// Next implements procedure.Procedure.
func (p *Add) Next(s *inspect.Snapshot) procedure.Move {
	c, model, err := p.find(s)
	if err == nil {
		p.Manifest, err = p.manifest(c, p.Name, model)
	}
	if err != nil {
		return procedure.Invalid(err)
	}
	existing := inspect.Nodes.Get(s, p.Namespace, p.Name)
	if p.created.undone(existing != nil) {
		return procedure.Fail(p.Name + " was deleted by someone else")
	}
	if existing != nil {
		if differs := difference(existing, p.Manifest.spec); differs != "" {
			return procedure.Refuse(p.Name+" cannot be added", inspect.Obstaclef("choose another name", "a GarageNode of that name exists, and %s", differs))
		}
		return joined(c.Member(p.Name))
	}
	found := append(roleObstacles(c), p.creationObstacles(c, p.Manifest, model, false)...)
	before, complete := c.Layout()
	after := before.With(newRole(c, p.Name, p.Manifest.spec))
	if err := after.Validate(); complete && err != nil && before.Validate() == nil {
		found = append(found, inspect.Obstaclef("put it in a zone that has storage", "Garage would refuse the layout: %v", err))
	}
	if len(found) > 0 {
		return procedure.Refuse(p.Name+" cannot be added", found...)
	}
	plan := p.Manifest.planned(&procedure.Plan{}, c)
	if usable := before.UsableCapacity(); complete && usable > 0 && !p.Manifest.spec.Gateway {
		if after.UsableCapacity() > usable {
			plan.Note("Usable capacity grows from %s to %s.", render.Bytes(usable), render.Bytes(after.UsableCapacity()))
		} else {
			plan.Note("Usable capacity stays at %s, because the other zones or nodes limit it.", render.Bytes(usable))
		}
	}
	return procedure.Act(plan, p.Manifest.create())
}

func (m *Manifest) create() procedure.Write {
	return procedure.Create(inspect.Nodes.Resource, m.Metadata.Namespace, m.Metadata.Name, "create it", m)
}

// planned adds the node's creation to a plan.
func (m *Manifest) planned(plan *procedure.Plan, c *inspect.Cluster) *procedure.Plan {
	what := "a gateway"
	if !m.spec.Gateway {
		what = "a storage node of " + m.spec.Capacity.String()
	}
	plan.Step("Create %s, %s in zone %s%s, and wait until it holds its role", m.Metadata.Name, what, m.spec.Zone, suffix(" at ", rpcAddress(m.spec)))
	if m.spec.External == nil {
		noteUnknownClasses(plan, c.Snapshot)
	} else if c.Live() == nil {
		plan.Unchecked = append(plan.Unchecked, fmt.Sprintf("whether Garage reaches %s: %v", api.ShortID(m.spec.NodeID), c.LiveError()))
	}
	if tool := inspect.GitOps(c); tool != "" {
		plan.Note("%s manages the cluster. Add the node to its source too: add node with --dry-run -o yaml prints the manifest.", tool)
	}
	return plan
}

// difference says how a node is not the one that was asked for, or is empty.
func difference(n *api.Node, want api.NodeSpec) string {
	describe := func(spec api.NodeSpec) []string {
		var volumes []string
		for _, v := range spec.Storage.Volumes() {
			volumes = append(volumes, fmt.Sprint(v.Size, *cmp.Or(v.StorageClassName, new(string)), v.ExistingClaim))
		}
		return []string{spec.ClusterRef.In(n.Namespace).String(), fmt.Sprint(spec.Gateway), spec.Zone, fmt.Sprint(spec.Capacity), spec.NodeID, rpcAddress(spec), fmt.Sprint(volumes)}
	}
	if api.Deleting(n) {
		return "it is being deleted"
	}
	has, wants := describe(n.Spec), describe(want)
	for i, what := range []string{"cluster", "tier", "zone", "capacity", "ID", "RPC address", "storage"} {
		if has[i] != wants[i] {
			return "its " + what + " is not the one asked for"
		}
	}
	return ""
}

// creationObstacles is what admission lets through and the node then fails on. The model may be nil.
// The address of a dead node is free to be used again.
func (t Template) creationObstacles(c *inspect.Cluster, manifest *Manifest, model *inspect.Member, modelDead bool) (found inspect.Obstacles) {
	name, spec, tier, policy := manifest.Metadata.Name, manifest.spec, api.TierStorage, "spec.storage.layoutPolicy"
	if spec.Gateway {
		tier, policy = api.TierGateway, "spec.layoutPolicy"
	}
	if c.Policy(tier) != api.PolicyManual {
		found.Add(fmt.Sprintf("%s, or give up Auto for good by setting %s: Manual", scaleCommand(c, tier, replicas(c, tier)+1), policy),
			"the %s tier is Auto, so the operator would not run a node that it did not generate", tier)
	}
	address := rpcAddress(spec)
	for _, other := range inspect.Nodes.In(c.Snapshot, c.Namespace) {
		if spec.NodeID != "" && other.ID() == spec.NodeID {
			found.Add("", "the ID %s belongs to %s", api.ShortID(spec.NodeID), other.Name)
		}
		if address != "" && rpcAddress(other.Spec) == address && (!modelDead || other.Name != model.Name) {
			found.Add("give it an address of its own", "%s already has the RPC address %s, and peers would reach only one of the two", other.Name, address)
		}
	}
	const ownAddress = "give it one with --rpc-public-addr HOST:PORT"
	switch shared := c.Spec.Network.RPCPublicAddr; {
	case address != "" && strings.EqualFold(address, shared):
		found.Add(ownAddress, "%s is the cluster's shared RPC address", address)
	case address != "":
	case model != nil && t.RPCAddress == nil && (rpcAddress(model.Node.Spec) != "" || model.Node.Spec.PublicEndpoint != nil):
		found.Add(ownAddress+`, or none with --rpc-public-addr=""`, "%s has an RPC address of its own, which %s cannot share", model.Name, name)
	case !spec.Gateway && len(c.Members) > 0 && (shared != "" || c.Spec.PublicEndpoint != nil):
		found.Add(ownAddress, "%s would advertise the cluster's shared RPC address, where peers reach another node", name)
	}
	if spec.External != nil && c.Live() != nil && !c.Live().Up(spec.NodeID) {
		found.Add(render.Plugin(c.Namespace, "connect", spec.NodeID+"@"+address, "--garage-cluster", c.Name),
			"Garage does not reach %s; the operator would not connect it, and would still give it a role that the layout then waits on", api.ShortID(spec.NodeID))
	}
	if spec.External == nil {
		found = append(found, volumeObstacles(c, name, spec.Storage, "name one that exists for each volume, as in --data 500Gi,class=NAME --metadata 10Gi,class=NAME")...)
		if model != nil && !modelDead && len(t.NodeSelector) == 0 {
			found = append(found, noHostForCopy(model, name)...)
		}
	}
	return found
}

// joining follows a new node. It returns nil once the node holds its role.
func joining(m *inspect.Member) *procedure.Move {
	a, ready := m.Assess(), m.Condition(api.Ready)
	step := "waiting for " + m.Name + " to take its role"
	switch {
	case m.Serving() && ready.True():
		return nil
	case a.State == inspect.Down && m.ID() == "" && m.Backing() == inspect.Manual:
		return new(procedure.Fail(m.Name+" cannot start, and the operator observes no other node until it does",
			inspect.Obstaclef(m.Look(), "%s is down: %s", m.Name, a.Why), inspect.Obstaclef(m.Command("drain", "--abandon"), "it can still be taken back")))
	case a.State == inspect.Down:
		return new(procedure.Fail(m.Name+" cannot start; the operator goes on by itself once it does", inspect.Obstaclef(m.Look(), "%s is down: %s", m.Name, a.Why)))
	case ready.False() && !api.Passing(ready.Message):
		step += "; the operator says: " + inspect.OperatorSays(ready)
	case m.Backing() != inspect.External && !inspect.PodReady(m.Pod):
		step = "waiting for the Pod of " + m.Name
	}
	return new(procedure.Following(inspect.Work{Step: step + whyHeldUp(m.Cluster), Since: m.Node.CreationTimestamp.Time}))
}

func joined(m *inspect.Member) procedure.Move {
	c, storage := m.Cluster, 0
	for _, peer := range c.Members {
		if peer.Stores() {
			storage++
		}
	}
	move := joining(m)
	switch short := c.Factor() - storage; {
	case move == nil && catchingUp(c):
		return procedure.Following(inspect.Work{Step: "waiting for the operator to report the cluster settled", Since: m.Node.CreationTimestamp.Time})
	case move == nil:
		return procedure.Done("%s holds its role in zone %s as %s", m.Name, m.Zone(), api.ShortID(m.ID())).Showing(&added{identityOf(m)})
	case move.State == procedure.StateWait && short > 0 && m.ID() != "" && c.Status.LayoutVersion == 0 && c.Spec.Storage != nil && len(c.Spec.RemoteClusters) == 0:
		return procedure.Done("%s runs as %s, and takes its role once you have added %s", m.Name, api.ShortID(m.ID()), render.Count(short, "more storage node")).Showing(&added{identityOf(m)})
	}
	return *move
}

// catchingUp reports whether only the cluster's own status lags, which would refuse the next drain.
func catchingUp(c *inspect.Cluster) bool {
	return c.Current(api.StorageRolloutReady).False() && len(c.Busy()) == 0 &&
		!slices.ContainsFunc(c.Members, func(m *inspect.Member) bool { return !m.Serving() || m.Cycling() })
}

// added gives scripts the full ID.
type added struct{ Identity }

func (*added) Text(*render.Printer) {}
