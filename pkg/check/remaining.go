package check

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// remainingChecks pass on what the operator reports and no earlier check explains.
func remainingChecks() []Check {
	return []Check{
		{"scale-down-blocked", Error, "storage.replicas is below the replication factor. The operator accepted it and holds it.", scaleDownBlocked},
		{"pool-blocked", Error, "A node-local pool cannot converge until someone fixes its selector, paths or capacity.", poolBlocked},
		{"reconcile-failed", Error, "The operator's last pass over the cluster failed for a reason that does not clear by itself.", reconcileFailed},
		{"node-failed", Error, "The operator's last pass over a node failed for a reason that does not clear by itself.", nodeFailed},
		{"connection-failed", Error, "An edge gateway or a handle cannot reach its store.", connectionFailed},
		{"node-no-role", Warning, "A node runs but holds no role in the layout.", nodeWithoutRole},
		{"condition-bad", Warning, "One of the cluster's conditions is bad, and nothing else explains it.", conditionBad},
		{"bucket-failed", Warning, "A GarageBucket cannot be reconciled.", dependantsFailed(inspect.Buckets.Collection)},
		{"key-failed", Warning, "A GarageKey cannot be reconciled.", dependantsFailed(inspect.Keys.Collection)},
		{"object-unreadable", Warning, "An object has a field in a form that this plugin does not know, so the answer may be wrong.", unreadable},
		{"live-unavailable", Warning, "Garage's Admin API could not be asked.", liveUnavailable},
		{"legacy-statefulset", Info, "Storage runs as one StatefulSet, as it did before operator v0.6. An upgrade migrates it.", legacyStatefulSet},
		{"drain-needs-assertion", Info, "The store has processes that the operator cannot verify, which blocks drains and cycles.", unverifiedPeers},
		{"claims-unused", Info, "Claims of a node that no longer exists still hold space.", claimsUnused},
		{"partial-view", Info, "Something could not be read, so the answer is partial.", partialView},
	}
}

// busy reports whether a fault or work under way accounts for what the operator says.
func (s *Subject) busy() bool {
	working := slices.ContainsFunc(s.Work(), func(w inspect.Work) bool { return w.Kind != inspect.WorkRequest }) || s.Missing() > 0
	return working || s.explained() || s.Settling() || (s.Owner != nil && s.Owner != s.Cluster && (s.Owner.Status.StorageDrain != nil || s.Owner.Settling()))
}

func scaleDownBlocked(s *Subject) {
	if s.Current(api.StorageScaleDownBlocked).True() && s.Spec.Storage != nil {
		s.Report(s.Object(), s.Command("scale", "--storage", "N"), "storage.replicas is %d, below replication factor %d; the nodes stay until it is raised again", s.Spec.Storage.Replicas, s.Factor())
	}
}

func poolBlocked(s *Subject) {
	c := s.Current(api.NodeLocalPoolsReady)
	if c.False() && !strings.HasPrefix(c.Reason, api.ReasonWaiting) && !api.Mentions(c.Reason, "Draining", "Pending", "Stopping", "OutOfService") {
		s.Report(s.Object(), render.Plugin(s.Namespace, "conditions", s.Object()), "a node-local pool is blocked (%s): %s", c.Reason, inspect.OperatorSays(c))
	}
}

// passing recognises a message that healthy work produces, for as long as that can be its cause.
func (s *Subject) passing(c api.Condition) bool {
	return api.Passing(c.Message) &&
		(s.busy() || api.Mentions(c.Message, api.MsgDrainActor) || s.Snapshot.Now.Sub(c.LastTransitionTime.Time) < inspect.WorkPatience)
}

