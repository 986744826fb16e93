package annotate

// Prefix begins every annotation that the operator reads.
const Prefix = "garage.rajsingh.info/"

// The kinds of object that take requests.
const (
	KindCluster = "GarageCluster"
	KindNode    = "GarageNode"
	KindBucket  = "GarageBucket"
)

// The full key of every request.
const (
	TriggerSnapshot                    = Prefix + "trigger-snapshot"
	TriggerRepair                      = Prefix + "trigger-repair"
	ScrubCommand                       = Prefix + "scrub-command"
	RevertLayout                       = Prefix + "revert-layout"
	RetryBlockResync                   = Prefix + "retry-block-resync"
	PurgeBlocks                        = Prefix + "purge-blocks"
	ConnectNodes                       = Prefix + "connect-nodes"
	SkipDeadNodes                      = Prefix + "skip-dead-nodes"
	AllowMissingData                   = Prefix + "allow-missing-data"
	RetryMigration                     = Prefix + "retry-migration"
	PurgeClusterLayout                 = Prefix + "purge-cluster-layout"
	PurgeClusterLayoutAbort            = Prefix + "purge-cluster-layout-abort"
	RecoverStorageRollout              = Prefix + "recover-storage-rollout"
	ForceLayoutApply                   = Prefix + "force-layout-apply"
	ForceDeleteUnrevokedOperatorTokens = Prefix + "force-delete-unrevoked-operator-tokens"
	MigrateLegacyRPCSecret             = Prefix + "migrate-legacy-rpc-secret"
	AcknowledgeLegacyConfigMigration   = Prefix + "acknowledge-legacy-config-migration"
	ConsulCredentialRotationReady      = Prefix + "consul-credential-rotation-ready"
	VerifyRedundancy                   = Prefix + "verify-redundancy"
	NodeLocalOutOfService              = Prefix + "node-local-out-of-service"
	NodeLocalReplaceIdentity           = Prefix + "node-local-replace-identity"

	Cycle                 = Prefix + "cycle"
	Drain                 = Prefix + "drain"
	AcknowledgeLostSource = Prefix + "acknowledge-lost-source"
	OperatorSuspended     = Prefix + "operator-suspended"

	CleanupMPU          = Prefix + "cleanup-mpu"
	CleanupMPUOlderThan = Prefix + "cleanup-mpu-older-than"

	TriggerSync = Prefix + "trigger-sync"
)

// True is the value of a request that is only a switch.
const True = "true"
