package check

import (
	"cmp"
	"slices"
	"time"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// The operator looks at every node about once a minute, and at every cluster within five.
const attentionSpan = 10 * time.Minute

func operatorChecks() []Check {
	return []Check{
		{"operator-down", Error, "The operator has no ready Pod, or does not renew its Lease. All status is frozen and every write is rejected.", operatorDown},
		{"status-stale", Warning, "The operator has not looked at the cluster for ten minutes, and nothing else explains it.", statusStale},
	}
}

func operatorDown(s *Subject) {
	operator := s.Snapshot.Operator()
	if operator.State != inspect.Down {
		return
	}
	remedy := "install garage-operator"
	if operator.Namespace != "" {
		remedy = render.Kubectl(operator.Namespace, "get", "deployments,pods")
	}
	s.Report(operatorObject, remedy, "the operator is down: %s. Garage runs on without it, but all status is frozen and no change is accepted", operator.Why)
}

func statusStale(s *Subject) {
	now := s.Snapshot.Now
	if s.explained() || len(s.Work()) > 0 || s.Status.Phase == api.PhaseFailed {
		return
	}
	if changed := cmp.Or(s.SpecChanged(), s.CreationTimestamp.Time); s.Status.ObservedGeneration < s.Generation && now.Sub(changed) > attentionSpan && !s.Settling() {
		s.Report(s.Object(), s.Command("logs", "--operator"), "the operator has not processed generation %d of the spec; does it watch this namespace?", s.Generation)
		return
	}
	var lastSeen time.Time
	for _, m := range s.Members {
		if m.Node != nil && m.Node.Status.LastSeen.After(lastSeen) {
			lastSeen = m.Node.Status.LastSeen.Time
		}
	}
	// A Lease says when the operator was last alive. One that has just started has not come round yet.
	operator := s.Snapshot.Operator()
	alive := cmp.Or(operator.Seen, now)
	overdue := func(t time.Time) bool { return alive.Sub(t) > attentionSpan }
	catchingUp := slices.ContainsFunc(s.Members, func(m *inspect.Member) bool { return m.Node != nil && m.Node.Status.Phase != api.PhaseReady })
	if !lastSeen.IsZero() && overdue(lastSeen) && overdue(operator.Since) && overdue(s.SpecChanged()) && !catchingUp {
		s.Report(s.Object(), s.Command("status", "--live"), "the operator last saw a node %s ago, so it may be down or stalled, and its status out of date", render.Age(now, lastSeen))
	}
}
