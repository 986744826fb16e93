package check

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/quorum"
)

func memberChecks() []Check {
	return []Check{
		{"pvc-pending", Error, "A node's claim is not bound, so its Pod cannot start.", claimPending},
		{"claim-refused", Error, "A node cannot start because a claim with its name is left from an earlier node.",
			nodeSays(api.MsgRefusingClaim, "%s cannot start: a claim with its name is left from an earlier node, and the operator will not adopt it",
				func(m *inspect.Member) string { return m.Cluster.Command("doctor") })},
		{"pod-down", Error, "A node's Pod is missing, failing or not ready, and no operation explains it.", podDown},
		{"identity-changed", Error, "A node's Pod runs with another Garage identity than the one recorded: its metadata volume was lost or replaced.",
			nodeSays(api.MsgNewIdentity, "%s runs with a new Garage identity: its metadata volume was wiped or replaced",
				func(m *inspect.Member) string {
					return "restore that volume, or: " + m.Command("replace", "--lost", "--dry-run")
				})},
		{"node-disconnected", Error, "Garage cannot reach a node although no Pod is seen to be down.", disconnected},
		{"store-missing", Error, "An edge gateway or handle connects to a GarageCluster that does not exist.", storeMissing},
		{"store-degraded", Error, "The store behind an edge gateway or handle has an error of its own.", storeDegraded},
		{"storage-unreachable", Error, "Garage counts storage nodes as down that no object here explains: another site, an orphaned role or the network.", storageUnreachable},
		{"quorum-lost", Error, "Too few storage nodes are up: some or all writes fail.", quorumLost},
		{"node-missing", Error, "The spec asks for more Auto nodes than exist, and the operator has not made them.", nodeMissing},
		{"nothing-running", Error, "The spec asks for storage, but no Garage Pod exists.", nothingRunning},
	}
}

func (s *Subject) lasting(a inspect.Assessment) string {
	if a.Since.IsZero() {
		return ""
	}
	return " for " + render.Age(s.Snapshot.Now, a.Since)
}

func claimPending(s *Subject) {
	for _, m := range s.Members {
		claim := m.Assess().PendingClaim
		if claim == nil {
			continue
		}
		class := *cmp.Or(claim.Spec.StorageClassName, new(string))
		cause := fmt.Sprintf("no provisioner has taken it up, so the storage class %q probably does not exist", class)
		switch {
		case claim.Status.Phase == corev1.ClaimLost:
			cause = "its volume is gone"
		case inspect.Provisioning(claim):
			cause = fmt.Sprintf("the provisioner of class %q has not made a volume", class)
		case class == "":
			cause = "it names no storage class, and there is no default class or matching volume"
		case inspect.StorageClasses.Known(s.Snapshot) && inspect.StorageClasses.Get(s.Snapshot, "", class) == nil:
			cause = fmt.Sprintf("the storage class %q does not exist", class)
		}
		s.Report(m.Object(), m.Look(), "%s cannot start: its claim %s is %s; %s", m.Name, claim.Name, claim.Status.Phase, cause)
	}
}

func nodeSays(fragment, format string, remedy func(*inspect.Member) string) func(*Subject) {
	return func(s *Subject) {
		for _, m := range s.Members {
			if ready := m.Condition(api.Ready); ready.False() && api.Mentions(ready.Message, fragment) {
				s.Report(m.Object(), remedy(m), format, m.Name)
			}
		}
	}
}

func podDown(s *Subject) {
	for _, m := range s.Members {
		a := m.Assess()
		if a.State != inspect.Down || a.PendingClaim != nil || api.Mentions(m.Condition(api.Ready).Message, api.MsgRefusingClaim) {
			continue
		}
		contradiction := ""
		if ready := m.Condition(api.Ready); m.Node != nil && m.Node.Status.Connected {
			contradiction = ". The operator still reports it connected"
		} else if m.Pod == nil && ready.False() && !api.Passing(ready.Message) {
			contradiction = ". The operator says: " + inspect.OperatorSays(ready)
		}
		s.Report(m.Object(), m.Look(), "%s is down%s: %s%s", m.Name, s.lasting(a), a.Why, contradiction)
	}
}

