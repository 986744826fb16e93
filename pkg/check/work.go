package check

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

func workChecks() []Check {
	return []Check{
		{"cycle-stuck", Error, "A cycle cannot end without help.", stuck((*inspect.Member).Cycling, (*inspect.Member).CycleStuck)},
		{"drain-stuck", Error, "A drain cannot end without help.",
			stuck(func(m *inspect.Member) bool { return m.Draining() && !m.Cycling() }, (*inspect.Member).DrainStuck)},
		{"rollout-stuck", Error, "A Pod was replaced a quarter of an hour ago, and the rollout has not moved on.", rolloutStuck},
		{"work-stalled", Error, "A drain, a rollout or a node's deletion has got nowhere for a quarter of an hour.", workStalled},
		{"drain-prepared", Warning, "A node is drained and safe to delete. The cluster is locked until it is deleted.", drainPrepared},
		{"source-lost", Warning, "A node has been declared lost. That cannot be withdrawn.", sourceLost},
		{"recovery-unfinished", Error, "The replacement of a lost node has not ended. It goes on only while its command runs.", recoveryUnfinished},
		{"cluster-suspended", Warning, "The operator leaves the cluster and its nodes alone, and their status is frozen.", clusterSuspended},
		{"node-suspended", Warning, "The operator leaves a node alone. Buckets stop reconciling, and cycles, drains and rollouts wait.", nodeSuspended},
		{"request-armed", Warning, "A request annotation has not run. It will fire when whatever holds it up clears.", requestArmed},
		{"factor-record-left", Warning, "A finished factor migration's record is still in status. It blocks cycles, drains and scale-downs, and swallows the next request.", factorRecordLeft},
		{"cluster-deleting", Warning, "The cluster is being deleted, and its buckets and keys with it.", clusterDeleting},
		{"work-in-progress", Info, "A cycle, drain, rollout or migration is going as it should.", workInProgress},
	}
}

func stuck(applies func(*inspect.Member) bool, why func(*inspect.Member) *inspect.Obstacle) func(*Subject) {
	return func(s *Subject) {
		for _, m := range s.Members {
			if !applies(m) {
				continue
			}
			if obstacle := why(m); obstacle != nil {
				s.Report(m.Object(), obstacle.Remedy, "%s", obstacle.Message)
			}
		}
	}
}

func rolloutStuck(s *Subject) {
	rollout := s.Status.StorageRollout
	if rollout == nil || s.explained() {
		return
	}
	if m := s.Member(rollout.NodeName); m != nil && m.Pod != nil && m.Pod.UID != rollout.PreviousPodUID && s.Snapshot.Now.Sub(m.Pod.CreationTimestamp.Time) > inspect.WorkPatience {
		s.Report(m.Object(), m.Look(), "the rollout has waited %s for the new Pod of %s to rejoin; the operator says: %s",
			render.Age(s.Snapshot.Now, m.Pod.CreationTimestamp.Time), m.Name, inspect.OperatorSays(m.Condition(api.Ready)))
	}
}

func workStalled(s *Subject) {
	overdue := func(t time.Time) bool { return !t.IsZero() && s.Snapshot.Now.Sub(t) > inspect.WorkPatience }
	if s.explained() || s.Spec.Maintenance.Suspended {
		return
	}
	for _, m := range s.Members {
		progress, drain := m.Condition(api.DrainPrepared), m.OwnDrain()
		switch {
		case m.Node != nil && api.Deleting(m.Node) && overdue(m.Node.DeletionTimestamp.Time):
			s.Report(m.Object(), s.Command("logs", "--operator"), "%s has been deleting for %s: %s", m.Name,
				render.Age(s.Snapshot.Now, m.Node.DeletionTimestamp.Time), inspect.OperatorSays(m.Condition(api.Ready)))
		case !m.Draining() || m.Prepared():
		case (drain == nil || progress.Reason == api.ReasonPreparationBlocked) && overdue(progress.LastTransitionTime.Time),
			drain != nil && drain.QueueLength == 0 && overdue(m.DrainWork().Until):
			s.Report(m.Object(), s.Command("logs", "--operator"), "the drain of %s has stalled: %s", m.Name, inspect.OperatorSays(progress))
		}
	}
	if rollout := s.Rollout(); rollout != nil && s.Status.StorageRollout == nil && overdue(rollout.Since) && overdue(s.RolloutMoved()) {
		s.Report(s.Object(), s.Command("logs", "--operator"), "the rollout has replaced no Pod for %s: %s",
			render.Age(s.Snapshot.Now, s.RolloutMoved()), inspect.OperatorSays(s.Current(api.StorageRolloutReady)))
	}
}

