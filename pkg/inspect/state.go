package inspect

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// State is a member's condition, judged by its Pod and by Garage rather than by its phase.
type State string

// States.
const (
	Up           State = "up"
	Down         State = "down"
	Disconnected State = "disconnected" // its process may run, but Garage cannot reach it
	Joining      State = "joining"
	Restarting   State = "restarting" // as part of a rollout or a migration
	Leaving      State = "leaving"
	StateUnknown State = "unknown"
)

const (
	// WorkPatience is how long one step of the operator's work may take before it is a fault.
	WorkPatience = 15 * time.Minute
	// meshPatience is how long Garage, and then the operator, take to notice a Pod that has started.
	meshPatience = 2 * time.Minute
)

// Assessment is a member's state and the evidence for it.
type Assessment struct {
	State State
	// Why continues "NAME is STATE: ".
	Why string
	// Since is zero when nothing dates the state.
	Since time.Time
	// Crashed is set when the previous container's log holds the cause.
	Crashed bool
	// PendingClaim is set when a claim that will not bind is the cause.
	PendingClaim *corev1.PersistentVolumeClaim
}

// Out reports whether the member is known not to be serving.
func (s State) Out() bool { return s == Down || s == Disconnected || s == Restarting }

// Assess judges the member.
func (m *Member) Assess() Assessment {
	peer := m.Peer()
	switch {
	case m.Node != nil && api.Deleting(m.Node) && m.Cluster.Snapshot.Now.Sub(m.Node.DeletionTimestamp.Time) < WorkPatience:
		return Assessment{State: Leaving, Why: "it is being deleted", Since: m.Node.DeletionTimestamp.Time}
	case m.Backing() == External || !Pods.Known(m.Cluster.Snapshot) || m.unreadablePod() != nil:
		return m.assessWithoutPod()
	case !PodReady(m.Pod):
		return m.assessUnready()
	}
	since := podSince(m.Pod)
	settling := m.Cluster.Snapshot.Now.Sub(since) < meshPatience
	disconnected := m.Condition(api.Ready).Reason == api.ReasonNodeDisconnected
	if peer != nil {
		disconnected = !peer.Up
	}
	switch {
	case m.new():
		return Assessment{State: Joining, Why: "it holds no role yet", Since: m.Node.CreationTimestamp.Time}
	case disconnected && settling:
		return Assessment{State: Restarting, Why: "its Pod has just started", Since: since}
	case disconnected:
		return Assessment{State: Disconnected, Why: "its Pod runs, but Garage cannot reach it"}
	}
	return Assessment{State: Up, Since: since}
}

// unreadablePod matters because reading may have stopped before the Pod's status.
func (m *Member) unreadablePod() error {
	if m.Pod == nil {
		return nil
	}
	return m.Cluster.Snapshot.Unreadable(Pods.Collection, m.Pod)
}

// new reports whether the node has yet to take its place in the layout.
func (m *Member) new() bool {
	return m.Node != nil && m.Node.Status.LastSeen.IsZero() && !m.Node.Status.InLayout && m.Node.Status.ObservedGeneration == 0
}

func (m *Member) assessWithoutPod() Assessment {
	ready := m.Condition(api.Ready)
	switch peer := m.Peer(); {
	case peer != nil && peer.Up:
		return Assessment{State: Up}
	case peer != nil || ready.Reason == api.ReasonNodeDisconnected:
		return Assessment{State: Disconnected, Why: "Garage cannot reach it"}
	case m.new():
		return Assessment{State: Joining, Why: "it holds no role yet", Since: m.Node.CreationTimestamp.Time}
	case m.Backing() == External && ready.True() && m.Node.Ready() && m.Cluster.Frozen() == "":
		return Assessment{State: Up}
	}
	return Assessment{State: StateUnknown}
}

func (m *Member) assessUnready() Assessment {
	now := m.Cluster.Snapshot.Now
	trouble := TroubleOf(m.Pod, now)
	a := Assessment{State: Down, Why: "its Pod " + trouble.Text, Crashed: trouble.Crashed}
	if m.Pod != nil {
		a.Since = podSince(m.Pod)
	}
	if a.PendingClaim = m.stuckClaim(); a.PendingClaim != nil || trouble.Fault {
		return a
	}
	recent := func(t time.Time) bool { return now.Sub(t) < WorkPatience }
	switch state, began := m.excuse(); {
	case state != "" && recent(cmp.Or(a.Since, began, now)):
		a.State, a.Since = state, cmp.Or(a.Since, began)
	case m.Node == nil && m.Pod != nil && now.Sub(m.Pod.CreationTimestamp.Time) < meshPatience:
		a.State = Joining // a StatefulSet adds and rolls its own Pods with no record
	}
	return a
}

