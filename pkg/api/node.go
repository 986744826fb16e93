package api

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Phases of a cycle.
const (
	CycleProvisioning = "Provisioning"
	CycleDraining     = "Draining"
)

// MaxNodeName is the longest name that a managed GarageNode may have.
const MaxNodeName = 61

// Node is a GarageNode.
type Node struct {
	Source            `json:"-"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              NodeSpec   `json:"spec"`
	Status            NodeStatus `json:"status"`
}

// NodeSpec is what the user, or the cluster, asks of a node.
type NodeSpec struct {
	Environment
	ClusterRef     Ref                `json:"clusterRef"`
	NodeID         string             `json:"nodeId"`
	Zone           string             `json:"zone"`
	Capacity       *resource.Quantity `json:"capacity"`
	Tags           []string           `json:"tags"`
	Gateway        bool               `json:"gateway"`
	Image          string             `json:"image"`
	Pool           string             `json:"nodeLocalPoolName"`
	HostName       string             `json:"kubernetesNodeName"`
	Storage        *NodeStorage       `json:"storage"`
	Maintenance    Maintenance        `json:"maintenance"`
	PublicEndpoint *struct{}          `json:"publicEndpoint"`
	Affinity       *corev1.Affinity   `json:"affinity"`
	External       *struct {
		Address string `json:"address"`
		Port    int    `json:"port"`
	} `json:"external"`
	Network struct {
		RPCPublicAddr string `json:"rpcPublicAddr"`
	} `json:"network"`
}

// NodeStorage is a node's volumes.
type NodeStorage struct {
	Metadata  *Volume  `json:"metadata,omitempty"`
	Data      *Volume  `json:"data,omitempty"`
	DataPaths []Volume `json:"dataPaths,omitempty"`
}

// Volumes lists every volume that the spec declares.
func (s *NodeStorage) Volumes() []Volume {
	if s == nil {
		return nil
	}
	var all []Volume
	for _, v := range []*Volume{s.Metadata, s.Data} {
		if v != nil {
			all = append(all, *v)
		}
	}
	return append(all, s.DataPaths...)
}

// NodeStatus is the operator's last complete observation of a node.
type NodeStatus struct {
	Phase              string      `json:"phase"`
	ObservedGeneration int64       `json:"observedGeneration"`
	Conditions         Conditions  `json:"conditions"`
	NodeID             string      `json:"nodeId"`
	Connected          bool        `json:"connected"`
	InLayout           bool        `json:"inLayout"`
	ObservedPodUID     types.UID   `json:"observedPodUid"`
	LastSeen           metav1.Time `json:"lastSeen"`
	Zone               string      `json:"zone"`
	Version            string      `json:"version"`
	Tags               []string    `json:"tags"`
	Partitions         int         `json:"partitions"`
	DataPartition      *Partition  `json:"dataPartition"`
	MetadataPartition  *Partition  `json:"metadataPartition"`
	CyclePhase         string      `json:"cyclePhase"`
	CycleSiblingName   string      `json:"cycleSiblingName"`
	CycleSiblingNodeID string      `json:"cycleSiblingNodeId"`
	// ParentDeletion is not zero when the cluster asked for the drain and will delete the node itself.
	ParentDeletion int64 `json:"parentDeletionRequestGeneration"`
	ManagedClaims  []struct {
		Name string    `json:"name"`
		UID  types.UID `json:"uid"`
	} `json:"managedPVCs"`
}

// Partition is the file system under a volume.
type Partition struct {
	Available resource.Quantity `json:"available"`
	Total     resource.Quantity `json:"total"`
}

// ID is the node's Garage identity, or empty when it has none yet.
func (n *Node) ID() string { return cmp.Or(n.Status.NodeID, n.Spec.NodeID) }

// Ready is the operator's own test of a node. It stays true while the Pod is down.
func (n *Node) Ready() bool {
	return !Deleting(n) && n.Status.NodeID != "" && n.Status.Connected && n.Status.InLayout &&
		n.Status.ObservedGeneration >= n.Generation
}

// SiblingName is the name of the node that replaces this one in a cycle.
func (n *Node) SiblingName() string { return cmp.Or(n.Status.CycleSiblingName, SiblingName(n.Name)) }

// SiblingName derives a replacement's name as the operator does.
func SiblingName(source string) string {
	name := source + "-cycle"
	if len(name) <= MaxNodeName && !strings.Contains(name, ".") {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	suffix := "-" + hex.EncodeToString(sum[:8])
	stem := strings.ReplaceAll(name, ".", "-")
	return strings.TrimRight(stem[:min(len(stem), MaxNodeName-len(suffix))], "-") + suffix
}
