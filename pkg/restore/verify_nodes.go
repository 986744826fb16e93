package restore

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// skips leaves out what was on its way out, and in a restore what is left to another controller.
func (v *comparison) skips(was metav1.Object) bool {
	return api.Deleting(was) || v.restoring && was.GetLabels()[api.LabelCOSI] != ""
}

func claimsOf(m *inspect.Member) []string {
	metadata, data := m.Claims()
	return slices.DeleteFunc(append([]string{metadata}, data...), func(name string) bool { return name == "" })
}

// durable reports whether a member keeps its identity when its Pod is replaced.
func durable(m *inspect.Member) bool {
	metadata, _ := m.Claims()
	return metadata != "" || m.Backing() == inspect.External || m.Backing() == inspect.NodeLocal
}

// successor finds a member by its metadata claim first, because a migration renames members.
func successor(was *inspect.Member, is *inspect.Cluster) *inspect.Member {
	metadata, _ := was.Claims()
	var byID *inspect.Member
	for _, m := range is.Peers() {
		if claim, _ := m.Claims(); claim == metadata && claim != "" && m.Cluster.Namespace == was.Cluster.Namespace {
			return m
		}
		if m.ID() == was.ID() && m.ID() != "" {
			byID = m
		}
	}
	return cmp.Or(byID, is.Member(was.Name))
}

func (v *comparison) compareMembers(was, is *inspect.Cluster) {
	for _, before := range was.Members {
		if before.Node != nil && api.Deleting(before.Node) || v.restoring && isBare(before) || v.rebuilt(was) && before.Backing() != inspect.External {
			continue
		}
		after := successor(before, is)
		if err := v.now.Unread(inspect.Nodes.Collection); after == nil && err != nil || after != nil && after.Node == nil && before.Node != nil && err != nil {
			v.unknown(diffLost, was.Namespace, before.Object(), "%v", err)
		} else if after == nil || after.Node != nil && api.Deleting(after.Node) {
			v.differs(diffLost, was.Namespace, before.Object(), "it is gone, with its node ID %s", cmp.Or(api.ShortID(before.ID()), "unrecorded"))
		} else if durable(before) && (before.ID() != "" || isBare(before)) {
			v.compareMember(before, after)
		}
	}
}

func (v *comparison) compareMember(before, after *inspect.Member) {
	namespace, object := after.Cluster.Namespace, after.Object()
	id, doubt := runningID(after)
	switch was, is := claimsOf(before), claimsOf(after); {
	case id != "" && before.ID() != "" && !strings.HasPrefix(before.ID(), id):
		v.differs(diffNodeID, namespace, object, "its node ID was %s and is %s", api.ShortID(before.ID()), api.ShortID(id))
	case !slices.Equal(was, is) && (after.Pod != nil || after.Node != nil):
		v.differs(diffClaims, namespace, object, "it was on the claims %s and is on %s", strings.Join(was, ", "), cmp.Or(strings.Join(is, ", "), "none"))
	case !inspect.Pods.Known(v.now):
		v.unknown(diffUnconfirmed, namespace, object, "%v", v.now.Unread(inspect.Pods.Collection))
	case doubt != "":
		v.differs(diffUnconfirmed, namespace, object, "its node ID is not confirmed: %s", doubt)
	case before.ID() == "" || id == "":
		v.unknown(diffNodeID, namespace, object, "its claims are the same, but only Garage knows its node ID, and was not asked both times")
	default:
		v.Same.Nodes++
	}
}

// justReplaced reports a Pod so new that the operator's message may still be about the one before it.
func justReplaced(m *inspect.Member) bool {
	return !inspect.PodReady(m.Pod) || m.Cluster.Snapshot.Now.Sub(cmp.Or(m.Pod.Status.StartTime, &m.Pod.CreationTimestamp).Time) < time.Minute
}

// runningID is the identity of the process that runs now. A status keeps the old one after a disk is
// wiped, and repeats a pinned one before any process has shown it, so doubt says why it is no proof.
func runningID(m *inspect.Member) (id, doubt string) {
	if live := m.Cluster.Live(); live != nil && inspect.PodReady(m.Pod) {
		for _, peer := range live.Nodes {
			if peer.Up && peer.Hostname == m.Pod.Name && !live.Up(m.ID()) {
				return peer.ID, ""
			}
		}
	}
	ready := m.Condition(api.Ready)
	for _, before := range []string{api.MsgPinnedIdentity, api.MsgNewIdentity} {
		if _, rest, found := strings.Cut(ready.Message, before); found && !ready.True() && !justReplaced(m) {
			return api.ShortID(strings.TrimSpace(rest)), ""
		}
	}
	switch {
	case m.Backing() != inspect.External && !inspect.PodReady(m.Pod):
		doubt = "its Pod " + inspect.TroubleOf(m.Pod, m.Cluster.Snapshot.Now).Text
	case m.Cluster.Live() != nil && m.ID() != "" && !m.Cluster.Live().Up(m.ID()):
		doubt = "Garage cannot reach it"
	case m.Cluster.Live() != nil && m.ID() != "" && !m.HoldsRole() && m.Node != nil:
		doubt = "it holds no role in the layout"
	case m.Node == nil, m.Serving(), m.Cluster.Live() != nil && m.Node.Status.NodeID != "":
	// Operators before v0.7 do not record which Pod they saw.
	case m.Node.Ready() && m.Node.Status.ObservedPodUID == "" && m.Cluster.Status.Conditions.Get(api.StorageRolloutReady).Type == "":
	case ready.Message != "" && !ready.True():
		doubt = inspect.OperatorSays(ready)
	default:
		doubt = "the operator has not seen it on the Pod that runs now"
	}
	return m.ID(), doubt
}
