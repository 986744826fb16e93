package check

import (
	"cmp"
	"slices"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/quorum"
)

// Verdict is a cluster's state in one word.
type Verdict string

// Verdicts.
const (
	Healthy Verdict = "Healthy"
	// Working is an operation that is going well, or a cluster that is starting.
	Working Verdict = "Working"
	// Degraded has a member down and still takes writes.
	Degraded Verdict = "Degraded"
	// Blocked has every member up, but the operator cannot go on.
	Blocked     Verdict = "Blocked"
	Unavailable Verdict = "Unavailable"
	Unknown     Verdict = "Unknown"
)

// Conclude returns the verdict and the sentence that goes with it.
func Conclude(c *inspect.Cluster, findings []Finding) (Verdict, string) {
	s := &Subject{Cluster: c, Findings: findings}
	writes := Writes(c)
	serving := map[quorum.Answer]string{
		quorum.Yes: "serving", quorum.No: "not taking writes", quorum.MayLose: "some writes may fail", quorum.Unknown: "whether it serves is unknown",
	}[writes]
	memberFault := slices.ContainsFunc(memberChecks(), func(check Check) bool { return s.Found(check.ID) })
	running := slices.ContainsFunc(c.Members, func(m *inspect.Member) bool { return m.Assess().State != inspect.Down })
	switch {
	case s.explained() && !running && c.Shape() != api.ShapeHandle && inspect.Pods.Known(c.Snapshot):
		return Unavailable, "no Garage process runs"
	case s.explained() && writes == quorum.No:
		return Unavailable, "quorum is lost, so writes fail"
	case s.Found("connection-failed", "store-missing"):
		return Unavailable, "it cannot reach its store"
	case memberFault && writes == quorum.Yes && !survivesOneMore(c):
		return Degraded, "serving, but one more node down stops writes"
	case s.Found("pvc-pending", "claim-refused") && len(c.OutIDs()) == 0:
		return Degraded, serving + ", but a new node cannot start"
	case memberFault:
		return Degraded, serving + ", with a node out"
	case s.Found("operator-down"):
		return Blocked, serving + ", but the operator is down"
	case s.Found("disk-full", "block-errors") && s.explained():
		return Degraded, serving + ", but data is at risk"
	case s.explained():
		return Blocked, serving + ", but the operator cannot go on"
	case c.Shape() == api.ShapeHandle && c.Store == c && c.Live() == nil:
		return Unknown, "a handle shows only whether the operator reaches its store; --live asks Garage"
	case c.Live() == nil && !inspect.Pods.Known(c.Snapshot):
		return Unknown, "its Pods could not be read, and the operator's status alone can be wrong"
	}
	for _, work := range c.Work() {
		if work.Kind != inspect.WorkRequest && work.Kind != inspect.WorkSuspension {
			return Working, serving + ", with a " + string(work.Kind) + " under way"
		}
	}
	health := freshHealth(c)
	changing := slices.ContainsFunc(c.Members, func(m *inspect.Member) bool {
		state := m.Assess().State
		return state != inspect.Up && state != inspect.StateUnknown
	})
	switch {
	case changing || c.Missing() > 0 || (health != nil && !health.Full() && c.HealthLags()):
		return Working, serving + ", while its nodes change"
	case len(c.Members) == 0 && c.Shape() != api.ShapeHandle:
		return Working, "it has no nodes yet"
	case writes != quorum.Yes || c.Malformed() != nil || s.Found("status-stale") || !c.Health().Full() ||
		slices.ContainsFunc(c.Members, func(m *inspect.Member) bool { return m.Assess().State == inspect.StateUnknown }):
		return Unknown, "no Pod is down, but the operator's status does not show a healthy store; --live asks Garage"
	case s.Found("live-unavailable"):
		return Unknown, "no Pod is down and the operator reports it healthy, but Garage could not be asked"
	case c.Shape() == api.ShapeHandle:
		return Healthy, "its store is serving"
	}
	return Healthy, "serving, with every node up"
}

// freshHealth is Garage's health unless it is only the operator's frozen copy.
func freshHealth(c *inspect.Cluster) *api.Health {
	if c.Live() == nil && cmp.Or(c.Store, c).Frozen() != "" {
		return nil
	}
	return c.Health()
}

// Writes says whether the store takes writes now.
func Writes(c *inspect.Cluster) quorum.Answer {
	layout, complete := c.Layout()
	layout.Unsettled = false // the current version decides unless Garage's health says otherwise
	answer, health := layout.Survives(c.OutIDs()...).Writes, freshHealth(c)
	known := complete && (c.Live() != nil || inspect.Pods.Known(c.Snapshot))
	switch {
	case known && answer == quorum.No:
		return quorum.No
	case health != nil && health.Status == api.Unavailable && layout.Mode != quorum.Dangerous:
		if c.Live() == nil && known && answer == quorum.Yes && c.HealthLags() {
			return quorum.Unknown // the Pods are back, and the operator has not looked since
		}
		return quorum.No
	case health == nil && c.Health() != nil && c.Health().Status == api.Unavailable:
		return quorum.Unknown // the last that anyone heard was bad
	case known && answer == quorum.MayLose && c.Live() != nil && health.PartitionsQuorum == health.Partitions:
		return quorum.Yes
	case known && answer != quorum.Unknown:
		return answer
	case health != nil && health.Partitions > 0 && (c.Live() != nil || inspect.Pods.Known(c.Snapshot)) && len(c.OutIDs()) <= health.StorageNodes-health.StorageNodesOK:
		return quorum.Yes
	}
	return quorum.Unknown
}

func survivesOneMore(c *inspect.Cluster) bool {
	layout, complete := c.Layout()
	out := c.OutIDs()
	return !complete || len(out) == 0 || !slices.ContainsFunc(layout.Storage(), func(role quorum.Role) bool {
		return layout.Survives(append(slices.Clone(out), role.ID)...).Writes == quorum.No
	})
}