func drainPrepared(s *Subject) {
	for _, m := range s.Members {
		// In a cycle or a scale-down the operator deletes the node within seconds.
		if m.Draining() && m.Prepared() && !m.Cycling() && m.Node.Status.ParentDeletion == 0 && !api.Deleting(m.Node) {
			s.Report(m.Object(), m.Command("drain", "--delete"), "%s is drained and safe to delete; until then the cluster is locked and its status frozen", m.Name)
		}
	}
}

func sourceLost(s *Subject) {
	for _, m := range s.Members {
		if m.Node != nil && m.Node.Annotations[annotate.AcknowledgeLostSource] != "" {
			s.Report(m.Object(), m.Command("replace", "--lost"), "%s has been declared lost: %s", m.Name, m.DrainWork().Step)
		}
	}
}

func recoveryUnfinished(s *Subject) {
	var record struct{ Old api.Ref }
	if json.Unmarshal([]byte(s.Annotations[api.PluginPrefix+inspect.LostMemo]), &record) == nil {
		s.Report(s.Object(), render.Plugin(s.Namespace, "replace", "node", record.Old.Name, "--lost"),
			"the lost node %s is not fully replaced, so its data has a copy less; that goes on only while the command runs", record.Old.Name)
	}
}

func because(annotations map[string]string) string {
	if reason := annotations[inspect.SuspendReason]; reason != "" {
		return " (" + reason + ")"
	}
	return ""
}

func clusterSuspended(s *Subject) {
	if s.Spec.Maintenance.Suspended {
		s.Report(s.Object(), s.Command("resume", "cluster"), "the cluster is suspended%s: Garage runs on, but the operator changes nothing and its status is frozen", because(s.Annotations))
	}
}

func nodeSuspended(s *Subject) {
	for _, m := range s.Members {
		if m.Node != nil && m.Node.Spec.Maintenance.Suspended {
			s.Report(m.Object(), m.Command("resume"), "%s is suspended%s. The operator counts it as not ready, so buckets stop reconciling and cycles, drains and rollouts wait",
				m.Name, because(m.Node.Annotations))
		}
	}
}

// holdUp says what keeps the operator from running requests, or is empty.
func (s *Subject) holdUp() string {
	for _, m := range s.Members {
		if state := m.Assess().State; m.Backing() != inspect.External && (state == inspect.Down || state == inspect.Joining) {
			return "the Pod of " + m.Name + " is not ready"
		}
	}
	return s.Frozen()
}

// A request that nothing holds up normally runs within this time.
const requestPatience = time.Minute

func requestArmed(s *Subject) {
	for _, armed := range s.Armed() {
		holdUp, last := s.holdUp(), s.Status.LastOperation
		when := "it can fire at any time"
		switch {
		case armed.Life == annotate.Standing:
			when = "it stays in force"
		case holdUp != "":
			when = "it has not run because " + holdUp + ", and will fire once that clears"
		case armed.Operation != "" && last != nil && !last.Succeeded && strings.HasPrefix(last.Type, armed.Operation) && !last.TriggeredAt.Time.Before(armed.Since):
			when = "it fails and is retried without limit (" + last.Error + ")"
		case s.Snapshot.Now.Sub(armed.Since) < requestPatience && !armed.Dangerous:
			continue
		}
		s.Report(armed.Object, "to withdraw it: "+inspect.Withdrawal(armed.Request, armed.On), "%s is armed; %s", armed.Name, when)
	}
}

func factorRecordLeft(s *Subject) {
	if record := s.Status.FactorMigration; record != nil && !record.Running() && !s.Found("factor-dropped") {
		s.Report(s.Object(), s.Command("migrate", "replication-factor", "--clear"),
			"the record of a factor migration (%s) is still in status; it blocks cycles, drains and scale-downs, and would swallow the next request", record.Phase)
	}
}

func clusterDeleting(s *Subject) {
	if api.Deleting(s) {
		s.Report(s.Object(), s.Command("logs", "--operator"), "the cluster has been deleting for %s; its buckets and keys go with it", render.Age(s.Snapshot.Now, s.DeletionTimestamp.Time))
	}
}

func workInProgress(s *Subject) {
	for _, work := range s.Work() {
		if work.Kind == inspect.WorkRequest || work.Kind == inspect.WorkSuspension || s.explained() || s.Found("drain-prepared", "rpc-proof-ready") {
			continue
		}
		remedy := s.Command("status", "--watch")
		if name, _ := strings.CutPrefix(work.Object, inspect.Nodes.Object("")); work.Kind == inspect.WorkCycle {
			remedy = s.Member(name).Command("cycle")
		}
		s.Report(work.Object, remedy, "a %s is under way; until it ends, the operator shows healthy nodes as Pending or Failed", work.Kind)
	}
}
