package inspect

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// SuspendReason is the annotation in which the user says why an object is suspended.
const SuspendReason = api.PluginPrefix + "suspend-reason"

// LostMemo, after api.PluginPrefix, is the annotation that a cluster has while a lost node is replaced.
const LostMemo = "lost"

// WorkKind is a kind of work in progress.
type WorkKind string

// Kinds of work.
const (
	WorkCycle      WorkKind = "cycle"
	WorkDrain      WorkKind = "drain"
	WorkRollout    WorkKind = "rollout"
	WorkMigration  WorkKind = "migration"
	WorkRequest    WorkKind = "request"
	WorkSuspension WorkKind = "suspension"
)

// Work is something that has been asked for and has not ended.
type Work struct {
	Kind   WorkKind `json:"kind"`
	Object string   `json:"object"`
	// Step is what is happening now. It changes only when the work moves on.
	Step string `json:"step"`
	// Since is zero when nothing dates the work.
	Since time.Time `json:"since,omitzero"`
	// Until is the end of a drain's quiet period.
	Until time.Time `json:"until,omitzero"`
}

// Work lists what is in progress on the cluster.
func (c *Cluster) Work() []Work {
	var work []Work
	for _, m := range c.Members {
		if m.Cycling() {
			work = append(work, m.CycleWork())
		} else if m.Draining() {
			work = append(work, m.DrainWork())
		}
		if m.Node != nil && m.Node.Spec.Maintenance.Suspended {
			work = append(work, suspension(m.Object(), m.Node, m.Condition(api.Suspended).LastTransitionTime.Time))
		}
	}
	if drain := c.Status.StorageDrain; c.Annotations[annotate.Drain] == api.True || (drain != nil && c.Member(drain.Actor.Name) == nil) {
		work = append(work, c.drainWork(c.Object(), c, c.Status.Conditions.Get(api.StorageDrainReady)))
	}
	if rollout := c.Rollout(); rollout != nil {
		work = append(work, *rollout)
	}
	if factor := c.Status.FactorMigration; factor.Running() {
		work = append(work, Work{Kind: WorkMigration, Object: c.Object(), Since: factor.StartedAt.Time,
			Step: fmt.Sprintf("replication factor to %d: %s", factor.ToFactor, factor.Phase)})
	}
	for _, migration := range [][2]string{{annotate.MigrateLegacyRPCSecret, "RPC secret staged"}, {annotate.AcknowledgeLegacyConfigMigration, "legacy configuration acknowledged"}} {
		if c.Annotations[migration[0]] == api.True {
			work = append(work, Work{Kind: WorkMigration, Object: c.Object(), Step: migration[1], Since: Annotated(c, migration[0])})
		}
	}
	for _, armed := range c.Armed() {
		work = append(work, Work{Kind: WorkRequest, Object: armed.Object, Step: armed.Name + "=" + armed.Value + " is armed", Since: armed.Since})
	}
	if c.Spec.Maintenance.Suspended {
		work = append(work, suspension(c.Object(), c, time.Time{}))
	}
	return work
}

// Rollout describes the replacement of the cluster's Pods, or is nil. The operator keeps a record
// only while one Pod is being replaced, and none before or between them.
func (c *Cluster) Rollout() *Work {
	progress, overrides := c.Current(api.StorageRolloutReady), c.Overrides().Of(OverrideRPC)
	work := &Work{Kind: WorkRollout, Object: c.Object(), Step: "waiting to replace the next Pod", Since: progress.LastTransitionTime.Time}
	switch record := c.Status.StorageRollout; {
	case record != nil:
		work.Step = "replacing the Pod of " + cmp.Or(record.NodeName, record.HostName)
	case progress.False() && (progress.Reason == api.ReasonRollingOut || progress.Reason == api.ReasonWaiting):
	case len(overrides) > 0 && len(overrides.InSpecs()) == 0 && c.RPCPinned():
		work.Since = c.SpecChanged()
	default:
		return nil
	}
	return work
}

// RPCPinned reports whether the operator has taken over the RPC secret that the spec refers to.
func (c *Cluster) RPCPinned() bool {
	return c.Spec.Network.RPCSecretRef != nil && c.Annotations[api.AnnotationRPCFingerprint] != "" && c.Annotations[annotate.MigrateLegacyRPCSecret] != api.True
}

func suspension(object string, o metav1.Object, since time.Time) Work {
	return Work{Kind: WorkSuspension, Object: object, Step: cmp.Or(o.GetAnnotations()[SuspendReason], "no reason given"),
		Since: cmp.Or(since, Written(o, "spec", "maintenance", "suspended"))}
}

// Armed is a request annotation that has yet to fire, or stays in force.
type Armed struct {
	annotate.Pending
	Object string
	On     metav1.Object
	Since  time.Time
}

