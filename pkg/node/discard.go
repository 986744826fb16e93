package node

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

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

// passRollout is the move that gets a node past a spec change which waits for its Pod, or nil.
// Meanwhile the operator releases no node. Under the other reason it does, and still rolls the
// change out afterwards.
func passRollout(plan *procedure.Plan, m *inspect.Member) *procedure.Move {
	c := m.Cluster
	switch rollout := c.Status.Conditions.Get(api.StorageRolloutReady); {
	case c.Status.StorageRollout == nil && rollout.Reason == api.ReasonWaiting:
		return new(procedure.Act(plan, amend(inspect.Clusters.Resource, c, "let "+m.Name+" go ahead of the waiting rollout", c.Status.Conditions, rollout, "reason", api.ReasonInitializing)))
	case rollout.True() && rollout.ObservedGeneration < c.Generation:
		return new(procedure.Wait("waiting for the operator to take up the cluster's spec").With(plan))
	}
	return nil
}

// discard makes the next move in deleting a storage node without a drain. The operator admits that for a
// node with no identity, no StatefulSet and no Pod, and then releases the node's claims itself.
func discard(plan *procedure.Plan, m *inspect.Member) procedure.Move {
	c, consent := m.Cluster, m.Condition(api.DrainPrepared)
	set, rollout := inspect.StatefulSets.Get(c.Snapshot, c.Namespace, m.Name), passRollout(plan, m)
	switch {
	case api.Deleting(m.Node):
		if m.Prepared() || consent.Reason != api.ReasonPreparedNotInLayout {
			return deleting(m)
		}
		// Deletion raises the generation, so the operator distrusts its own verdict and waits for
		// the StatefulSet that had to go before it would give that verdict.
		return procedure.Act(plan, amend(inspect.Nodes.Resource, m.Node, "carry the operator's consent over the deletion", m.Node.Status.Conditions, consent, "observedGeneration", m.Node.Generation))
	case rollout != nil:
		return *rollout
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

// discardGateway makes the next move in deleting a gateway that has no identity. The operator
// admits that at once, but releases it only with an Admin client, and uses its own token only
// while every Pod is ready, this one included. Removing the finalizer instead would leave the
// gateway's claim with one that only the operator may remove.
func discardGateway(plan *procedure.Plan, m *inspect.Member) procedure.Move {
	plan.Step("If the operator then waits for the Pod of %s, delete the Secret of its own Admin token; it uses yours until it has made a new one", m.Name)
	switch rollout, token := passRollout(plan, m), mintedToken(m.Cluster); {
	case rollout != nil:
		return *rollout
	case !api.Deleting(m.Node):
		return procedure.Act(plan, procedure.Delete(inspect.Nodes.Resource, m.Node, "delete it"))
	case token != nil && api.Mentions(m.Condition(api.Ready).Message, api.MsgTokenUnproven):
		return procedure.Act(plan, procedure.Delete(inspect.Secrets.Resource, token, "delete the token that waits for "+m.Name))
	}
	move := procedure.Wait("waiting for the operator to release %s", m.Name).With(plan)
	move.Since, move.CarriesOn = m.Node.DeletionTimestamp.Time, "The operator observes no other node until "+m.Name+" is gone, which may need this command."
	return move
}
