package api

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Condition types.
const (
	Ready                   = "Ready"
	QuorumAtRisk            = "QuorumAtRisk"
	PeerUnreachable         = "PeerUnreachable"
	GatewayLayoutDegraded   = "GatewayLayoutDegraded"
	GatewayTombstones       = "GatewayTombstones"
	GatewayConnected        = "GatewayConnected"
	StorageScaleDownBlocked = "StorageScaleDownBlocked"
	StorageTopologyReady    = "StorageTopologyReady"
	StorageRolloutReady     = "StorageRolloutReady"
	StorageDrainReady       = "StorageDrainReady"
	NodeLocalPoolsReady     = "NodeLocalPoolsReady"
	LegacySTSMigrated       = "LegacySTSMigrated"
	ManagementHandleReady   = "ManagementHandleReady"
	OperatorAdminTokenReady = "OperatorAdminTokenReady"
	FullyReplicated         = "FullyReplicated"
	LifecycleConfigured     = "LifecycleConfigured"
	DrainPrepared           = "DrainPrepared"
	Cycling                 = "Cycling"
	Suspended               = "Suspended"
)

// Condition reasons.
const (
	ReasonReconcileFailed     = "ReconcileFailed"
	ReasonNodeDisconnected    = "NodeDisconnected"
	ReasonRollingOut          = "RollingOut"
	ReasonInitializing        = "Initializing"
	ReasonWaiting             = "Waiting"
	ReasonCycleBlocked        = "CycleBlocked"
	ReasonPreparationBlocked  = "PreparationBlocked"
	ReasonPreparedForDeletion = "PreparedForDeletion"
	ReasonPreparedNotInLayout = "PreparedNotInLayout"
)

// Condition is one status condition. The zero value stands for an absent one.
type Condition metav1.Condition

// True reports whether the condition is present and True.
func (c Condition) True() bool { return c.Status == metav1.ConditionTrue }

// False reports whether the condition is present and False.
func (c Condition) False() bool { return c.Status == metav1.ConditionFalse }

// Present reports whether the object has the condition at all.
func (c Condition) Present() bool { return c.Type != "" }

// Conditions are the conditions of one object.
type Conditions []Condition

// Get returns a condition, however old.
func (cs Conditions) Get(conditionType string) Condition {
	for _, c := range cs {
		if c.Type == conditionType {
			return c
		}
	}
	return Condition{}
}

// At returns a condition unless it was written for an earlier generation.
func (cs Conditions) At(conditionType string, generation int64) Condition {
	if c := cs.Get(conditionType); c.ObservedGeneration >= generation {
		return c
	}
	return Condition{}
}