// overtaken recognises a failure that later work has overtaken, although its message stays.
func (s *Subject) overtaken(c api.Condition) bool {
	switch {
	case s.passing(c), s.Status.StorageRollout != nil:
		return true
	case api.Mentions(c.Message, api.MsgMigrationBlocked, api.MsgMigrationWaiting, api.MsgReservedEnv):
		return len(s.Overrides()) > 0 // the checks of the overrides have had their say
	case api.Mentions(c.Message, api.MsgPodsNotFound) && len(s.Members) > 0:
		return s.Members[0].Node == nil || s.Settling() || s.explained() // legacy Pods have their label by now
	case api.Mentions(c.Message, api.MsgLegacySTS):
		return s.Status.Conditions.Get(api.LegacySTSMigrated).True() || s.Found("sts-failed")
	}
	return s.Rollout() != nil && s.Snapshot.Now.Sub(cmp.Or(s.Rollout().Since, s.Snapshot.Now)) < nodePatience
}

func reconcileFailed(s *Subject) {
	echo := s.Found("quorum-lost", "operator-down", "store-missing", "store-degraded") || (s.explained() && api.Mentions(s.failure(), "Pod"))
	if message := s.failure(); message != "" && s.Status.Phase == api.PhaseFailed && !echo && !s.overtaken(s.Current(api.Ready)) {
		s.Report(s.Object(), s.Command("logs", "--operator"), "the operator cannot reconcile the cluster: %s", message)
	}
}

// A node fails a few passes while it starts, and while its neighbours do.
const nodePatience = 5 * time.Minute

func nodeFailed(s *Subject) {
	if s.explained() {
		return
	}
	failing := map[string]bool{}
	for _, m := range s.Members {
		ready := m.Condition(api.Ready)
		if failing[ready.Message] || !ready.False() || ready.Reason != api.ReasonReconcileFailed || (m.Node.Status.Phase != api.PhaseFailed && !api.Passing(ready.Message)) || s.overtaken(ready) {
			continue
		}
		if !s.Settling() || s.Snapshot.Now.Sub(ready.LastTransitionTime.Time) > nodePatience {
			failing[ready.Message] = true // the same words on other nodes are echoes
			s.Report(m.Object(), s.Command("logs", "--operator"), "the operator cannot reconcile %s: %s", m.Name, inspect.OperatorSays(ready))
		}
	}
}

func connectionFailed(s *Subject) {
	for _, conditionType := range []string{api.ManagementHandleReady, api.GatewayConnected} {
		if c := s.Status.Conditions.Get(conditionType); c.False() && !s.busy() && (len(s.Members) > 0 || s.Shape() == api.ShapeHandle) {
			s.Report(s.Object(), s.Command("logs", "--operator"), "it cannot reach its store (%s): %s", c.Reason, inspect.OperatorSays(c))
		}
	}
}

func nodeWithoutRole(s *Subject) {
	for _, m := range s.Members {
		a := m.Assess()
		overdue := a.State == inspect.Joining && s.Snapshot.Now.Sub(a.Since) > inspect.WorkPatience
		if (overdue || (a.State == inspect.Up && !m.HoldsRole() && !s.busy())) && !m.Draining() && !s.explained() {
			s.Report(m.Object(), render.Kubectl(s.Namespace, "describe", m.Object()), "%s runs but holds no role in the layout", m.Name)
		}
	}
}

func conditionBad(s *Subject) {
	if s.busy() || s.Frozen() != "" {
		return
	}
	reported := false
	// Ready only repeats the others, so it comes last.
	conditions := append(slices.DeleteFunc(slices.Clone(s.Status.Conditions), func(c api.Condition) bool { return c.Type == api.Ready }), s.Status.Conditions.Get(api.Ready))
	for _, c := range conditions {
		leftover := c.Type == api.StorageDrainReady || (c.Type == api.Ready && (reported || s.Shape() == api.ShapeHandle))
		if Judge(c) == Bad && !leftover && !Behind(c, s.Generation) && !s.passing(c) {
			reported = true
			s.Report(s.Object(), render.Plugin(s.Namespace, "conditions", s.Object()), "%s is %s (%s): %s", c.Type, c.Status, c.Reason, ConditionMessage(c))
		}
	}
}

