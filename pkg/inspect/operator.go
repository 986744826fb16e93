package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// Operator is the state of garage-operator itself. No Garage object shows it.
type Operator struct {
	// State is Up, Down or StateUnknown.
	State     State  `json:"state"`
	Why       string `json:"why,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Version   string `json:"version,omitempty"`

	Pods []*corev1.Pod `json:"-"`
	// Since and Seen are when the leader took its Lease and last renewed it, or zero.
	Since time.Time `json:"-"`
	Seen  time.Time `json:"-"`
}

// A file is not one instant, and a new leader waits for the old Lease to run out.
const leaseGrace = 30 * time.Second

// Operator judges the operator by its Pods and its Lease.
func (s *Snapshot) Operator() Operator {
	if s.operator == nil {
		s.operator = new(s.judgeOperator())
	}
	return *s.operator
}

func (s *Snapshot) judgeOperator() Operator {
	var lease *coordinationv1.Lease
	for _, l := range OperatorLeases.All(s) {
		if lease == nil || renewed(l).After(renewed(lease)) {
			lease = l
		}
	}
	o := Operator{State: StateUnknown}
	if lease != nil {
		o.Namespace, o.Since, o.Seen = lease.Namespace, cmp.Or(lease.Spec.AcquireTime, &metav1.MicroTime{}).Time, renewed(lease)
	}
	var versions []string
	for _, pod := range OperatorPods.All(s) {
		manager := container(pod, api.OperatorContainer)
		holder := lease != nil && strings.HasPrefix(*cmp.Or(lease.Spec.HolderIdentity, new(string)), pod.Name+"_")
		if manager != nil && (holder || pod.Labels[api.LabelName] == api.OperatorName || strings.Contains(manager.Image, api.OperatorName)) {
			o.Pods, o.Namespace = append(o.Pods, pod), cmp.Or(o.Namespace, pod.Namespace)
			versions = append(versions, cmp.Or(ImageTag(manager.Image), render.Unknown))
		}
	}
	slices.Sort(versions)
	o.Version = strings.Join(slices.Compact(versions), " and ")

	ready := slices.ContainsFunc(o.Pods, PodReady)
	switch malformed := slices.Concat(s.Malformed(OperatorPods.Collection), s.Malformed(OperatorLeases.Collection)); {
	case len(malformed) > 0:
		o.Why = malformed[0].Error()
	case len(o.Pods) > 0 && !ready:
		o.State, o.Why = Down, "its Pod "+TroubleOf(o.Pods[0], s.Now).Text
	case lease != nil && !ready && OperatorPods.Known(s):
		o.State, o.Why = Down, "it has no Pod"
	case lease != nil && s.Now.Sub(renewed(lease)) > time.Duration(*cmp.Or(lease.Spec.LeaseDurationSeconds, new(int32)))*time.Second+leaseGrace:
		o.State, o.Why = Down, fmt.Sprintf("it has not renewed its Lease for %s", render.Age(s.Now, renewed(lease)))
	case ready || lease != nil:
		o.State = Up
	case OperatorPods.Known(s) && OperatorLeases.Known(s):
		o.State, o.Why = Down, "no namespace has its Pod or its Lease"
	}
	return o
}

func renewed(lease *coordinationv1.Lease) time.Time {
	if lease.Spec.RenewTime == nil {
		return lease.CreationTimestamp.Time
	}
	return lease.Spec.RenewTime.Time
}

// Two of the answers of Frozen.
const (
	FrozenOperatorDown = "the operator is down"
	frozenBehind       = "the operator has not processed the latest spec"
)

// Frozen says why the operator is not refreshing the cluster's status, or is empty when it is.
func (c *Cluster) Frozen() string {
	owner := cmp.Or(c.Owner, c)
	switch {
	case c.Snapshot.Operator().State == Down:
		return FrozenOperatorDown
	case c.Spec.Maintenance.Suspended:
		return "the cluster is suspended"
	case owner.Status.StorageDrain != nil || c.Annotations[annotate.Drain] == api.True:
		return "a drain is open"
	case owner.Status.StorageRollout != nil:
		return "a rollout is under way"
	case owner.Status.FactorMigration.Running():
		return "the replication factor is changing"
	case c.Status.Phase == api.PhaseFailed:
		return "the operator's last pass failed"
	case c.Status.ObservedGeneration < c.Generation:
		return frozenBehind
	}
	return ""
}
