package api

// Fragments of the operator's messages, where it offers no better signal.
const (
	// MsgTokenUnproven is on every node while any one Pod is unready. The token is fine.
	MsgTokenUnproven = "intact but unproven"
	// MsgLayoutPending and MsgModified come and go during healthy work.
	MsgLayoutPending = "garage layout mutation pending"
	MsgModified      = "the object has been modified"
	MsgLayoutLocked  = "another reconciler is changing Garage layout"
	MsgDrainActor    = "storage drain actor"
	MsgTokenRejected = "Invalid bearer token"
	MsgNewIdentity   = "discovered replacement storage identity"
	MsgRefusingClaim = "refusing to adopt or mutate convention-named PVC"
	MsgFirstSnapshot = "refusing first static credential snapshot"
	MsgPodsNotFound  = "exact nonterminating Pods exist"
	MsgNotEmpty      = "is not empty"
	MsgQuorumAdvice  = ", or set "
	MsgLegacySTS     = "legacy STS migration:"
	MsgLegacyAtZero  = "replicas=0 but legacy PVCs still exist"

	MsgMigrationBlocked = "migration is blocked"
	MsgMigrationWaiting = "migration is waiting"
	MsgReservedEnv      = "operator-reserved"
	MsgRPCProof         = "verified every exact managed Garage RPC environment"
	MsgRPCUnstaged      = "GARAGE_RPC_SECRET overrides remain"
	MsgRPCMismatch      = "refusing a credential rotation or split mesh"
	MsgConfigInPods     = "still use released config overrides"

	// MsgKindNotServed and MsgConversionFailed are in the log of an operator whose CRDs do not suit it.
	MsgKindNotServed    = "no matches for kind"
	MsgConversionFailed = "conversion webhook for"

	MsgUnverifiedPeers = "unverified Garage processes"
	MsgRemovalRejected = "Garage rejected removal"
	MsgLastCapacity    = "last positive-capacity"
	MsgDrainRepair     = "repair"
	MsgStillDraining   = "still draining"
	MsgClaimsAuto      = "claims Auto membership"
)

// CycleDeadEnd reports whether a CycleBlocked message names something that waiting never cures.
func CycleDeadEnd(message string) bool {
	return Mentions(message, "missing sibling", "changed Garage identity", MsgClaimsAuto, "not controlled by",
		"not bound to", "does not include exact sibling", "does not carry exact Auto slot", "existingClaim",
		"rpcPublicAddr", "publicEndpoint", "gateway identities", "externally managed", "node-local-pool member")
}

// Passing reports whether an error message is one that healthy work produces and clears.
func Passing(message string) bool {
	return Mentions(message, MsgLayoutPending, MsgModified, MsgTokenUnproven, MsgDrainActor)
}
