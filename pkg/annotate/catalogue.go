package annotate

import (
	"cmp"
	"strings"
	"sync"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// Catalogue returns every request, in the order that help and the manual list them.
// The entries are shared: do not change them.
func Catalogue() []*Request { return catalogue() }

var catalogue = sync.OnceValue(func() []*Request {
	requests := []*Request{
		{
			Key: TriggerSnapshot, Kind: api.KindCluster, Value: onlyTrue(), Operation: "Snapshot",
			Command: "snapshot", Effect: "snapshots the metadata of every node",
		},
		{
			Key: TriggerRepair, Kind: api.KindCluster, Operation: "Repair",
			Value:   oneOf("Tables", "Blocks", "Versions", "MultipartUploads", "BlockRefs", "BlockRc", "Rebalance", "Aliases"),
			Command: "repair", Effect: "starts a repair on every node",
		},
		{
			Key: ScrubCommand, Kind: api.KindCluster, Value: oneOf("start", "pause", "resume", "cancel"), Operation: "Scrub",
			Command: "scrub", Effect: "controls the scrub of every node's blocks",
		},
		{
			Key: RevertLayout, Kind: api.KindCluster, Value: onlyTrue(), Operation: "RevertLayout", Dangerous: true,
			Command: "layout revert", Effect: "discards everyone's staged layout changes",
		},
		{
			Key: RetryBlockResync, Kind: api.KindCluster, Value: Value{Syntax: "true or HASH,...", parse: parseAllOrHashes}, Operation: "RetryBlockResync",
			Command: "blocks retry", Effect: "fetches blocks in error again",
		},
		{
			Key: PurgeBlocks, Kind: api.KindCluster, Value: Value{Syntax: "HASH,...", parse: parseHashes}, Operation: "PurgeBlocks", Dangerous: true,
			Command: "blocks purge", Effect: "deletes every object that uses the blocks",
		},
		{
			Key: ConnectNodes, Kind: api.KindCluster, Value: Value{Syntax: "ID@HOST:PORT,...", parse: parsePeers},
			Command: "connect", Effect: "connects the cluster to other nodes",
		},
		{
			Key: SkipDeadNodes, Kind: api.KindCluster, Partner: AllowMissingData, Value: onlyTrue(), Dangerous: true,
			Command: "layout skip-dead-nodes", Effect: "acknowledges the layout for every node that is down",
		},
		{
			Key: AllowMissingData, Kind: api.KindCluster, Partner: SkipDeadNodes, Value: onlyTrue(), Dangerous: true,
			Command: "layout skip-dead-nodes --allow-missing-data", Effect: "lets the next skip-dead-nodes give up data",
		},
		{
			Key: RecoverStorageRollout, Kind: api.KindCluster, Value: token("NONCE"), Life: Token,
			Command: "rollout recover", Effect: "renders the workload of a stuck rollout again",
		},
		{
			Key: RetryMigration, Kind: api.KindCluster, Value: onlyTrue(),
			Command: "migrate statefulset", Effect: "retries the move from the legacy StatefulSet",
		},
		{
			Key: PurgeClusterLayout, Kind: api.KindCluster, Value: token("factor=N[,force]"), Dangerous: true,
			Command: "migrate replication-factor", Effect: "stops all storage and wipes the layout",
		},
		{
			Key: PurgeClusterLayoutAbort, Kind: api.KindCluster, Value: onlyTrue(), Dangerous: true,
			Command: "migrate replication-factor --abort", Effect: "aborts the running or the next change of factor",
		},
		{
			Key: MigrateLegacyRPCSecret, Kind: api.KindCluster, Value: onlyTrue(), Life: Work,
			Command: "migrate rpc-secret", Effect: "moves the RPC secret out of the environment",
		},
		{
			Key: AcknowledgeLegacyConfigMigration, Kind: api.KindCluster, Value: onlyTrue(), Life: Work,
			Command: "migrate config", Effect: "attests that the rendered config replaces the old one",
		},
		{
			Key: ForceLayoutApply, Kind: api.KindCluster, Value: onlyTrue(), Life: Standing,
			Effect: "lets a new gateway-only cluster apply a layout with too few nodes",
		},
		{
			Key: ForceDeleteUnrevokedOperatorTokens, Kind: api.KindCluster, Value: onlyTrue(), Life: Standing, Dangerous: true,
			Effect: "lets deletion leave the operator's admin tokens valid",
		},
		{
			Key: ConsulCredentialRotationReady, Kind: api.KindCluster, Value: token("REVISION"), Life: Token,
			Effect: "attests that Consul accepts the old and the new credentials",
		},
		{
			Key: VerifyRedundancy, Kind: api.KindCluster, Value: token("TOKEN"), Life: Token,
			Effect: "verifies that every block has all its copies",
		},
		{
			Key: NodeLocalOutOfService, Kind: api.KindCluster, Value: segments("POOL/NODE"), Life: Token, Dangerous: true,
			Effect: "declares the machine of a node-local member out of service",
		},
		{
			Key: NodeLocalReplaceIdentity, Kind: api.KindCluster, Value: segments("POOL/NODE/ID"), Life: Token, Dangerous: true,
			Effect: "gives up the identity of a node-local member",
		},
		{
			Key: Drain, Kind: api.KindCluster, Value: onlyTrue(), Life: Work, Dangerous: true,
			Command: "drain cluster", Effect: "moves all data off this site, so that it can be deleted",
		},
		{
			Key: Drain, Kind: api.KindNode, Value: onlyTrue(), Life: Work, Dangerous: true,
			Command: "drain node", Effect: "moves all data off the node and removes its role",
		},
		{
			Key: Cycle, Kind: api.KindNode, Value: onlyTrue(), Life: Work,
			Command: "cycle node", Effect: "replaces the node with a new one",
		},
		{
			Key: AcknowledgeLostSource, Kind: api.KindNode, Value: token("ID"), Life: Work, Dangerous: true,
			Command: "replace node --lost", Effect: "declares the node's disk lost for good",
		},
		{
			Key: CleanupMPU, Kind: api.KindBucket, Partner: CleanupMPUOlderThan, Value: onlyTrue(), Dangerous: true,
			Command: "bucket cleanup-uploads", Effect: "deletes the bucket's unfinished uploads",
		},
		{
			Key: CleanupMPUOlderThan, Kind: api.KindBucket, Partner: CleanupMPU, Value: Value{Syntax: "AGE", parse: parseAge},
			Command: "bucket cleanup-uploads --older-than", Effect: "sets the age from which the next cleanup deletes uploads",
		},
	}
	for _, r := range requests {
		r.Name = strings.TrimPrefix(r.Key, api.Prefix)
		r.Life = cmp.Or(r.Life, Consumed)
		r.Command = cmp.Or(r.Command, genericCommand+r.Name)
	}
	return requests
})