func disconnected(s *Subject) {
	for _, m := range s.Members {
		if a := m.Assess(); a.State == inspect.Disconnected && !api.Mentions(m.Condition(api.Ready).Message, api.MsgNewIdentity) {
			s.Report(m.Object(), m.Look(), "%s is disconnected: %s", m.Name, a.Why)
		}
	}
}

func storeMissing(s *Subject) {
	if s.Owner == nil && !s.Snapshot.FromFile {
		s.Report(s.Object(), render.Kubectl(s.Namespace, "get", inspect.Clusters.Plural),
			"it connects to the GarageCluster %s, which does not exist", s.Spec.ConnectTo.ClusterRef.Name)
	}
}

func storeDegraded(s *Subject) {
	if s.Store == nil || s.Store == s.Cluster {
		return
	}
	if findings := Run(s.Store, memberChecks()); HasErrors(findings) {
		s.Report(s.Store.Object(), s.Store.Command("status"), "its store %s is in trouble: %s", s.Store.Name, findings[0].Message)
	}
}

func storageUnreachable(s *Subject) {
	health := freshHealth(s.Cluster)
	if health == nil || s.HealthLags() || s.Found("store-degraded", "identity-changed") {
		return
	}
	unexplained := health.StorageNodes - health.StorageNodesOK
	for _, m := range s.Peers() {
		if m.Stores() && m.Assess().State.Out() && m.HoldsRole() {
			unexplained--
		}
	}
	if unexplained <= 0 {
		return
	}
	s.Report(s.Object(), s.Command("layout", "--live"), "Garage reaches only %d of %d storage nodes", health.StorageNodesOK, health.StorageNodes)
}

func quorumLost(s *Subject) {
	if Writes(s.Cluster) != quorum.No || s.Found("store-degraded") || (!s.explained() && s.HealthLags()) {
		return
	}
	layout, _ := s.Layout()
	up, total := len(layout.Without(s.OutIDs()...).Storage()), len(layout.Storage())
	if health := freshHealth(s.Cluster); health != nil && health.Status == api.Unavailable {
		up, total = health.StorageNodesOK, health.StorageNodes
	}
	claim := ""
	if s.Status.Phase == api.PhaseRunning {
		claim = ". The operator still reports the cluster " + api.PhaseRunning
	}
	s.Report(s.Object(), "bring the nodes that are down back; do not change the layout meanwhile",
		"quorum is lost: %d of %d storage nodes are up, so writes fail%s", up, total, claim)
}

func nodeMissing(s *Subject) {
	if s.Missing() == 0 || len(s.Members) == 0 || s.explained() || s.Settling() || s.Spec.Maintenance.Suspended || api.Deleting(s) {
		return
	}
	// Without the time of the spec's last change, a status that has caught up with it is the evidence.
	changed, health := s.SpecChanged(), s.Health()
	layout, _ := s.Layout()
	gone := health != nil && health.StorageNodes > len(layout.Storage()) && len(s.Spec.RemoteClusters) == 0
	if gone || (!changed.IsZero() && s.Snapshot.Now.Sub(changed) > inspect.WorkPatience) {
		s.Report(s.Object(), s.Command("logs", "--operator"), "the spec asks for %s more than there are", render.Count(s.Missing(), "node"))
	}
}

func nothingRunning(s *Subject) {
	wanted := s.AutoStorage() && s.Spec.Storage.Replicas > 0
	young := s.Snapshot.Now.Sub(s.CreationTimestamp.Time) < inspect.WorkPatience && s.Status.Health == nil
	migrating := s.Status.Conditions.Get(api.LegacySTSMigrated).False()
	if wanted && len(s.Members) == 0 && inspect.Pods.Known(s.Snapshot) && !young && !migrating && !s.explained() && !api.Deleting(s) {
		s.Report(s.Object(), render.Kubectl(s.Namespace, "get", "statefulsets,pods"), "no Garage Pod exists, although the spec asks for %s", render.Count(s.Spec.Storage.Replicas, "storage node"))
	}
}