// Armed lists the requests on the cluster, its nodes and its buckets.
func (c *Cluster) Armed() []Armed {
	var armed []Armed
	add := func(collection *Collection, o metav1.Object) {
		if len(o.GetAnnotations()) > 0 {
			for _, pending := range annotate.Armed(collection.Kind, o.GetAnnotations()) {
				armed = append(armed, Armed{pending, collection.Object(o.GetName()), o, Annotated(o, pending.Key)})
			}
		}
	}
	add(Clusters.Collection, c)
	for _, m := range c.Members {
		if m.Node != nil {
			add(Nodes.Collection, m.Node)
		}
	}
	for _, b := range c.Buckets {
		add(Buckets.Collection, b)
	}
	return armed
}

// Cycling reports whether a cycle of the node is requested or under way.
func (m *Member) Cycling() bool {
	return m.Requested(annotate.Cycle) || (m.Node != nil && m.Node.Status.CyclePhase != "")
}

// Draining reports whether a drain of the node is requested or under way.
func (m *Member) Draining() bool {
	return m.Requested(annotate.Drain) || m.OwnDrain() != nil
}

// OwnDrain is the open drain of this very node, or nil.
func (m *Member) OwnDrain() *api.StorageDrain {
	if owner := m.Cluster.Owner; m.Node != nil && owner != nil && owner.Status.StorageDrain != nil && owner.Status.StorageDrain.Actor.UID == m.Node.UID {
		return owner.Status.StorageDrain
	}
	return nil
}

// Prepared reports whether the node's drain has proved that it is safe to delete.
func (m *Member) Prepared() bool {
	prepared, drain := m.Condition(api.DrainPrepared), m.OwnDrain()
	if prepared.Reason == api.ReasonPreparedNotInLayout {
		return prepared.True() && prepared.ObservedGeneration >= m.Node.Generation
	}
	return prepared.True() && drain != nil && !drain.CompletedAt.IsZero()
}

// CycleWork describes the node's cycle.
func (m *Member) CycleWork() Work {
	work := Work{Step: "waiting for the operator to create " + m.Node.SiblingName(), Since: Annotated(m.Node, annotate.Cycle)}
	sibling := m.Cluster.Member(m.Node.SiblingName())
	switch {
	case m.Node.Status.CyclePhase == api.CycleDraining:
		work = m.DrainWork()
		work.Step = "draining: " + work.Step
	case sibling == nil:
	case !PodReady(sibling.Pod):
		work.Step = "provisioning: waiting for the Pod of " + sibling.Name
	case !sibling.PodBound():
		work.Step = "provisioning: waiting for " + sibling.Name + " to take its role"
	default:
		work.Step = "syncing: waiting for the layout to settle with " + sibling.Name
	}
	if sibling != nil && sibling.Node != nil {
		work.Since = sibling.Node.CreationTimestamp.Time
	}
	work.Kind, work.Object = WorkCycle, m.Object()
	return work
}

// DrainWork describes the node's drain.
func (m *Member) DrainWork() Work {
	return cmp.Or(m.Cluster.Owner, m.Cluster).drainWork(m.Object(), m.Node, m.Condition(api.DrainPrepared))
}

func (c *Cluster) drainWork(object string, actor metav1.Object, progress api.Condition) Work {
	work := Work{Kind: WorkDrain, Object: object, Since: Annotated(actor, annotate.Drain)}
	drain := c.Status.StorageDrain
	if drain == nil || (drain.Actor.UID != actor.GetUID() && object != c.Object()) {
		work.Step = cmp.Or(OperatorSays(progress), "waiting for the operator to begin")
		return work
	}
	work.Since = cmp.Or(drain.StartedAt.Time, work.Since)
	switch {
	case !drain.CompletedAt.IsZero():
		work.Step = "prepared for deletion"
	case drain.ErrorCount > 0:
		work.Step = fmt.Sprintf("%d blocks cannot be copied yet", drain.ErrorCount)
	case !drain.QuietSince.IsZero():
		work.Step, work.Until = "quiet period", drain.QuietSince.Add(c.QuietPeriod())
	case api.Mentions(progress.Message, api.MsgDrainRepair):
		work.Step = "checking that every block has been copied"
	case api.Mentions(progress.Message, api.MsgStillDraining) || !progress.Present():
		work.Step = "moving its data to the other nodes"
	default:
		work.Step = OperatorSays(progress)
	}
	return work
}

// OperatorSays is a condition's message on one line, without the prefix that most of them share.
func OperatorSays(c api.Condition) string {
	return strings.Join(strings.Fields(strings.TrimPrefix(c.Message, api.MsgLayoutPending+": ")), " ")
}
