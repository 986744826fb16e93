package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/internal/admin"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// Member is one Garage process of a cluster.
type Member struct {
	Name    string
	Cluster *Cluster
	// Node is nil for the Pods of an edge gateway or of a legacy StatefulSet.
	Node *api.Node
	// Pod is nil for an external node, and when it is absent or was not read.
	Pod *corev1.Pod
}

// Backing says who runs a member and who decides that it exists.
type Backing string

// Backings.
const (
	Auto      Backing = "auto"
	Manual    Backing = "manual"
	External  Backing = "external"
	NodeLocal Backing = "node-local"
	// Bare members are Pods of a StatefulSet that the cluster owns directly.
	Bare Backing = "statefulset"
)

func (m *Member) adopt(pod *corev1.Pod) {
	m.Cluster.Pods = append(m.Cluster.Pods, pod)
	if m.Pod == nil || api.Deleting(m.Pod) {
		m.Pod = pod
	}
}

// Object names the member as kubectl does.
func (m *Member) Object() string {
	if m.Node == nil {
		return Pods.Object(m.PodName())
	}
	return Nodes.Object(m.Name)
}

// PodName is the name of the member's Pod, whether or not it exists.
func (m *Member) PodName() string {
	switch {
	case m.Pod != nil:
		return m.Pod.Name
	case m.Node == nil:
		return m.Name
	case m.Backing() == External || m.Backing() == NodeLocal:
		return ""
	}
	return m.Name + "-0"
}

// Backing of a cycle's sibling is that of the node it replaces.
func (m *Member) Backing() Backing {
	switch {
	case m.Node == nil:
		return Bare
	case m.Node.Spec.External != nil:
		return External
	case m.Node.Spec.Pool != "":
		return NodeLocal
	case metav1.IsControlledBy(m.Node, m.Cluster):
		return Auto
	case m.Sibling() && m.Cluster.Policy(m.Tier()) == api.PolicyAuto:
		return Auto
	}
	return Manual
}

// Sibling reports whether the member is a cycle's replacement that has not taken over yet.
func (m *Member) Sibling() bool { return m.Node != nil && m.Node.Labels[api.LabelCycleSibling] != "" }

// Tier is api.TierStorage or api.TierGateway.
func (m *Member) Tier() string {
	gateway := m.Cluster.Spec.Storage == nil
	if m.Node != nil {
		gateway = m.Node.Spec.Gateway
	} else if m.Pod != nil && m.Pod.Labels[api.LabelTier] == api.TierGateway {
		gateway = true
	}
	if gateway {
		return api.TierGateway
	}
	return api.TierStorage
}

// Stores reports whether the member is meant to hold data.
func (m *Member) Stores() bool { return m.Tier() == api.TierStorage }

// ID is the member's Garage identity, or empty when it has none or only Garage knows it.
func (m *Member) ID() string {
	if m.Node != nil {
		return m.Node.ID()
	}
	if peer := m.Peer(); peer != nil {
		return peer.ID
	}
	return ""
}

// Peer is Garage's own view of the member, or nil.
func (m *Member) Peer() *admin.Node {
	live := m.Cluster.Live()
	if live == nil {
		return nil
	}
	for i, peer := range live.Nodes {
		if m.Node != nil && peer.ID == m.Node.ID() {
			return &live.Nodes[i]
		}
		if m.Node == nil && m.Pod != nil && peer.Up && peer.Hostname == m.Pod.Name {
			return &live.Nodes[i]
		}
	}
	return nil
}

// Zone is where the member's role is, or is meant to be.
func (m *Member) Zone() string {
	if role := m.Cluster.Live().Role(m.ID()); role != nil {
		return role.Zone
	}
	if m.Node == nil {
		return m.Cluster.Spec.Zone
	}
	return cmp.Or(m.Node.Status.Zone, m.Node.Spec.Zone)
}

// Capacity is the declared size of the member's role in bytes, or zero.
func (m *Member) Capacity() int64 {
	if role := m.Cluster.Live().Role(m.ID()); role != nil {
		return role.Capacity
	}
	if m.Node == nil || m.Node.Spec.Capacity == nil || !m.Stores() {
		return 0
	}
	return m.Node.Spec.Capacity.Value()
}

