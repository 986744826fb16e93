package diff

import (
	"slices"
	"strings"
)

// Risk says what a difference in a setting endangers.
type Risk string

// The risks.
const (
	Identity     Risk = "identity"     // a node's identity, its place in the mesh, or its data
	Reachability Risk = "reachability" // whether peers and clients find the node
	Behaviour    Risk = "behaviour"
	Tuning       Risk = "tuning"
)

// Risks lists them, gravest first.
var Risks = []Risk{Identity, Reachability, Behaviour, Tuning}

// PublicAddress is the key that tends to differ from node to node.
const PublicAddress = "rpc_public_addr"

// The keys of the credentials that Garage also takes from a file or from the environment.
const (
	RPCSecret    = "rpc_secret"
	AdminToken   = "admin.admin_token"
	MetricsToken = "admin.metrics_token"
)

const (
	consulToken       = "consul_discovery.token"
	dataDir           = "data_dir"
	metadataDir       = "metadata_dir"
	snapshotsDir      = "metadata_snapshots_dir"
	replicationMode   = "replication_mode"
	replicationFactor = "replication_factor"
	consistencyMode   = "consistency_mode"
	fileSuffix        = "_file"
)

// A setting is one key of garage.toml.
type setting struct {
	key  string
	risk Risk
	kind kind
	// fallback is what Garage uses when the key is absent.
	fallback any
	// field is the path below a GarageCluster's spec from which the operator renders the key.
	field string
	// supplied marks a key that the operator renders even when field is empty.
	supplied bool
	// manual says how to carry the key over when a patch cannot.
	manual string
}

const byReference = "put the value in a Secret and name it in this field"

