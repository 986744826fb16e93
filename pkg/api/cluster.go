package api

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Values of a cluster's spec.
const (
	PolicyAuto       = "Auto"
	PolicyManual     = "Manual"
	ModeConsistent   = "consistent"
	AssumeConsistent = "AssumeConsistent"
	VolumeEmptyDir   = "EmptyDir"
	DeletionDrain    = "Drain"
	SiteFollower     = "Follower"
)

// MaxReplicas is the most that a tier may have.
const MaxReplicas = 50

// Cluster is a GarageCluster at v1beta2.
type Cluster struct {
	Source            `json:"-"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              ClusterSpec   `json:"spec"`
	Status            ClusterStatus `json:"status"`
}

// ClusterSpec is what the user asks of a cluster.
type ClusterSpec struct {
	Image          string       `json:"image"`
	Zone           string       `json:"zone"`
	LayoutPolicy   string       `json:"layoutPolicy"`
	DeletionPolicy string       `json:"deletionPolicy"`
	Storage        *StorageTier `json:"storage"`
	Gateway        *Tier        `json:"gateway"`
	ConnectTo      *ConnectTo   `json:"connectTo"`
	Maintenance    Maintenance  `json:"maintenance"`
	PublicEndpoint *struct{}    `json:"publicEndpoint"`
	Replication    struct {
		Factor          int    `json:"factor"`
		ConsistencyMode string `json:"consistencyMode"`
		MinZones        int    `json:"zoneRedundancyMinZones"`
	} `json:"replication"`
	Network struct {
		RPCPublicAddr  string          `json:"rpcPublicAddr"`
		RPCSecretRef   *SecretKey      `json:"rpcSecretRef"`
		RPCTimeout     metav1.Duration `json:"rpcTimeout"`
		BootstrapPeers []string        `json:"bootstrapPeers"`
	} `json:"network"`
	Admin struct {
		TokenRef        *SecretKey `json:"adminTokenSecretRef"`
		MetricsTokenRef *SecretKey `json:"metricsTokenSecretRef"`
	} `json:"admin"`
	S3API struct {
		Region string `json:"region"`
	} `json:"s3Api"`
	LayoutManagement struct {
		AutoApply bool   `json:"autoApply"`
		SiteRole  string `json:"siteRole"`
		Drain     struct {
			UnverifiedPeersPolicy string `json:"unverifiedPeersPolicy"`
		} `json:"drain"`
	} `json:"layoutManagement"`
	RemoteClusters []struct {
		Name string `json:"name"`
		Zone string `json:"zone"`
	} `json:"remoteClusters"`
}

// Environment is the part of a spec that sets a Garage container's variables.
type Environment struct {
	Env     []corev1.EnvVar        `json:"env"`
	EnvFrom []corev1.EnvFromSource `json:"envFrom"`
}

// Tier is what the storage and gateway tiers have in common.
type Tier struct {
	Environment
	Replicas      int     `json:"replicas"`
	RPCPublicAddr string  `json:"rpcPublicAddr"`
	Metadata      *Volume `json:"metadata"`
	Retention     *struct {
		WhenDeleted string `json:"whenDeleted"`
	} `json:"pvcRetentionPolicy"`
}

// StorageTier is the tier that holds data.
type StorageTier struct {
	Tier
	LayoutPolicy   string  `json:"layoutPolicy"`
	Data           *Volume `json:"data"`
	NodeLocalPools []struct {
		Name        string      `json:"name"`
		PodTemplate Environment `json:"podTemplate"`
	} `json:"nodeLocalPools"`
}

// Volume is a metadata or data volume of a tier or a node.
type Volume struct {
	Type             string                `json:"type,omitempty"`
	Path             string                `json:"path,omitempty"`
	Size             *resource.Quantity    `json:"size,omitempty"`
	StorageClassName *string               `json:"storageClassName,omitempty"`
	ExistingClaim    string                `json:"existingClaim,omitempty"`
	ReadOnly         bool                  `json:"readOnly,omitempty"`
	Selector         *metav1.LabelSelector `json:"selector,omitempty"`
}

// ConnectTo joins an edge gateway or a management handle to a store.
type ConnectTo struct {
	ClusterRef       *Ref       `json:"clusterRef"`
	AdminAPIEndpoint string     `json:"adminApiEndpoint"`
	AdminTokenRef    *SecretKey `json:"adminTokenSecretRef"`
	RPCSecretRef     *SecretKey `json:"rpcSecretRef"`
	BootstrapPeers   []string   `json:"bootstrapPeers"`
}

// ClusterStatus is what the operator last wrote. Much of it outlives its truth.
type ClusterStatus struct {
	Phase              string           `json:"phase"`
	ObservedGeneration int64            `json:"observedGeneration"`
	Conditions         Conditions       `json:"conditions"`
	ClusterID          string           `json:"clusterId"`
	Health             *Health          `json:"health"`
	LayoutVersion      int64            `json:"layoutVersion"`
	LayoutHistory      *LayoutHistory   `json:"layoutHistory"`
	LastOperation      *LastOperation   `json:"lastOperation"`
	StorageDrain       *StorageDrain    `json:"storageDrain"`
	StorageRollout     *StorageRollout  `json:"storageRollout"`
	FactorMigration    *FactorMigration `json:"factorMigration"`
	GatewayTombstones  []string         `json:"pendingGatewayTombstones"`
	// ClaimHandoffs are the claims of scaled-down Auto nodes that the operator will use again.
	ClaimHandoffs []struct {
		UID types.UID `json:"pvcUid"`
	} `json:"autoModePvcHandoffs"`
	// Only newer operators write BlockErrors; nil is unknown.
	BlockErrors *int `json:"blockErrors"`
	BuildInfo   struct {
		Version string `json:"version"`
	} `json:"buildInfo"`
	Endpoints struct {
		S3    string `json:"s3"`
		Admin string `json:"admin"`
	} `json:"endpoints"`
}

// Values of Health.Status.
const (
	Healthy     = "healthy"
	Unavailable = "unavailable"
)

// Health is Garage's count of reachable nodes and partitions.
type Health struct {
	Status           string `json:"status"`
	StorageNodes     int    `json:"storageNodes"`
	StorageNodesOK   int    `json:"storageNodesOk"`
	Partitions       int    `json:"partitions"`
	PartitionsQuorum int    `json:"partitionsQuorum"`
	PartitionsAllOK  int    `json:"partitionsAllOk"`
}

// Full reports whether every storage node and every partition is reachable.
func (h *Health) Full() bool {
	return h != nil && h.Status == Healthy && h.StorageNodesOK == h.StorageNodes &&
		h.Partitions > 0 && h.PartitionsAllOK == h.Partitions
}

// LayoutHistory lists the layout's versions. Only Garage itself gives Trackers.
type LayoutHistory struct {
	CurrentVersion int64              `json:"currentVersion"`
	MinAck         int64              `json:"minAck"`
	Versions       []LayoutVersion    `json:"versions"`
	Trackers       map[string]Tracker `json:"updateTrackers,omitempty"`
}

// LayoutVersion is one version of the layout.
type LayoutVersion struct {
	Version      int64  `json:"version"`
	Status       string `json:"status"`
	StorageNodes int    `json:"storageNodes"`
	GatewayNodes int    `json:"gatewayNodes"`
}

// Tracker is how far one node has followed the layout.
type Tracker struct {
	Ack     int64 `json:"ack"`
	Sync    int64 `json:"sync"`
	SyncAck int64 `json:"syncAck"`
}

// Settled reports whether no data is known to be moving between layout versions.
func (h *LayoutHistory) Settled() bool {
	if h == nil {
		return false
	}
	draining := false
	for _, v := range h.Versions {
		draining = draining || v.Status == "Draining"
	}
	for _, t := range h.Trackers {
		if draining && t.Sync < h.CurrentVersion {
			return false
		}
	}
	return !draining || len(h.Trackers) > 0
}

// LastOperation is the single slot for the result of a one-shot request.
type LastOperation struct {
	Type        string      `json:"type"`
	Succeeded   bool        `json:"succeeded"`
	Error       string      `json:"error,omitempty"`
	TriggeredAt metav1.Time `json:"triggeredAt"`
}

// StorageDrain is an open drain. It locks the cluster for as long as it exists.
type StorageDrain struct {
	Actor struct {
		Kind string    `json:"kind"`
		Name string    `json:"name"`
		UID  types.UID `json:"uid"`
	} `json:"actor"`
	StartedAt   metav1.Time `json:"startedAt"`
	QuietSince  metav1.Time `json:"quietSince"`
	CompletedAt metav1.Time `json:"completedAt"`
	QueueLength int64       `json:"queueLength"`
	ErrorCount  int64       `json:"errorCount"`
	RemovedIDs  []string    `json:"roleRemovalNodeIds"`
}

// StorageRollout is the replacement of one Pod. It locks the cluster too.
type StorageRollout struct {
	NodeName        string    `json:"garageNodeName"`
	HostName        string    `json:"kubernetesNodeName"`
	PreviousPodUID  types.UID `json:"previousPodUid"`
	RecoveryRequest string    `json:"recoveryRequest"`
}

// Some phases of a factor migration, in order. Layouts are deleted after FactorScalingDown, and
// the new one is in place from FactorConverging on.
const (
	FactorValidating  = "Validating"
	FactorScalingDown = "ScalingDown"
	FactorVerifying   = "Verifying"
	FactorConverging  = "Converging"
	FactorCompleted   = "Completed"
)

// FactorMigration records a change of replication factor. The operator never clears it.
type FactorMigration struct {
	Phase       string      `json:"phase"`
	Message     string      `json:"message"`
	ToFactor    int         `json:"toFactor"`
	PurgeID     string      `json:"purgeId"` // empty until validation has passed
	StartedAt   metav1.Time `json:"startedAt"`
	CompletedAt metav1.Time `json:"completedAt"`
}

// Running reports whether a migration exists and has not ended.
func (m *FactorMigration) Running() bool {
	return m != nil && m.Phase != FactorCompleted && m.Phase != PhaseFailed
}

// Shape is the part that a GarageCluster plays.
type Shape string

// Shapes.
const (
	ShapeStorage Shape = "storage"
	ShapeUnified Shape = "unified"
	ShapeEdge    Shape = "edge"
	ShapeHandle  Shape = "handle"
)

// Shape follows from which tiers the spec has.
func (c *Cluster) Shape() Shape {
	switch storage, gateway := c.Spec.Storage != nil, c.Spec.Gateway != nil; {
	case storage && gateway:
		return ShapeUnified
	case storage:
		return ShapeStorage
	case gateway:
		return ShapeEdge
	}
	return ShapeHandle
}

// Factor is the replication factor that the spec asks for.
func (c *Cluster) Factor() int { return cmp.Or(c.Spec.Replication.Factor, 3) }

// Mode is the consistency mode that the spec asks for.
func (c *Cluster) Mode() string { return cmp.Or(c.Spec.Replication.ConsistencyMode, ModeConsistent) }

// Policy is the layout policy of TierStorage or TierGateway.
func (c *Cluster) Policy(tier string) string {
	if tier == TierStorage && c.Spec.Storage != nil && c.Spec.Storage.LayoutPolicy != "" {
		return c.Spec.Storage.LayoutPolicy
	}
	return cmp.Or(c.Spec.LayoutPolicy, PolicyAuto)
}

// QuietPeriod is how long a drain must see no block movement before it ends.
func (c *Cluster) QuietPeriod() time.Duration {
	return max(670*time.Second, 2*c.Spec.Network.RPCTimeout.Duration)
}

// Current returns a condition only if it was written for the present spec.
func (c *Cluster) Current(conditionType string) Condition {
	return c.Status.Conditions.At(conditionType, c.Generation)
}

// Converged reports whether the operator has finished with the present spec.
func (c *Cluster) Converged() bool {
	return c.Status.ObservedGeneration == c.Generation && c.Status.StorageRollout == nil &&
		c.Current(Ready).True() && c.Current(StorageRolloutReady).True()
}

// GeneratedRPCSecret is where the operator keeps the RPC secret when the spec names none.
func (c *Cluster) GeneratedRPCSecret() SecretKey {
	return SecretKey{Name: c.Name + "-rpc-secret", Key: RPCSecretKey}
}

// RPCSnapshot is the operator's immutable copy of a referenced RPC secret.
func (c *Cluster) RPCSnapshot() SecretKey {
	return SecretKey{Name: c.GeneratedRPCSecret().Name + "-snapshot", Key: RPCSecretKey}
}