// HoldsRole reports whether the member is in the current layout. The operator keeps saying so of
// a node whose role a drain has already removed.
func (m *Member) HoldsRole() bool {
	if live := m.Cluster.Live(); live != nil && m.ID() != "" {
		return live.Role(m.ID()) != nil
	}
	if m.Node == nil {
		return true
	}
	owner := m.Cluster.Owner
	drained := owner != nil && owner.Status.StorageDrain != nil && slices.Contains(owner.Status.StorageDrain.RemovedIDs, m.ID())
	return m.Node.Status.InLayout && !drained
}

// Disk is the file system under the member's data, or nil when it is not known.
func (m *Member) Disk() *admin.Disk {
	return cmp.Or(cmp.Or(m.Peer(), &admin.Node{}).Data, diskOf(cmp.Or(m.Node, &api.Node{}).Status.DataPartition))
}

// MetadataDisk is Disk for the member's metadata.
func (m *Member) MetadataDisk() *admin.Disk {
	return cmp.Or(cmp.Or(m.Peer(), &admin.Node{}).Metadata, diskOf(cmp.Or(m.Node, &api.Node{}).Status.MetadataPartition))
}

func diskOf(partition *api.Partition) *admin.Disk {
	if partition == nil {
		return nil
	}
	return &admin.Disk{Available: partition.Available.Value(), Total: partition.Total.Value()}
}

// Version is the Garage release that the member runs, or empty. A build that reports only a
// commit is named by its image's tag.
func (m *Member) Version() string {
	reported := ""
	if peer := m.Peer(); peer != nil {
		reported = peer.Version
	}
	if m.Node != nil {
		reported = cmp.Or(reported, m.Node.Status.Version)
	}
	if container := GarageContainer(m.Pod); container != nil && !strings.HasPrefix(reported, "v") {
		return cmp.Or(ImageTag(container.Image), reported)
	}
	return reported
}

// Host is the Kubernetes Node that runs the member, or an external node's address.
func (m *Member) Host() string {
	switch {
	case m.Pod != nil:
		return m.Pod.Spec.NodeName
	case m.Backing() == External:
		return m.Node.Spec.External.Address
	case m.Node != nil:
		return m.Node.Spec.HostName
	}
	return ""
}

// Claims names the member's claims. A volume that is not a claim has no name.
func (m *Member) Claims() (metadata string, data []string) {
	if m.Pod != nil {
		for _, v := range m.Pod.Spec.Volumes {
			if claim := v.PersistentVolumeClaim; claim != nil && v.Name == "metadata" {
				metadata = claim.ClaimName
			} else if claim != nil && (v.Name == "data" || strings.HasPrefix(v.Name, "data-")) {
				data = append(data, claim.ClaimName)
			}
		}
		return metadata, data
	}
	if m.Node == nil || m.Node.Spec.Storage == nil || m.Backing() == NodeLocal {
		return "", nil
	}
	return DeclaredClaims(m.Name, m.Node.Spec.Storage)
}

// DeclaredClaims names the claims that a managed node with these volumes uses.
func DeclaredClaims(node string, storage *api.NodeStorage) (metadata string, data []string) {
	claim := func(volume string, v *api.Volume) string {
		if v.Type == api.VolumeEmptyDir {
			return ""
		}
		return cmp.Or(v.ExistingClaim, volume+"-"+node+"-0")
	}
	if storage.Data != nil {
		data = append(data, claim("data", storage.Data))
	}
	for i := range storage.DataPaths {
		data = append(data, claim(fmt.Sprintf("data-%d", i), &storage.DataPaths[i]))
	}
	return claim("metadata", cmp.Or(storage.Metadata, &api.Volume{})), slices.DeleteFunc(data, func(name string) bool { return name == "" })
}

// PodBound is the operator's full test of a node: ready, and observed on the Pod that runs now.
func (m *Member) PodBound() bool {
	return m.Node != nil && m.Node.Ready() && PodReady(m.Pod) && m.Pod.UID == m.Node.Status.ObservedPodUID
}

// Serving is PodBound, or for an external node, which has no Pod, the operator's word.
func (m *Member) Serving() bool { return m.PodBound() || (m.Backing() == External && m.Node.Ready()) }

// Condition returns one of the node's conditions, however old.
func (m *Member) Condition(conditionType string) api.Condition {
	if m.Node == nil {
		return api.Condition{}
	}
	return m.Node.Status.Conditions.Get(conditionType)
}

// Requested reports whether the node carries a request annotation with the value true.
func (m *Member) Requested(key string) bool {
	return m.Node != nil && m.Node.Annotations[key] == api.True
}