// excuse names the work in progress that explains an unready Pod, and when it began if that is known.
func (m *Member) excuse() (State, time.Time) {
	c := m.Cluster
	switch rollout := c.Status.StorageRollout; {
	case m.new():
		return Joining, m.Node.CreationTimestamp.Time
	case c.Status.FactorMigration.Running():
		return Restarting, c.Status.FactorMigration.StartedAt.Time
	case rollout != nil && rollout.NodeName == m.Name:
		return Restarting, c.RolloutMoved()
	case m.Node == nil && m.Pod != nil && api.Deleting(m.Pod):
		return Leaving, time.Time{}
	case m.Node == nil && m.Pod == nil && c.Status.ObservedGeneration < c.Generation && c.Frozen() == frozenBehind:
		return Joining, c.SpecChanged()
	}
	return "", time.Time{}
}

// stuckClaim returns a claim of the member's that will not bind by itself.
func (m *Member) stuckClaim() *corev1.PersistentVolumeClaim {
	s := m.Cluster.Snapshot
	metadata, data := m.Claims()
	for _, name := range append(data, metadata) {
		claim := Claims.Get(s, m.Cluster.Namespace, name)
		if claim == nil || claim.Status.Phase == corev1.ClaimBound {
			continue
		}
		// The scheduler says "unbound immediate" only of claims that do not wait for their Pod.
		immediate := m.Pod != nil && api.Mentions(podCondition(m.Pod, corev1.PodScheduled).Message, "unbound immediate")
		switch age := s.Now.Sub(claim.CreationTimestamp.Time); {
		case claim.Status.Phase == corev1.ClaimLost,
			immediate && !Provisioning(claim) && age > 5*time.Second,
			(immediate || Provisioning(claim)) && age > 5*time.Minute:
			return claim
		}
	}
	return nil
}

// Provisioning reports whether Kubernetes has handed a claim to a provisioner.
func Provisioning(claim *corev1.PersistentVolumeClaim) bool {
	return metav1.HasAnnotation(claim.ObjectMeta, "volume.kubernetes.io/storage-provisioner")
}

// Settling reports whether a member changed so lately that the operator's status may not show it yet.
func (c *Cluster) Settling() bool { return slices.ContainsFunc(c.Members, (*Member).settling) }

// HealthLags is Settling for Garage's health, which counts only the store's storage nodes.
func (c *Cluster) HealthLags() bool {
	return slices.ContainsFunc(cmp.Or(c.Store, c).Members, func(m *Member) bool { return m.Stores() && m.settling() })
}

func (m *Member) settling() bool {
	a := m.Assess()
	age := m.Cluster.Snapshot.Now.Sub(a.Since)
	return a.State == Restarting || a.State == Leaving || (a.State == Joining && age < WorkPatience) || age < meshPatience
}

// Missing counts the Auto nodes that the spec asks for and that do not exist.
func (c *Cluster) Missing() (missing int) {
	count := func(tier string, wanted int) {
		for _, m := range c.Members {
			if m.Tier() == tier && (m.Backing() == Auto || m.Backing() == Bare) {
				wanted--
			}
		}
		if c.Policy(tier) == api.PolicyAuto && Nodes.Known(c.Snapshot) {
			missing += max(wanted, 0)
		}
	}
	if c.Spec.Storage != nil {
		count(api.TierStorage, c.Spec.Storage.Replicas)
	}
	if c.Shape() == api.ShapeUnified {
		count(api.TierGateway, c.Spec.Gateway.Replicas)
	}
	return missing
}

// RolloutMoved is when the rollout last got anywhere: its start, or its newest Pod.
func (c *Cluster) RolloutMoved() time.Time {
	moved := c.Status.Conditions.Get(api.StorageRolloutReady).LastTransitionTime.Time
	for _, pod := range c.Pods {
		if pod.CreationTimestamp.After(moved) {
			moved = pod.CreationTimestamp.Time
		}
	}
	return moved
}
