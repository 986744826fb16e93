package check

import (
	"strings"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/quorum"
)

// Judgement is what a condition's status means.
type Judgement string

// Judgements.
const (
	Good Judgement = "good"
	Bad  Judgement = "bad"
	// Progress is a step of an operation, good or bad in neither state.
	Progress Judgement = "progress"
	// Unjudged is a type that we do not know, or a status that says nothing.
	Unjudged Judgement = "unjudged"
)

// whenTrue is the polarity table: what each type means when its status is True.
func whenTrue(conditionType string) Judgement {
	switch conditionType {
	case api.Ready, api.StorageTopologyReady, api.StorageRolloutReady, api.StorageDrainReady, api.NodeLocalPoolsReady,
		api.LegacySTSMigrated, api.GatewayConnected, api.ManagementHandleReady, api.OperatorAdminTokenReady,
		"FederationConfigured", "PublicEndpointReady", "DiscoveryCompatible", "PodExtrasValid", api.FullyReplicated,
		"StorageVolumeAttributesReady", "VolumeAttributesClassApplied", api.LifecycleConfigured, "WebsiteExposed":
		return Good
	case api.QuorumAtRisk, api.PeerUnreachable, api.GatewayLayoutDegraded, api.GatewayTombstones, api.StorageScaleDownBlocked,
		api.Suspended, "AwaitingLayoutWriter", "DeletionBlocked", "BucketLookupStuck", "BucketMetadataDegraded", "StaticCredentialsRotationPending":
		return Bad
	case api.DrainPrepared, api.Cycling:
		return Progress
	}
	// RemoteClustersHealthy is left out: it is computed from a field that nothing writes, so it is always True.
	return Unjudged
}

// Judge reads a condition by its polarity.
func Judge(c api.Condition) Judgement {
	switch meaning := whenTrue(c.Type); {
	case !c.True() && !c.False():
		return Unjudged
	case c.True() || meaning == Progress || meaning == Unjudged:
		return meaning
	case meaning == Good:
		return Bad
	}
	return Good
}

// Behind reports whether a condition was written for an earlier spec. Some carry no generation.
func Behind(c api.Condition, generation int64) bool {
	return c.ObservedGeneration != 0 && c.ObservedGeneration < generation
}

// ConditionMessage is the operator's message, without its advice to trade durability for quorum.
func ConditionMessage(c api.Condition) string {
	message := inspect.OperatorSays(c)
	if c.Type == api.QuorumAtRisk {
		message, _, _ = strings.Cut(message, api.MsgQuorumAdvice)
	}
	return message
}

// StaleOnCluster says why a cluster's condition may no longer hold, or is empty.
func StaleOnCluster(c *inspect.Cluster, condition api.Condition) string {
	frozen := c.Frozen()
	// Whatever freezes the rest keeps its own condition current.
	writing := condition.Reason == api.ReasonReconcileFailed && c.Status.StorageRollout == nil ||
		condition.Type == api.StorageDrainReady && c.Status.StorageDrain != nil ||
		condition.Type == api.StorageRolloutReady && c.Status.StorageRollout != nil ||
		condition.Type == api.LegacySTSMigrated
	switch {
	case frozen == inspect.FrozenOperatorDown || (frozen != "" && !writing):
		return frozen
	case condition.Type == api.QuorumAtRisk && condition.False() && Writes(c) == quorum.No:
		return "too few storage nodes are up"
	case condition.Type == api.Ready && c.Shape() == api.ShapeHandle && c.Current(api.ManagementHandleReady).True():
		return "a handle's Ready is never cleared"
	case condition.Type == api.Ready && condition.True() && len(c.OutIDs()) > 0 && c.Store == c:
		return "a node is down"
	}
	return ""
}

// StaleOnNode says why a node's condition may no longer hold, or is empty.
func StaleOnNode(m *inspect.Member, condition api.Condition) string {
	switch state := m.Assess().State; {
	case m.Cluster.Snapshot.Operator().State == inspect.Down:
		return inspect.FrozenOperatorDown
	case condition.Type == api.Cycling && !m.Cycling():
		return "no cycle is requested"
	case condition.Type != api.Ready:
		return ""
	case condition.True() && state.Out():
		return "the node is " + string(state)
	case condition.False() && state == inspect.Up && api.Mentions(condition.Message, api.MsgTokenUnproven):
		return "the operator observes no node while any Pod is unready; this node is up"
	case m.Cycling() || m.OwnDrain() != nil || m.Condition(api.Suspended).True():
		return "the operator does not observe a node that is cycling, draining or suspended"
	}
	return ""
}
