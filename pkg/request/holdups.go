package request

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// holdUps lists why the operator would not run a request now. It would stay, unseen, and fire later.
func holdUps(request *annotate.Request, o metav1.Object, c *inspect.Cluster) inspect.Obstacles {
	switch {
	case request.Kind == api.KindBucket:
		return bucketHoldUps(o.(*api.Bucket), c)
	case request.Key == annotate.SkipDeadNodes:
		return recoveryHoldUps(c)
	}
	found := c.Busy()
	if c.Shape() == api.ShapeHandle {
		remedy := "send it to the cluster that runs the store"
		if c.Store != nil && c.Store != c {
			remedy += ", " + api.RefTo(c.Store).String()
		}
		found.Add(remedy, "%s is a management handle, on which the operator never runs this request", c.Name)
		return found
	}
	if c.Owner == nil {
		found.Add(c.Command("status"), "the cluster that %s connects to does not exist", c.Name)
	}
	if c.Spec.Admin.TokenRef == nil {
		found.Add("set spec.admin.adminTokenSecretRef", "%s has no Admin token, which the operator needs for this", c.Name)
	}
	if found = append(found, unreadyPods(c)...); len(found) > 0 {
		return found
	}
	// What remains is mostly an echo of the above.
	switch frozen := c.Frozen(); {
	case c.Status.Phase == api.PhaseFailed:
		found.Add(c.Command("status"), "%s: %s", frozen, inspect.OperatorSays(c.Status.Conditions.Get(api.Ready)))
	case frozen != "":
		found.Add(c.Command("status", "--watch"), "%s", frozen)
	default:
		found = rollingOut(c)
	}
	return found
}

// recoveryHoldUps is for skip-dead-nodes, which also runs on a handle, during a drain and while suspended.
func recoveryHoldUps(c *inspect.Cluster) inspect.Obstacles {
	found := operatorAway(c)
	if c.Status.StorageDrain == nil {
		found = append(found, rollingOut(c)...)
	}
	if c.Shape() == api.ShapeHandle {
		return append(found, unreadyPods(cmp.Or(c.Owner, c))...)
	}
	return append(found, unreadyPods(c)...)
}

func bucketHoldUps(bucket *api.Bucket, c *inspect.Cluster) inspect.Obstacles {
	found := append(operatorAway(c), unreadyPods(c)...)
	switch {
	case api.Deleting(bucket):
		found.Add("", "the bucket is being deleted")
	case c.Status.Phase != api.PhaseRunning:
		found.Add(c.Command("status"), "the operator handles buckets only while their cluster is Running, and %s is %s", c.Name, cmp.Or(c.Status.Phase, "new"))
	case bucket.Status.BucketID == "":
		found.Add(c.Command("status"), "the bucket does not exist in Garage yet")
	}
	return found
}

func operatorAway(c *inspect.Cluster) (found inspect.Obstacles) {
	if operator := c.Snapshot.Operator(); operator.State == inspect.Down {
		found.Add(c.Command("status"), "%s: %s", inspect.FrozenOperatorDown, operator.Why)
	}
	if api.Deleting(c) {
		found.Add("", "%s is being deleted", c.Object())
	}
	return found
}

// rollingOut also covers the pauses between two Pods of a rollout, when status has no record of it.
func rollingOut(c *inspect.Cluster) (found inspect.Obstacles) {
	for _, c := range slices.Compact([]*inspect.Cluster{c, cmp.Or(c.Owner, c)}) {
		if ready := c.Status.Conditions.Get(api.StorageRolloutReady); c.Status.StorageRollout != nil || (ready.False() && ready.Reason != api.ReasonInitializing) {
			found.Add(c.Command("status", "--watch"), "a rollout of %s is under way: %s", c.Name, inspect.OperatorSays(ready))
		}
	}
	return found
}

// unreadyPods matter once the operator has minted its own Admin token: it then calls Garage only
// while every Pod is ready. Newer releases say in a condition that they do without.
func unreadyPods(c *inspect.Cluster) (found inspect.Obstacles) {
	if c.Annotations[api.AnnotationOperatorTokenID] == "" || c.Current(api.OperatorAdminTokenReady).True() || !inspect.Pods.Known(c.Snapshot) {
		return nil
	}
	for _, m := range c.Members {
		if m.Backing() != inspect.External && !inspect.PodReady(m.Pod) {
			found.Add(m.Look(), "the Pod of %s %s, and the operator calls Garage only while every Pod is ready", m.Name, inspect.TroubleOf(m.Pod, c.Snapshot.Now).Text)
		}
	}
	return found
}

// unreachable lists the members of the layout that would fail a call to every node. The operator
// retries such a call without limit, and each try runs it again on all the others.
func unreachable(c *inspect.Cluster) (found inspect.Obstacles) {
	const consequence = "so the request would fail there and be repeated without limit on the other nodes"
	for _, id := range c.OutIDs() {
		found.Add(c.Command("status", "--live"), "%s is down, %s", c.Called(id), consequence)
	}
	if health := c.Health(); found == nil && health != nil && health.StorageNodesOK < health.StorageNodes {
		found.Add(c.Command("status", "--live"), "only %d of %d storage nodes are up, %s", health.StorageNodesOK, health.StorageNodes, consequence)
	}
	return found
}

// rivals lists the other requests that share the one slot for results, or that stop all the rest
// for as long as they fail.
func rivals(request *annotate.Request, o metav1.Object) (found inspect.Obstacles) {
	if request.Kind != api.KindCluster || request.Key == annotate.SkipDeadNodes {
		return nil
	}
	for _, other := range annotate.Armed(request.Kind, o.GetAnnotations()) {
		if other.Request != request && (other.Operation != "" || slices.Contains([]string{annotate.ConnectNodes, annotate.SkipDeadNodes, annotate.PurgeClusterLayout}, other.Key)) {
			found.Add(inspect.Withdrawal(other.Request, o), "%s is armed and has yet to run; two requests at once lose each other's result", other.Name)
		}
	}
	return found
}
