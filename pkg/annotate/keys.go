package annotate

import "github.com/kubectl-garage/kubectl-garage/pkg/api"

// The full key of every request.
const (
	TriggerSnapshot                    = api.Prefix + "trigger-snapshot"
	TriggerRepair                      = api.Prefix + "trigger-repair"
	ScrubCommand                       = api.Prefix + "scrub-command"
	RevertLayout                       = api.Prefix + "revert-layout"
	RetryBlockResync                   = api.Prefix + "retry-block-resync"
	PurgeBlocks                        = api.Prefix + "purge-blocks"
	ConnectNodes                       = api.Prefix + "connect-nodes"
	SkipDeadNodes                      = api.Prefix + "skip-dead-nodes"
	AllowMissingData                   = api.Prefix + "allow-missing-data"
	RetryMigration                     = api.Prefix + "retry-migration"
	PurgeClusterLayout                 = api.Prefix + "purge-cluster-layout"
	PurgeClusterLayoutAbort            = api.Prefix + "purge-cluster-layout-abort"
	RecoverStorageRollout              = api.Prefix + "recover-storage-rollout"
	ForceLayoutApply                   = api.Prefix + "force-layout-apply"
	ForceDeleteUnrevokedOperatorTokens = api.Prefix + "force-delete-unrevoked-operator-tokens"
	MigrateLegacyRPCSecret             = api.Prefix + "migrate-legacy-rpc-secret"
	AcknowledgeLegacyConfigMigration   = api.Prefix + "acknowledge-legacy-config-migration"
	ConsulCredentialRotationReady      = api.Prefix + "consul-credential-rotation-ready"
	VerifyRedundancy                   = api.Prefix + "verify-redundancy"
	NodeLocalOutOfService              = api.Prefix + "node-local-out-of-service"
	NodeLocalReplaceIdentity           = api.Prefix + "node-local-replace-identity"

	Cycle                 = api.Prefix + "cycle"
	Drain                 = api.Prefix + "drain"
	AcknowledgeLostSource = api.Prefix + "acknowledge-lost-source"
	OperatorSuspended     = api.Prefix + "operator-suspended"

	CleanupMPU          = api.Prefix + "cleanup-mpu"
	CleanupMPUOlderThan = api.Prefix + "cleanup-mpu-older-than"

	TriggerSync = api.Prefix + "trigger-sync"
)
