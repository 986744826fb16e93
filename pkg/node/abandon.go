package node

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/internal/admin"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// Abandon deletes a storage node that has never joined, such as one whose Pod cannot start.
type Abandon struct {
	Namespace, Name string

	departure
}

// Needs implements procedure.Procedure.
func (p *Abandon) Needs() procedure.Needs {
	return procedure.Needs{
		Namespace: p.Namespace,
		Reads:     append(inspect.Workloads(), inspect.StatefulSets.Collection),
		Live: func(s *inspect.Snapshot) *inspect.Cluster {
			if m, err := Find(s, p.Namespace, p.Name); err == nil && !api.Deleting(m.Node) {
				return m.Cluster
			}
			return nil
		},
		Rights: discardRights(),
	}
}

// Next implements procedure.Procedure.
func (p *Abandon) Next(s *inspect.Snapshot) procedure.Move {
	m, end := p.track(s, p.Namespace, p.Name)
	if end != nil {
		return *end
	}
	c := m.Cluster
	found := c.Busy()
	switch {
	case m.ID() != "":
		found.Add(m.Command("drain", "--delete"), "%s has the identity %s, which may hold data", m.Name, api.ShortID(m.ID()))
	case !m.Stores():
		found.Add(m.Command("drain", "--delete"), "%s is a gateway", m.Name)
	case m.Backing() != inspect.Manual && !m.Sibling():
		found = append(found, unfitForDrain(m)...)
	}
	plan := (&procedure.Plan{}).OneWay("Stop and delete %s, which has never joined; %s", m.Name, claimsFate(c, m.Tier()))
	// A node whose status was lost, as in a restore, looks new although its volumes hold a role's data.
	if live := c.Live(); live != nil {
		for _, role := range live.Layout.Roles {
			if runsIn(live, role.ID, m) {
				found.Add(c.Command("status", "--live"), "the Pod of %s holds the role %s, which the operator has not recorded and which may hold data", m.Name, api.ShortID(role.ID))
			} else if !live.Up(role.ID) && !slices.ContainsFunc(c.Peers(), func(peer *inspect.Member) bool { return peer.ID() == role.ID }) {
				found.Add(c.Command("layout", "--live"), "the role %s is down and belongs to no known node, so it may be that of %s", api.ShortID(role.ID), m.Name)
			}
		}
	} else if !api.Deleting(m.Node) {
		plan.Unchecked = []string{"whether the layout has a role that may be this node's: " + c.LiveError().Error()}
	}
	if len(found) > 0 {
		return procedure.Refuse(m.Name+" cannot be abandoned", found...)
	}
	return discard(plan.GitEdit(m.Node, "remove the GarageNode "+m.Name), m)
}

// runsIn reports whether Garage finds an identity in the member's Pod.
func runsIn(live *inspect.Live, id string, m *inspect.Member) bool {
	return m.ID() == "" && slices.ContainsFunc(live.Nodes, func(n admin.Node) bool { return n.ID == id && n.Up && n.Hostname == m.PodName() })
}

func discardRights() []procedure.Right {
	return slices.Concat(
		procedure.May(inspect.Nodes.Resource, "patch", "delete"),
		[]procedure.Right{{Verb: "patch", Resource: inspect.Nodes.Resource, Subresource: "status"}, {Verb: "patch", Resource: inspect.Clusters.Resource, Subresource: "status"}},
		procedure.May(inspect.StatefulSets.Resource, "delete"),
		procedure.May(inspect.Pods.Resource, "delete"))
}

// amend sets one field of one of an object's conditions.
func amend(resource kube.Resource, o metav1.Object, what string, conditions api.Conditions, which api.Condition, field string, value any) procedure.Write {
	pointer := fmt.Sprintf("/status/conditions/%d/%s", slices.Index(conditions, which), field)
	return procedure.Edit(resource, o, what).Operation("add", pointer, value).Sub("status")
}

// discard makes the next move in deleting a node without a drain. The operator admits that for a
// node with no identity, no StatefulSet and no Pod, and then releases the node's claims itself.
func discard(plan *procedure.Plan, m *inspect.Member) procedure.Move {
	c, consent := m.Cluster, m.Condition(api.DrainPrepared)
	set, rollout := inspect.StatefulSets.Get(c.Snapshot, c.Namespace, m.Name), c.Status.Conditions.Get(api.StorageRolloutReady)
	switch {
	case api.Deleting(m.Node):
		if m.Prepared() || consent.Reason != api.ReasonPreparedNotInLayout {
			return deleting(m)
		}
		// Deletion raises the generation, so the operator distrusts its own verdict and waits for
		// the StatefulSet that had to go before it would give that verdict.
		return procedure.Act(plan, amend(inspect.Nodes.Resource, m.Node, "carry the operator's consent over the deletion", m.Node.Status.Conditions, consent, "observedGeneration", m.Node.Generation))
	case c.Status.StorageRollout == nil && rollout.Reason == api.ReasonWaiting:
		// A spec change waits for this node's Pod, and meanwhile the operator releases no node.
		// Under the other reason it does, and still rolls the change out afterwards.
		return procedure.Act(plan, amend(inspect.Clusters.Resource, c, "let "+m.Name+" go ahead of the waiting rollout", c.Status.Conditions, rollout, "reason", api.ReasonInitializing))
	case rollout.True() && rollout.ObservedGeneration < c.Generation:
		return procedure.Wait("waiting for the operator to take up the cluster's spec").With(plan)
	case !m.Requested(annotate.Drain):
		return procedure.Act(plan, requestDrain(m)) // this keeps the operator from restoring the StatefulSet
	case set != nil && metav1.IsControlledBy(set, m.Node) && !api.Deleting(set):
		return procedure.Act(plan, procedure.Delete(inspect.StatefulSets.Resource, set, "delete it"))
	case m.Pod != nil && (!api.Deleting(m.Pod) || *m.Pod.DeletionGracePeriodSeconds > 0):
		return procedure.Act(plan, procedure.Delete(inspect.Pods.Resource, m.Pod, "delete it without waiting for its host").AtOnce())
	case m.Pod == nil && m.Node.Status.NodeID != "":
		return procedure.Act(plan, procedure.Patch(inspect.Nodes.Resource, m.Node, "forget its identity", procedure.Set("status.nodeId", nil)).Sub("status"))
	case m.Pod != nil || !m.Prepared():
		move := procedure.Wait("waiting for the operator to see that %s has stopped", m.Name).With(plan)
		move.CarriesOn = m.Name + " stays stopped, and the operator observes no other node until it is deleted."
		return move
	}
	return procedure.Act(plan, procedure.Delete(inspect.Nodes.Resource, m.Node, "delete it"))
}