// settings lists a table before its keys.
var settings = []setting{
	{key: metadataDir, risk: Identity, kind: directory, manual: "the operator fixes this path, and another one means a new node identity"},
	{key: dataDir, risk: Identity, kind: disks, field: "storage.data.paths", manual: "each path needs a volume, and the list cannot change while nodes run"},
	{key: "db_engine", risk: Identity, kind: engine, fallback: "lmdb", field: "database.engine"},
	{key: replicationFactor, risk: Identity, kind: integer, field: "replication.factor", supplied: true},
	{key: consistencyMode, risk: Identity, kind: text, fallback: "consistent", field: "replication.consistencyMode"},
	{key: RPCSecret, risk: Identity, kind: credential, field: "network.rpcSecretRef", manual: "the Secret that the operator mounts must hold the legacy value"},

	{key: "rpc_bind_addr", risk: Reachability, kind: listener, field: "network.rpcBindAddress", supplied: true},
	{key: PublicAddress, risk: Reachability, kind: address, field: "network.rpcPublicAddr", supplied: true},
	{key: "rpc_public_addr_subnet", risk: Reachability, kind: subnet, field: "network.rpcPublicAddrSubnet"},
	{key: "rpc_bind_outgoing", risk: Reachability, kind: boolean, fallback: false, field: "network.rpcBindOutgoing"},
	{key: "bootstrap_peers", risk: Reachability, kind: set, fallback: []any{}, field: "network.bootstrapPeers"},
	{key: "s3_api.api_bind_addr", risk: Reachability, kind: listener, field: "s3Api.bindAddress", supplied: true},
	{key: "s3_api.s3_region", risk: Reachability, kind: text, field: "s3Api.region", supplied: true},
	{key: "s3_api.root_domain", risk: Reachability, kind: domain, field: "s3Api.rootDomain"},
	{key: "s3_web", risk: Reachability, kind: section, fallback: false, field: "webApi.enabled", supplied: true},
	{key: "s3_web.bind_addr", risk: Reachability, kind: listener, field: "webApi.bindAddress", supplied: true},
	{key: "s3_web.root_domain", risk: Reachability, kind: domain, field: "webApi.rootDomain", supplied: true},
	{key: "s3_web.add_host_to_metrics", risk: Reachability, kind: boolean, fallback: false, field: "webApi.addHostToMetrics"},
	{key: "k2v_api", risk: Reachability, kind: presence, fallback: false, field: "k2vApi"},
	{key: "k2v_api.api_bind_addr", risk: Reachability, kind: listener, field: "k2vApi.bindAddress", supplied: true},
	{key: "admin.api_bind_addr", risk: Reachability, kind: listener, field: "admin.bindAddress", supplied: true},
	{key: "admin.trace_sink", risk: Reachability, kind: endpoint, field: "admin.traceSink"},
	{key: "admin.metrics_require_token", risk: Reachability, kind: boolean, fallback: false, field: "admin.metricsRequireToken"},
	{key: "kubernetes_discovery", risk: Reachability, kind: section, fallback: false, field: "discovery.kubernetes.enabled"},
	{key: "kubernetes_discovery.namespace", risk: Reachability, kind: text, field: "discovery.kubernetes.namespace", supplied: true},
	{key: "kubernetes_discovery.service_name", risk: Reachability, kind: text, field: "discovery.kubernetes.serviceName", supplied: true},
	{key: "kubernetes_discovery.skip_crd", risk: Reachability, kind: boolean, fallback: false, field: "discovery.kubernetes.skipCRD"},
	{key: "consul_discovery", risk: Reachability, kind: section, fallback: false, field: "discovery.consul.enabled"},
	{key: "consul_discovery.api", risk: Reachability, kind: text, fallback: "catalog", field: "discovery.consul.api"},
	{key: "consul_discovery.consul_http_addr", risk: Reachability, kind: endpoint, field: "discovery.consul.httpAddr"},
	{key: "consul_discovery.service_name", risk: Reachability, kind: text, field: "discovery.consul.serviceName"},
	{key: "consul_discovery.ca_cert", risk: Reachability, kind: directory, field: "discovery.consul.caCertSecretRef", manual: byReference},
	{key: "consul_discovery.client_cert", risk: Reachability, kind: directory, field: "discovery.consul.clientCertSecretRef", manual: byReference},
	{key: "consul_discovery.client_key", risk: Reachability, kind: directory, field: "discovery.consul.clientKeySecretRef", manual: byReference},
	{key: consulToken, risk: Reachability, kind: credential, field: "discovery.consul.tokenSecretRef", manual: byReference},
	{key: "consul_discovery.tls_skip_verify", risk: Reachability, kind: boolean, fallback: false, field: "discovery.consul.tlsSkipVerify"},
	{key: "consul_discovery.tags", risk: Reachability, kind: set, fallback: []any{}, field: "discovery.consul.tags"},
	{key: "consul_discovery.meta", risk: Reachability, kind: labels, fallback: map[string]any{}, field: "discovery.consul.meta"},

	{key: AdminToken, risk: Behaviour, kind: credential, field: "admin.adminTokenSecretRef", manual: byReference},
	{key: MetricsToken, risk: Behaviour, kind: credential, field: "admin.metricsTokenSecretRef", manual: byReference},
	{key: "rpc_timeout_msec", risk: Behaviour, kind: milliseconds, fallback: int64(300000), field: "network.rpcTimeout"},
	{key: "rpc_ping_timeout_msec", risk: Behaviour, kind: milliseconds, fallback: int64(10000), field: "network.rpcPingTimeout"},
	{key: "metadata_fsync", risk: Behaviour, kind: boolean, fallback: false, field: "storage.metadataFsync"},
	{key: "data_fsync", risk: Behaviour, kind: boolean, fallback: false, field: "storage.dataFsync"},
	{key: "disable_scrub", risk: Behaviour, kind: boolean, fallback: false, field: "blocks.disableScrub"},
	{key: snapshotsDir, risk: Behaviour, kind: directory, field: "storage.metadataSnapshotsDir"},
	{key: "metadata_auto_snapshot_interval", risk: Behaviour, kind: interval, field: "storage.metadataAutoSnapshotInterval"},
	{key: "use_local_tz", risk: Behaviour, kind: boolean, fallback: false, field: "blocks.useLocalTZ"},
	{key: "allow_punycode", risk: Behaviour, kind: boolean, fallback: false, field: "security.allowPunycode"},
	{key: "allow_world_readable_secrets", risk: Behaviour, kind: boolean, fallback: false, field: "security.allowInsecureSecretPermissions"},

	{key: "block_size", risk: Tuning, kind: size, fallback: int64(1 << 20), field: "blocks.size"},
	{key: "block_ram_buffer_max", risk: Tuning, kind: size, fallback: int64(256 << 20), field: "blocks.ramBufferMax"},
	{key: "block_max_concurrent_reads", risk: Tuning, kind: integer, field: "blocks.maxConcurrentReads"},
	{key: "block_max_concurrent_writes_per_request", risk: Tuning, kind: integer, field: "blocks.maxConcurrentWritesPerRequest"},
	{key: "compression_level", risk: Tuning, kind: compression, fallback: int64(1), field: "blocks.compressionLevel"},
	{key: "lmdb_map_size", risk: Tuning, kind: mapSize, fallback: int64(0), field: "database.lmdbMapSize"},
	{key: "fjall_block_cache_size", risk: Tuning, kind: size, field: "database.fjallBlockCacheSize"},
	{key: "consul_discovery.datacenters", risk: Tuning, kind: set, fallback: []any{}, field: "discovery.consul.datacenters"},
}

func lookup(key string) (setting, bool) {
	for _, s := range settings {
		if s.key == key {
			return s, true
		}
	}
	return setting{}, false
}

// Known reports whether a comparison can name this key, or a key of this table.
func Known(name string) bool {
	return strings.HasPrefix(name, dataDir+"[") || slices.ContainsFunc(settings, func(s setting) bool { return s.key == name || s.table() == name })
}

// switchable reports whether the setting is a table whose presence turns a feature on.
func (s setting) switchable() bool { return s.kind == section || s.kind == presence }

// table returns the name of the table that holds the setting, or the setting's own at the top level.
func (s setting) table() string {
	table, _, _ := strings.Cut(s.key, ".")
	return table
}
