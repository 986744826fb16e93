package inspect

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// FalselyAuto reports whether a node has Auto's labels without Auto's owner, as a node handed over
// to Manual has. Its cycle blocks on that only after the sibling has joined.
func (m *Member) FalselyAuto() *Obstacle {
	labels := m.Node.Labels
	if metav1.IsControlledBy(m.Node, m.Cluster) || m.Sibling() || (labels[api.LabelAutoSlot] == "" && labels[api.LabelManagedBy] != api.ManagedByOperator) {
		return nil
	}
	unlabel := []string{"label", m.Object(), api.LabelAutoSlot + "-"}
	if labels[api.LabelManagedBy] == api.ManagedByOperator {
		unlabel = append(unlabel, api.LabelManagedBy+"-")
	}
	return new(Obstaclef(render.Kubectl(m.Cluster.Namespace, unlabel...),
		"%s has the labels of an Auto node but the cluster does not own it, which blocks a cycle after the replacement has joined", m.Name))
}

// CycleStuck says why the node's cycle will never end by itself, or returns nil while it may.
// The operator reports CycleBlocked in every healthy cycle too.
func (m *Member) CycleStuck() *Obstacle {
	c, phase := m.Cluster, m.Node.Status.CyclePhase
	cycling, sibling := m.Condition(api.Cycling), c.Member(m.Node.SiblingName())
	switch {
	case api.Deleting(m.Node):
		return nil
	case phase != "" && !m.Requested(annotate.Cycle) && sibling != nil:
		return new(Obstaclef(fmt.Sprintf("carry on with %s, or give up with %s", m.Command("cycle"), sibling.Command("drain", "--delete")),
			"the cycle of %s was withdrawn after its replacement %s was created", m.Name, sibling.Name))
	case phase != "" && m.FalselyAuto() != nil:
		return m.FalselyAuto()
	case cycling.Reason == api.ReasonCycleBlocked && api.CycleDeadEnd(cycling.Message) && !api.Mentions(cycling.Message, api.MsgClaimsAuto):
		return new(Obstaclef(c.Report(), "the operator cannot continue the cycle of %s: %s", m.Name, OperatorSays(cycling)))
	case phase == api.CycleDraining:
		return m.DrainStuck()
	case phase != "" && m.Pod != nil && m.Pod.UID != m.Node.Status.ObservedPodUID:
		return new(Obstaclef(c.Report(), "the Pod of %s was replaced during its cycle; the operator does not observe a cycling node again, so the cycle cannot continue or be cancelled", m.Name))
	}
	return nil
}

// DrainStuck says why the node's drain will never end by itself, or returns nil while it may.
func (m *Member) DrainStuck() *Obstacle {
	c, progress, drain := m.Cluster, m.Condition(api.DrainPrepared), m.OwnDrain()
	owner := cmp.Or(c.Owner, c)
	switch {
	case api.Deleting(m.Node) || m.Prepared():
		return nil
	case drain == nil && api.Mentions(progress.Message, api.MsgRemovalRejected, api.MsgLastCapacity):
		return new(Obstaclef("add a storage node, or withdraw the drain: "+m.Command("drain", "--cancel"),
			"Garage refuses a layout without %s: %s", m.Name, OperatorSays(progress)))
	case api.Mentions(progress.Message, api.MsgUnverifiedPeers) && owner.Spec.LayoutManagement.Drain.UnverifiedPeersPolicy != api.AssumeConsistent:
		return new(Obstaclef(UnverifiedRemedy, "the drain of %s is blocked: %s", m.Name, OperatorSays(progress)))
	case drain == nil && owner.Shape() != api.ShapeHandle && owner.Mode() != api.ModeConsistent:
		return new(Obstaclef("set spec.replication.consistencyMode: consistent, or withdraw the drain: "+m.Command("drain", "--cancel"),
			"the drain of %s cannot begin in consistency mode %s", m.Name, owner.Mode()))
	case drain == nil || m.Node.Annotations[annotate.AcknowledgeLostSource] != "":
		return nil
	}
	for _, peer := range c.Members {
		if peer.Node != nil && peer.Pod != nil && peer.Node.Status.ObservedPodUID != "" && peer.Pod.UID != peer.Node.Status.ObservedPodUID &&
			api.Mentions(progress.Message, api.StorageRolloutReady) {
			return new(Obstaclef(c.Report(), "the Pod of %s was replaced during the drain of %s; the operator observes no node while a drain is open, so it waits for good", peer.Name, m.Name))
		}
	}
	return nil
}

// UnverifiedRemedy is the way past processes that the operator cannot check. It is the user's
// assertion, so no command makes it for them.
const UnverifiedRemedy = "if every such process runs with consistencyMode: consistent, set spec.layoutManagement.drain.unverifiedPeersPolicy: " + api.AssumeConsistent

// UnverifiedPeers names the Garage processes of the store that block a drain because the operator
// cannot check them. It is empty once the user has vouched for them.
func (c *Cluster) UnverifiedPeers() []string {
	owner := cmp.Or(c.Owner, c)
	if owner.Spec.LayoutManagement.Drain.UnverifiedPeersPolicy == api.AssumeConsistent {
		return nil
	}
	var names []string
	known := map[string]bool{}
	for _, m := range c.Peers() {
		known[m.ID()] = true
		if m.Backing() == External {
			names = append(names, "the external node "+m.Name)
		} else if m.Cluster != c && m.Cluster.Shape() == api.ShapeEdge {
			names = append(names, "the edge gateway "+m.Name)
		}
	}
	for _, remote := range owner.Spec.RemoteClusters {
		names = append(names, "the site "+remote.Name)
	}
	if live := c.Live(); live != nil && len(owner.Spec.RemoteClusters) == 0 {
		for _, role := range live.Layout.Roles {
			if !known[role.ID] {
				names = append(names, "the role "+api.ShortID(role.ID))
			}
		}
	}
	return names
}

// Busy lists what keeps the operator from taking up a new change to the cluster.
func (c *Cluster) Busy() Obstacles {
	var found Obstacles
	if operator := c.Snapshot.Operator(); operator.State == Down {
		found.Add(c.Command("status"), "the operator is down: %s", operator.Why)
	}
	for _, c := range slices.Compact([]*Cluster{c, cmp.Or(c.Owner, c)}) {
		watch := c.Command("status", "--watch")
		if api.Deleting(c) {
			found.Add("", "%s is being deleted", c.Object())
		}
		if c.Spec.Maintenance.Suspended {
			found.Add(c.Command("resume", "cluster"), "%s is suspended", c.Object())
		}
		if drain := c.Status.StorageDrain; drain != nil {
			found.Add(c.Command("status"), "the drain of %s locks the cluster until that is deleted", drain.Actor.Name)
		} else if c.Annotations[annotate.Drain] == api.True {
			found.Add(c.Command("status"), "a drain of the whole of %s is requested", c.Object())
		}
		if c.Status.StorageRollout != nil {
			found.Add(watch, "a rollout is replacing the Pod of %s", c.Status.StorageRollout.NodeName)
		}
		if c.Status.FactorMigration.Running() {
			found.Add(watch, "the replication factor is being changed")
		}
	}
	return found
}

// Follower is the obstacle to any change of the layout on a site that only follows it, or nil.
func (c *Cluster) Follower() []Obstacle {
	if cmp.Or(c.Owner, c).Spec.LayoutManagement.SiteRole != api.SiteFollower {
		return nil
	}
	return []Obstacle{{Message: "this site only follows the layout", Remedy: "run this on the site that writes the layout"}}
}
