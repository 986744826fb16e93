// Package api is the plugin's reading of the operator's API: small structs with
// the fields we use, and every label, condition and message fragment spelled once.
// These structs are never written back, so fields they lack are never lost.
package api

// Group is the operator's API group.
const Group = "garage.rajsingh.info"

// Prefix starts the operator's labels, annotations and API versions.
const Prefix = Group + "/"

// Kinds.
const (
	KindCluster = "GarageCluster"
	KindNode    = "GarageNode"
	KindBucket  = "GarageBucket"
	KindKey     = "GarageKey"
)

// Labels.
const (
	LabelCluster       = Prefix + "cluster"
	LabelNode          = Prefix + "node"
	LabelTier          = Prefix + "tier"
	LabelAutoSlot      = Prefix + "auto-node-slot"
	LabelCycleSibling  = Prefix + "cycle-sibling"
	LabelPool          = Prefix + "node-local-pool"
	LabelOperatorToken = Prefix + "operator-admin-token"
	LabelName          = "app.kubernetes.io/name"
	LabelInstance      = "app.kubernetes.io/instance"
	LabelManagedBy     = "app.kubernetes.io/managed-by"
)

// Values of labels.
const (
	TierStorage = "storage"
	TierGateway = "gateway"
	// ManagedByOperator marks the GarageNodes that the operator generates.
	ManagedByOperator = "operator"
	// OperatorName names the operator's own workload, and manages the Pods and claims it makes.
	OperatorName = "garage-operator"
)

// Annotations in which the operator keeps state. Requests are in package annotate.
const (
	AnnotationRPCFingerprint    = Prefix + "rpc-identity-sha256"
	AnnotationCredentialsSecret = Prefix + "static-credentials-secret"
	AnnotationOperatorTokenID   = Prefix + "operator-admin-token-id"
	AnnotationLastApplied       = "kubectl.kubernetes.io/last-applied-configuration"
)

// Annotations in which a v1beta1 read of a GarageCluster carries what only v1beta2 can express.
const (
	AnnotationGatewayTier = Prefix + "v1beta2-gateway-tier"
	AnnotationPools       = Prefix + "v1beta2-node-local-pools"
	AnnotationV1beta2Only = Prefix + "v1beta2-only"
)

// Plugin is our field manager, and the value of LabelManagedBy on what we create.
const Plugin = "kubectl-garage"

// PluginPrefix starts the plugin's own annotations and labels.
const PluginPrefix = Plugin + "/"

// Names the operator gives to things.
const (
	OperatorLease     = "150a9873." + Group
	OperatorContainer = "manager"
	GarageContainer   = "garage"
	RPCSecretKey      = "rpc-secret"
	AdminTokenKey     = "admin-token"
	MetricsTokenKey   = "metrics-token"
	// TagClusterUID and its cluster's UID make a tag on each role that the operator assigns.
	TagClusterUID = "cluster-uid:"
)

// Phases of clusters, nodes, buckets and keys.
const (
	PhaseRunning = "Running"
	PhaseReady   = "Ready"
	PhasePending = "Pending"
	PhaseFailed  = "Failed"
)

// True is the only value that most request annotations accept.
const True = "true"
