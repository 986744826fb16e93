package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
	"github.com/kubectl-garage/kubectl-garage/pkg/upgrade"
)

const statefulSetMemo procedure.Memo[statefulSetRecord] = "migrate-statefulset"

type statefulSetRecord struct {
	// Its IDs are keyed by the names that the members will have.
	baseline
	// ClusterID is one node's ID, and the only one that Kubernetes knows while no Pod runs.
	ClusterID string `json:"clusterId,omitempty"`
}

// StatefulSet hands the StatefulSet of operator v0.5 over to GarageNodes.
type StatefulSet struct{ Namespace, Name string }

// Needs implements procedure.Procedure.
func (p *StatefulSet) Needs() procedure.Needs {
	return procedure.Needs{
		Namespace: p.Namespace,
		Reads:     append(inspect.Workloads(), inspect.StatefulSets.Collection),
		Live:      selecting(p.Namespace, p.Name),
		Rights: slices.Concat(procedure.May(inspect.Clusters.Resource, "patch"), procedure.May(inspect.Pods.Resource, "patch"),
			procedure.May(inspect.StatefulSets.Resource, "patch")),
	}
}

// Next implements procedure.Procedure.
func (p *StatefulSet) Next(s *inspect.Snapshot) procedure.Move {
	return resume(s, p.Namespace, p.Name, statefulSetMemo, p.next)
}

func (p *StatefulSet) next(c *inspect.Cluster, record *statefulSetRecord) procedure.Move {
	legacy, migrated := c.LegacyStatefulSet(), c.Status.Conditions.Get(api.LegacySTSMigrated)
	switch {
	case c.Spec.Storage != nil && !c.AutoStorage():
		return procedure.Done("nothing to migrate: the storage of %s is Manual, which the operator does not migrate", c.Name)
	case legacy != nil || len(c.UnlabelledPods()) > 0:
		if move := handOver(c, legacy, record); move != nil {
			return *move
		}
	case record == nil && !c.AutoStorage():
		return procedure.Done("nothing to migrate: %s has no legacy StatefulSet and no unlabelled Pod", c.Name)
	case record == nil && migrated.True() && (!adoptedClaims(c) || awaitHandOver(c) == nil):
		return procedure.Done("nothing to migrate: %s is True (%s)", api.LegacySTSMigrated, migrated.Message)
	}
	record = cmp.Or(record, &statefulSetRecord{})
	if move := awaitHandOver(c); move != nil {
		return paced(*move)
	}

	after := idsOf(c)
	if c.Shape() == api.ShapeEdge && len(record.IDs) > 0 && len(after) < len(c.Members) {
		return paced(procedure.Wait("waiting for Garage to name the gateways"))
	}
	if len(record.IDs) == 0 && record.ClusterID != "" {
		record.IDs = nodeIDs{"(status.clusterId)": record.ClusterID}
		for name, id := range after {
			if id == record.ClusterID {
				record.IDs = nodeIDs{name: id}
			}
		}
	}
	identities, forget := record.compare(c), statefulSetMemo.Forget(c)
	if !c.AutoStorage() {
		return identities.conclude(c, "the operator reconciles %s again", c.Name).Then(forget...)
	}
	return identities.conclude(c, "%s runs as GarageNodes on its old claims; of %s, the IDs of %d were known before, and are kept",
		c.Name, render.Count(len(after), "node"), len(identities)).Then(forget...)
}

// handOver removes what keeps the operator from migrating. It returns nil once that is up to the operator.
func handOver(c *inspect.Cluster, legacy *appsv1.StatefulSet, record *statefulSetRecord) *procedure.Move {
	replicas, found := legacyReplicas(c, legacy)
	if found = append(found, operatorObstacles(c, record != nil)...); len(found) > 0 {
		return new(procedure.Refuse("the legacy StatefulSet cannot be migrated; "+legacyCondition(c), found...))
	}

	plan, confirm := &procedure.Plan{}, record == nil
	var writes []procedure.Write
	if record == nil {
		record = &statefulSetRecord{baseline: baseline{begin(c), legacyIDs(c, plan)}}
		write := patchCluster(c, "record the node IDs", nil).AnyVersion(c)
		if c.AutoStorage() {
			write.What += ", and ask the operator to retry"
			write.Annotating(annotate.RetryMigration, api.True)
			if len(c.Attached) == 0 && len(c.Spec.RemoteClusters) == 0 && c.Spec.Gateway == nil && legacy != nil && len(legacy.Spec.VolumeClaimTemplates) > 1 {
				record.ClusterID = c.Status.ClusterID
			}
		}
		writes = append(writes, statefulSetMemo.In(write, record))
		plan.Step("%s", write.What).Note("Now %s.", legacyCondition(c))
	}
	if legacy != nil && int(*legacy.Spec.Replicas) != replicas {
		what := fmt.Sprintf("scale it back to %d, as its claims show", replicas)
		writes = append(writes, procedure.Patch(inspect.StatefulSets.Resource, legacy, what, procedure.Set("spec.replicas", replicas)))
		plan.Step("%s: %s", inspect.StatefulSets.Object(legacy.Name), what)
	}
	for _, pod := range c.UnlabelledPods() {
		label := procedure.Fields{"metadata": procedure.Fields{"labels": procedure.Fields{api.LabelCluster: c.Name}}}
		writes = append(writes, procedure.Patch(inspect.Pods.Resource, pod, "label it, so that the operator finds it", label).AnyVersion(pod))
	}
	if n := len(c.UnlabelledPods()); n > 0 {
		plan.Step("label %s with %s, so that the operator finds them", render.Count(n, "Pod"), api.LabelCluster)
	}
	if c.AutoStorage() {
		plan.OneWay("the operator makes a GarageNode for each Pod, on the same claims, and replaces all Pods at once")
		if len(c.AdminPods()) > 0 && confirm {
			plan.Confirm = &procedure.Confirmation{Name: c.Name, Why: "stops all storage Pods at once"}
		}
	}
	plan.Step("wait for the cluster to converge, and compare the node IDs")
	for ordinal, claims := range c.LegacyClaims() {
		if legacy != nil && ordinal == replicas {
			plan.Note("Claims from ordinal %d on, such as %s, lie beyond the StatefulSet's size and are left behind.", ordinal, claims[0])
		}
	}
	if len(writes) == 0 {
		return nil
	}
	return new(procedure.Act(plan, writes...))
}