// dependantsFailed folds the buckets, or the keys, that fail with one message into one finding.
func dependantsFailed(kind *inspect.Collection) func(*Subject) {
	return func(s *Subject) {
		if s.explained() {
			return
		}
		var firsts []dependant
		names := map[string][]string{}
		for _, d := range s.dependants() {
			if d.kind != kind || d.phase != api.PhaseFailed || api.Passing(d.conditions.Get(api.Ready).Message) {
				continue
			}
			if names[d.says()] == nil {
				firsts = append(firsts, d)
			}
			names[d.says()] = append(names[d.says()], d.GetName())
		}
		for _, d := range firsts {
			s.Report(d.object(), render.Kubectl(d.GetNamespace(), "describe", d.object()), "the operator cannot reconcile %s %s: %s", kind.Kind, render.Names(names[d.says()]), d.says())
		}
	}
}

func unreadable(s *Subject) {
	err := s.Malformed()
	for _, d := range s.dependants() {
		err = cmp.Or(err, s.Snapshot.Unreadable(d.kind, d))
	}
	if err != nil {
		s.Report(s.Object(), upgradeCheck, "%v", err)
	}
}

func liveUnavailable(s *Subject) {
	if err := s.LiveError(); err != nil && !errors.Is(err, inspect.ErrNotRead) {
		s.Report(s.Object(), "what is shown comes from Kubernetes alone", "Garage could not be asked: %v", err)
	}
}

func legacyStatefulSet(s *Subject) {
	legacy := slices.ContainsFunc(s.Members, func(m *inspect.Member) bool { return m.Node == nil && m.Stores() && m.Pod.Labels[api.LabelNode] == "" })
	if legacy && !s.Found("sts-blocked", "sts-failed") {
		s.Report(s.Object(), upgradeCheck, "storage runs as one StatefulSet with no GarageNodes; an operator upgrade migrates it")
	}
}

func unverifiedPeers(s *Subject) {
	if peers := s.UnverifiedPeers(); s.Spec.Storage != nil && len(peers) > 0 {
		s.Report(s.Object(), inspect.UnverifiedRemedy, "a drain or cycle would block, because the operator cannot verify %s", render.Names(peers))
	}
}

func claimsUnused(s *Subject) {
	_, unused := s.Claims()
	var names []string
	for _, claim := range unused {
		if !api.Deleting(claim) {
			names = append(names, claim.Name)
		}
	}
	// Unless the store is whole without them, they may hold the only copy of something.
	whole := s.StandIn() || (!s.explained() && s.Missing() == 0 && s.Health().Full() && slices.ContainsFunc(s.Members, (*inspect.Member).Stores))
	if len(names) > 0 && whole && inspect.Nodes.Known(s.Snapshot) && inspect.Pods.Known(s.Snapshot) {
		s.Report(inspect.Claims.Object(names[0]), "once you no longer need their data: "+render.Kubectl(s.Namespace, append([]string{"delete", "pvc"}, names...)...),
			"no node uses %s", render.Names(names))
	}
}

func partialView(s *Subject) {
	var gaps []string
	for _, gap := range s.Snapshot.Gaps() {
		// A file saved from a cluster with no buckets or keys looks the same, and no verdict rests on them.
		if !s.Snapshot.FromFile || !api.Mentions(gap.Error(), inspect.Buckets.Plural, inspect.Keys.Plural) {
			gaps = append(gaps, gap.Error())
		}
	}
	if s.Owner == nil && s.Snapshot.FromFile {
		gaps = append(gaps, "the file lacks the cluster that it connects to")
	}
	if len(gaps) > 0 {
		s.Report(s.Object(), "what depends on them is shown as unknown", "the view is partial: %s", strings.Join(gaps, "; "))
	}
}