// operatorObstacles says why the operator would not take the StatefulSet over now.
func operatorObstacles(c *inspect.Cluster, begun bool) (found inspect.Obstacles) {
	if !begun {
		found = c.Busy()
	}
	switch {
	case operatorBefore(c, "0.6.0") && !begun:
		found.Add(upgrade.CheckCommand, "an operator older than v0.6.0 still runs the StatefulSet itself; finish its upgrade first")
	case !begun && !newerOperatorSeen(c):
		found.Add("give the operator a few minutes to reach this cluster, and see "+upgrade.CheckCommand, "nothing shows that an operator of v0.6.0 or later runs; under an older one, labelling the Pods would start the outage unasked at the upgrade")
	case stoppedByOverrides(c) && !operatorBefore(c, "0.7.0"):
		found.Add(cmp.Or(c.LegacyEnvRoute(), upgrade.CheckCommand), "reserved variables stop the operator before it reaches the StatefulSet; migrate those first")
	}
	return found
}

// stoppedByOverrides leaves out what Pods still have of an acknowledged config file or a pinned RPC secret:
// the operator lets those pass, and only the hand-over replaces these Pods.
func stoppedByOverrides(c *inspect.Cluster) bool {
	return slices.ContainsFunc(c.Overrides(), func(o inspect.Override) bool {
		passes := o.Class == inspect.OverrideConfig && acknowledged(c) || o.Class == inspect.OverrideRPC && c.RPCPinned()
		return o.Pod == nil || !passes
	})
}

// legacyReplicas is the size that the StatefulSet must have, and what is wrong with it that no write can mend.
func legacyReplicas(c *inspect.Cluster, legacy *appsv1.StatefulSet) (replicas int, found inspect.Obstacles) {
	if legacy == nil {
		return 0, nil
	}
	replicas, claims := int(*legacy.Spec.Replicas), c.LegacyClaims()
	if replicas == 0 && len(claims) > 0 {
		replicas = slices.Max(slices.Collect(maps.Keys(claims))) + 1
	}
	if !metav1.IsControlledBy(legacy, c) {
		found.Add(render.Kubectl(c.Namespace, "describe", "statefulset", legacy.Name),
			"%s does not belong to this GarageCluster, and the operator would take it over all the same", inspect.StatefulSets.Object(legacy.Name))
	}
	if !adoptedClaims(c) && slices.ContainsFunc(c.Members, func(m *inspect.Member) bool { return m.Stores() && m.Backing() == inspect.Auto }) {
		found.Add(c.Report(), "storage GarageNodes on other claims exist beside the legacy StatefulSet, so it is unknown which hold the data")
	}
	if volume := emptyDirVolume(legacy.Spec.Template.Spec); volume != "" && len(c.AdminPods()) > 0 {
		found.Add("copy the objects out first; to give them up, label the Pods "+api.LabelCluster+"="+c.Name+" yourself",
			"the %s volume is an emptyDir, so replacing all Pods at once would empty the store", volume)
	}
	for ordinal := range replicas {
		for _, template := range legacy.Spec.VolumeClaimTemplates {
			if name := fmt.Sprintf("%s-%s-%d", template.Name, c.Name, ordinal); !slices.Contains(claims[ordinal], name) {
				found.Add("restore the claim under that name; an empty one gives a node with no identity or no data", "the claim %s is missing", name)
			}
		}
	}
	return replicas, found
}

// emptyDirVolume names a metadata or data volume that does not outlive its Pod, or is empty.
func emptyDirVolume(pod corev1.PodSpec) string {
	for _, v := range pod.Volumes {
		if v.EmptyDir != nil && (v.Name == "metadata" || v.Name == "data" || strings.HasPrefix(v.Name, "data-")) {
			return v.Name
		}
	}
	return ""
}

// legacyIDs asks Garage, since no GarageNode records them yet. A gateway without a claim has none to keep.
func legacyIDs(c *inspect.Cluster, plan *procedure.Plan) nodeIDs {
	ids := nodeIDs{}
	for _, m := range c.Members {
		name := m.Name
		if m.Stores() && m.Node == nil {
			name = c.Name + "-" + api.TierStorage + strings.TrimPrefix(m.Name, c.Name)
		}
		switch metadata, _ := m.Claims(); {
		case metadata == "" || !inspect.PodReady(m.Pod):
		case m.ID() != "":
			ids[name] = m.ID()
		default:
			plan.Unchecked = append(plan.Unchecked, fmt.Sprintf("the ID of %s, to compare afterwards: %v", m.Name, cmp.Or(c.LiveError(), errors.New("no node of that name is up"))))
		}
	}
	return ids
}

func adoptedClaims(c *inspect.Cluster) bool {
	return slices.ContainsFunc(c.Members, func(m *inspect.Member) bool {
		return m.Backing() == inspect.Auto && slices.ContainsFunc(m.Node.Spec.Storage.Volumes(), func(v api.Volume) bool { return v.ExistingClaim != "" })
	})
}

// legacyCondition words LegacySTSMigrated. Its reason flips five times a second while the
// migration fails, so the cause is taken from Ready.
func legacyCondition(c *inspect.Cluster) string {
	migrated := c.Status.Conditions.Get(api.LegacySTSMigrated)
	_, cause, failed := strings.Cut(inspect.OperatorSays(c.Status.Conditions.Get(api.Ready)), api.MsgLegacySTS)
	switch {
	case !migrated.Present():
		return api.LegacySTSMigrated + " is absent: the operator has not begun"
	case migrated.True():
		return api.LegacySTSMigrated + " is True: " + migrated.Message
	case api.Mentions(cause, api.MsgLegacyAtZero): // the operator goes on to suggest deleting the claims
		return api.LegacySTSMigrated + " is False: the StatefulSet is at 0 while its claims hold the data"
	case failed:
		return api.LegacySTSMigrated + " is False:" + cause
	}
	return api.LegacySTSMigrated + " is False: the hand-over is in progress"
}

// operatorBefore reports whether any of the operator's Pods is known to be older than a release.
func operatorBefore(c *inspect.Cluster, release string) bool {
	limit, _ := upgrade.ParseRelease(release)
	return slices.ContainsFunc(strings.Fields(c.Snapshot.Operator().Version), func(version string) bool {
		running, known := upgrade.ParseRelease(version)
		return known && running.LT(limit)
	})
}

// newerOperatorSeen goes by the operator's image tag or, when that has only a digest, by what only a newer one writes.
func newerOperatorSeen(c *inspect.Cluster) bool {
	_, tagged := upgrade.ParseRelease(c.Snapshot.Operator().Version)
	return tagged || c.Gated() || c.Status.Conditions.Get(api.LegacySTSMigrated).Present() ||
		api.Mentions(c.Status.Conditions.Get(api.Ready).Message, api.MsgFirstSnapshot)
}

// awaitHandOver returns nil once the new Pods serve. Completed alone says nothing about them.
func awaitHandOver(c *inspect.Cluster) *procedure.Move {
	wait := func(format string, args ...any) *procedure.Move { return new(procedure.Wait(format, args...)) }
	if c.AutoStorage() {
		if c.LegacyStatefulSet() != nil || !c.Status.Conditions.Get(api.LegacySTSMigrated).True() {
			return wait("waiting for the operator to take the StatefulSet over; %s", legacyCondition(c))
		}
		storage := 0
		for _, m := range c.Members {
			if m.Stores() && m.Node == nil {
				return wait("waiting for the old Pods to stop")
			}
			if m.Stores() && !m.Node.Ready() && !inspect.TroubleOf(m.Pod, c.Snapshot.Now).Fault {
				return wait("waiting for %s to start and take its role", m.Name)
			}
			if m.Stores() {
				storage++
			}
		}
		if storage == 0 && c.Spec.Storage.Replicas > 0 {
			return wait("waiting for the GarageNodes")
		}
	}
	if !operatorBefore(c, "0.7.0") {
		return awaitConvergence(c)
	}
	// Such an operator has no rollout condition to converge on.
	for _, m := range c.Members {
		if !inspect.PodReady(m.Pod) {
			return wait("waiting for %s to be ready", m.Name)
		}
	}
	if !c.Current(api.Ready).True() {
		return wait("waiting for the operator to converge")
	}
	return nil
}
