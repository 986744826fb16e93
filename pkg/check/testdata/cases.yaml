# Each check's cases. "trips" edits a recording ("from", by default healthy) so that the check finds something that
# "says" this. "misses" edits that state further into a near miss, and "skips" into one that lacks the evidence.
#
# An edit is a merge patch of KIND/NAME, which is created if need be; null deletes it, and * ends a prefix.
# "apply KIND/NAME" is a manifest. Live, Blocks and Kubernetes are what those servers answer,
# LiveError is no answer, and with Server the state counts as read from one.
# $0 to $2 are the storage nodes' IDs, and @-5m is a time counted from the recording's.

# Versions
- id: garage-unsupported
  trips: {GarageNode/garage-storage-1: {status: {version: v1.3.0}}}
  says: Garage v1.3.0 is not supported
  misses: {GarageNode/garage-storage-1: {status: {version: v2.0.0}}}
  skips:
    GarageNode/garage-storage-1: {status: {version: "git:1f2e3d"}}
    Pod/garage-storage-1-0: {spec: {containers: [{name: garage, image: "garage@sha256:0123"}]}}
- id: discovery-crash
  trips: {GarageCluster/garage: {spec: {image: "garage:v2.4.0", discovery: {kubernetes: {enabled: true}}}}}
  says: v2.4.0 crashes at start with spec.discovery.kubernetes.enabled
  misses: {GarageCluster/garage: {spec: {image: "garage:v2.4.1"}}}
- id: discovery-crash
  from: nothing
  trips: {apply GarageCluster/garage: {spec: {image: "garage:v2.3.0@sha256:0123", storage: {}, discovery: {consul: {enabled: true}}}}}
  says: v2.3.0 crashes
  misses: {apply GarageCluster/garage: {spec: {discovery: {consul: {enabled: false}}}}}
  skips: {apply GarageCluster/garage: {spec: {image: null}}}
- id: setting-ignored
  trips: {GarageBucket/photos: {spec: {lifecycle: {rules: [{id: old}]}}}}
  says: v2.2.0 silently ignores the lifecycle rules of photos
  misses: {GarageCluster/garage: {spec: {image: "garage:v2.3.0"}}, GarageNode/*: {status: {version: v2.3.0}}}
- id: setting-ignored
  trips: {GarageCluster/garage: {spec: {database: {engine: fjall}}}, GarageNode/garage-storage-0: {status: {version: v2.0.0}}}
  says: v2.0.0 silently ignores spec.database.engine=fjall
  misses: {GarageCluster/garage: {spec: {database: {engine: lmdb}}}}
- id: setting-ignored
  trips: {GarageCluster/garage: {spec: {image: "garage:v2.0.0", database: {fjallBlockCacheSize: 1Gi}, blocks: {maxConcurrentReads: 8}}}}
  says: fjallBlockCacheSize
  misses: {GarageCluster/garage: {spec: {image: "garage:v2.1.0"}}}
- id: setting-ignored
  trips: {GarageCluster/garage: {spec: {image: "garage:v2.1.0", blocks: {maxConcurrentWritesPerRequest: 8}}}}
  says: maxConcurrentWritesPerRequest → set spec.image to Garage v2.2.0
  misses: {GarageCluster/garage: {spec: {image: "garage:v2.10.0"}}}
- id: setting-ignored
  trips: {GarageCluster/garage: {spec: {discovery: {consul: {enabled: true, tokenSecretRef: {name: consul}}}}}}
  says: the Consul token
  misses: {GarageCluster/garage: {spec: {discovery: {consul: {api: agent}}}}}
- id: garage-mixed
  trips: {GarageNode/garage-storage-2: {status: {version: v2.3.0}}}
  says: v2.3.0 on garage-storage-2
  misses: {GarageCluster/garage: {status: {storageRollout: {garageNodeName: garage-storage-1}}}}
- id: garage-mixed
  trips: {Pod/garage-storage-2-0: {spec: {containers: [{name: garage, image: "garage:v2.3.0"}]}}}
  says: v2.3.0 on garage-storage-2
  misses: {Pod/garage-storage-2-0: null}
- id: kubernetes-too-old
  trips: {Kubernetes: {version: v1.24.17-eks-1}}
  says: the operator needs Kubernetes 1.25
  misses: {Kubernetes: {version: v1.25.0}}
  skips: {Kubernetes: null}
- id: kubernetes-too-old
  trips: {Kubernetes: {version: v1.26.9}, GarageCluster/garage: &pool {spec: {storage: {nodeLocalPools: [{name: fast}]}}}}
  says: a node-local pool in garage needs Kubernetes 1.27
  misses: {Kubernetes: {version: v1.27.0}}
- id: kubernetes-too-old
  trips: {Kubernetes: {version: v1.28.0}, GarageCluster/garage: {spec: {storage: {initContainers: [{name: proxy, restartPolicy: Always}]}}}}
  says: a native sidecar
  misses: {GarageCluster/garage: {spec: {storage: {initContainers: [{name: prepare}]}}}}
- id: kubernetes-too-old
  trips: {Kubernetes: {version: v1.33.1}, GarageCluster/garage: {spec: {storage: {data: {volumeAttributesClassName: gold}}}}}
  says: volumeAttributesClassName in garage needs Kubernetes 1.34
  misses: {Kubernetes: {apis: [storage.k8s.io/v1beta1]}}
- id: field-unsupported
  trips: {GarageCluster/garage: {spec: {security: {tls: {enabled: true}}}}}
  says: spec.security.tls
  severity: warning
  misses: {GarageCluster/garage: {spec: {security: {tls: {enabled: false}}}}}
- id: field-unsupported
  from: nothing
  trips: {apply GarageCluster/garage: {spec: {storage: {}, remoteClusters: [{name: a}, {name: b, defaultCapacity: 1Ti}]}}}
  says: remoteClusters.defaultCapacity
  misses: {apply GarageCluster/garage: {spec: {remoteClusters: [{name: a}]}}}
- id: field-unsupported
  from: nothing
  trips: {apply GarageCluster/garage: {spec: {storage: {}, publicEndpoint: {externalIP: {addressTemplate: x}}}}}
  says: publicEndpoint.externalIP
  misses: {apply GarageCluster/garage: {spec: {publicEndpoint: {externalIP: null}}}}
- id: field-unsupported
  from: nothing
  trips: {apply GarageCluster/garage: {spec: {storage: {data: {volumeClaimTemplateSpec: {volumeName: v}}}}}}
  says: volumeClaimTemplateSpec
  misses: {apply GarageCluster/garage: {spec: {storage: {data: {volumeClaimTemplateSpec: null}}}}}
- id: field-unsupported
  from: nothing
  trips: {apply GarageBucket/b: {spec: {clusterRef: {name: far, kubeConfigSecretRef: {name: k}}}}}
  says: b sets kubeConfigSecretRef
  misses: {apply GarageBucket/b: {spec: {clusterRef: {kubeConfigSecretRef: null}}}}
- id: cosi-service-account
  trips: {BucketAccessClass/iam: {spec: {driverName: garage.rajsingh.info, authenticationType: ServiceAccount}}}
  says: the COSI class iam
  misses: {BucketAccessClass/iam: {spec: {driverName: other.example.com}}}
  skips: {BucketAccessClass/iam: null}

# Installation
- id: namespace-unwatched
  trips: {Pod/operator: {spec: {containers: [{name: manager, args: [--watch-namespaces, "a,b"]}]}}}
  says: watches only a, b, so it ignores the objects in storage
  misses: {Pod/operator: {spec: {containers: [{name: manager, env: [{name: WATCH_NAMESPACE, value: "a, storage"}]}]}}}
  skips: {Pod/operator: null}
- id: webhooks-off
  trips: {Pod/operator: {spec: {containers: [{name: manager, args: [--webhook-cert-path=]}]}}}
  says: webhooks are off
  misses: {Pod/operator: {spec: {containers: [{name: manager, args: [--webhook-cert-path=/certs]}]}}}
- id: cert-manager-missing
  trips: {Kubernetes: {version: v1.34.0, apis: [v1]}}
  says: cert-manager is not installed
  misses: {Kubernetes: {apis: [cert-manager.io/v1]}}
  skips: {Kubernetes: null}
- id: operator-unfit
  trips:
    GarageCluster/garage: *pool
    Pod/operator: {spec: {containers: [{name: manager, args: [--leader-elect=false, --watch-namespaces=storage]}]}}
  says: without cluster scope and leader election and webhooks
  misses: {Pod/operator: {spec: {containers: [{name: manager, args: [--leader-elect, --webhook-cert-path=/certs]}]}}}
- id: operator-unfit
  trips:
    GarageCluster/garage: {spec: {zoneFrom: {nodeLabel: rack}}}
    Pod/operator: {spec: {containers: [{name: manager, args: [--watch-namespaces=storage]}]}}
  says: zoneFrom in garage
  misses: {GarageCluster/garage: {spec: {zoneFrom: null}}}
- id: hostpath-forbidden
  trips: {GarageCluster/garage: *pool, Namespace/storage: {metadata: {labels: {pod-security.kubernetes.io/enforce: baseline}}}}
  says: level baseline
  misses: {Namespace/storage: {metadata: {labels: {pod-security.kubernetes.io/enforce: privileged}}}}
  skips: {Namespace/*: null}

# How things are now
- id: factor-dropped
  trips: {GarageCluster/garage: {status: {factorMigration: {phase: Completed, toFactor: 2}}}}
  says: ended at factor 2
  misses: {GarageCluster/garage: {status: {factorMigration: {toFactor: 3}}}}
- id: factor-dropped
  trips: {GarageCluster/garage: {status: {factorMigration: {phase: Failed, toFactor: 3, message: aborted}}}}
  says: failed (aborted)
  misses: {Live: {}}
- id: sts-failed
  trips:
    GarageCluster/garage: {status: {conditions: [
      {type: Ready, status: "False", reason: ReconcileFailed, observedGeneration: 1, message: "legacy STS migration: replicas=0 but legacy PVCs still exist"}]}}
  says: do not delete the claims
  misses: {GarageCluster/garage: {metadata: {generation: 2}}}
- id: sts-blocked
  trips:
    GarageCluster/garage: {status: {conditions: [{type: Ready, status: "False", reason: ReconcileFailed, observedGeneration: 1, message: refusing first static credential snapshot}]}}
    Pod/garage-0: &legacy {metadata: {labels: {app.kubernetes.io/name: garage, app.kubernetes.io/instance: garage}, ownerReferences: [{kind: StatefulSet, name: garage, controller: true}]}, spec: {containers: [{name: garage}]}}
  says: (garage-0) lack the label
  misses: {Pod/garage-0: {metadata: {labels: {garage.rajsingh.info/cluster: garage}}}}
- {id: legacy-statefulset, trips: {Pod/garage-0: *legacy}, says: one StatefulSet, misses: {Pod/garage-0: {metadata: {labels: {garage.rajsingh.info/tier: gateway}}}}}
- id: envfrom-blocked
  from: envfrom-blocked
  says: envFrom source
  misses: &ungated {GarageCluster/garage: {status: {conditions: []}}, GarageNode/*: {status: {conditions: []}}}
- id: credential-blocked
  from: rpc-blocked
  trips: {GarageCluster/garage: {spec: {storage: {env: [{name: GARAGE_ADMIN_TOKEN, value: x}]}}}}
  says: overrides a Garage credential
  misses: {GarageCluster/garage: {spec: {storage: {env: [{name: GARAGE_ADMIN_TOKENS, value: x}]}}}}
- {id: config-blocked, from: config-blocked, says: GARAGE_CONFIG_FILE, misses: *ungated}
- {id: rpc-mismatch, from: rpc-mismatch, says: holds another value, misses: {GarageCluster/garage: {metadata: {generation: 99}}}}
- {id: rpc-proof-ready, from: rpc-proof, says: is that proof, misses: {GarageCluster/garage: {metadata: {annotations: {garage.rajsingh.info/migrate-legacy-rpc-secret: null}}}}}
- {id: rpc-blocked, from: rpc-blocked, says: GARAGE_RPC_SECRET, misses: *ungated}
- id: reserved-env
  from: nothing
  trips: {apply GarageCluster/garage: {spec: {storage: {envFrom: [{secretRef: {name: extra}}]}}}}
  says: no safe prefix
  misses: {apply GarageCluster/garage: {spec: {storage: {envFrom: [{prefix: APP_, secretRef: {name: extra}}]}}}}
- id: pvc-pending
  from: pvc-pending
  says: bulk-hhd
  misses: {PersistentVolumeClaim/*: {status: {phase: Bound}}}
  skips: {PersistentVolumeClaim/*: null}
- id: claim-refused
  trips: {GarageNode/garage-storage-0: {status: {conditions: [{type: Ready, status: "False", message: refusing to adopt or mutate convention-named PVC}]}}}
  says: left from an earlier node
  misses: &otherMessage {GarageNode/garage-storage-0: {status: {conditions: [{type: Ready, status: "False", message: waiting for its PVC and its identity}]}}}
- id: identity-changed
  trips: {GarageNode/garage-storage-0: {status: {conditions: [{type: Ready, status: "False", message: discovered replacement storage identity}]}}}
  says: new Garage identity
  misses: *otherMessage
- id: pod-down
  from: pod-down
  says: garage-storage-2 is down
  misses: {Pod/garage-storage-2-0: &ready {status: {conditions: [{type: Ready, status: "True", lastTransitionTime: "@-1h"}]}}}
  skips: {Pod/*: null}
- id: node-disconnected
  trips: {Pod/garage*: *ready, Live: {nodes: [{id: $0, isUp: true}, {id: $1, isUp: true}, {id: $2, isUp: false}]}}
  says: garage-storage-2 is disconnected
  misses: {Pod/garage-storage-2-0: &justReady {status: {conditions: [{type: Ready, status: "True", lastTransitionTime: "@-10s"}]}}}
- {id: store-missing, from: edge, trips: {Server: {}, GarageCluster/garage: null}, says: which does not exist, misses: {Server: null}}
- id: store-degraded
  from: edge
  trips: {Pod/garage-storage-0-0: {status: {conditions: [{type: Ready, status: "False", lastTransitionTime: "@-1m"}]}}}
  says: its store garage is in trouble
  misses: {GarageCluster/garage: {status: {storageRollout: {garageNodeName: garage-storage-0}}}}
- id: storage-unreachable
  trips: {Pod/garage*: *ready, GarageCluster/garage: {status: {health: {storageNodes: 4}}}}
  says: 3 of 4
  misses: {Pod/garage-storage-2-0: *justReady}
  skips: {GarageCluster/garage: {spec: {maintenance: {suspended: true}}}}
- {id: quorum-lost, from: quorum-lost, says: 1 of 3, misses: {GarageCluster/garage: {spec: {replication: {consistencyMode: dangerous}}}}}
- id: node-missing
  trips: {Pod/garage*: *ready, GarageNode/garage-storage-2: null, Pod/garage-storage-2-0: null}
  says: 1 node more
  misses: {GarageCluster/garage: {spec: {storage: {replicas: 2}}}}
- id: nothing-running
  trips: {GarageNode/*: null, Pod/garage*: null}
  says: no Garage Pod exists
  misses: {GarageCluster/garage: {metadata: {creationTimestamp: "@-1m"}, status: {health: null}}}
- id: operator-down
  trips: {Pod/operator: null}
  says: it has no Pod
  misses:
    Pod/operator: {metadata: {labels: {control-plane: controller-manager}}, spec: {containers: [{name: manager, image: garage-operator}]}, status: {conditions: [{type: Ready, status: "True"}]}}
  skips: {Lease/*: null}
- id: status-stale
  trips: {Pod/garage*: *ready, GarageCluster/garage: {metadata: {generation: 2, managedFields: null, creationTimestamp: "@-11m"}}}
  says: generation 2
  misses: {GarageCluster/garage: {metadata: {creationTimestamp: "@-9m"}}}
- id: cycle-stuck
  from: cycle-draining
  trips: {GarageNode/garage-storage-a: {status: {conditions: [{type: Cycling, status: "False", reason: CycleBlocked, message: missing sibling}]}}}
  says: missing sibling
  misses: {GarageNode/garage-storage-a: {status: {conditions: [{type: Cycling, status: "False", reason: CycleBlocked, message: wait for StorageRolloutReady}]}}}
- id: drain-stuck
  from: manual
  trips:
    GarageNode/garage-storage-a: {metadata: {annotations: {garage.rajsingh.info/drain: "true"}},
      status: {conditions: [{type: DrainPrepared, status: "False", message: Garage rejected removal}]}}
  says: Garage refuses a layout without garage-storage-a
  misses: {GarageNode/garage-storage-a: {status: {conditions: [{type: DrainPrepared, status: "False", message: still draining}]}}}
- id: rollout-stuck
  trips: {GarageCluster/garage: {status: {storageRollout: {garageNodeName: garage-storage-0}}}, Pod/garage-storage-0-0: {metadata: {creationTimestamp: "@-16m"}}}
  says: has waited 16m
  misses: {Pod/garage-storage-0-0: {metadata: {creationTimestamp: "@-14m"}}}
- id: work-stalled
  trips: {GarageNode/garage-gateway-0: {metadata: {deletionTimestamp: "@-16m"}}}
  says: has been deleting for 16m
  misses: {GarageNode/garage-gateway-0: {metadata: {deletionTimestamp: "@-14m"}}}
- {id: drain-prepared, from: drain-prepared, says: safe to delete, misses: {GarageNode/garage-storage-d: {status: {parentDeletionRequestGeneration: 2}}}}
- id: source-lost
  trips: {GarageNode/garage-storage-0: {metadata: {annotations: {garage.rajsingh.info/acknowledge-lost-source: $0}}}}
  says: declared lost
  misses: {GarageNode/garage-storage-0: {metadata: {annotations: {garage.rajsingh.info/acknowledge-lost-source: null, garage.rajsingh.info/drain: "true"}}}}
- id: recovery-unfinished
  trips: {GarageCluster/garage: {metadata: {annotations: {kubectl-garage/lost: '{"old":{"name":"garage-storage-1"}}'}}}}
  says: garage-storage-1 is not fully replaced
  misses: {GarageCluster/garage: {metadata: {annotations: {kubectl-garage/lost: null}}}}
- {id: cluster-suspended, trips: {GarageCluster/garage: &suspended {spec: {maintenance: {suspended: true}}}}, says: is suspended, misses: {GarageCluster/garage: &resumed {spec: {maintenance: {suspended: false}}}}}
- {id: node-suspended, trips: {GarageNode/garage-storage-1: *suspended}, says: garage-storage-1 is suspended, misses: {GarageNode/garage-storage-1: *resumed}}
- id: request-armed
  trips: {GarageCluster/garage: {metadata: {annotations: {garage.rajsingh.info/allow-missing-data: "true"}}}}
  says: allow-missing-data is armed
  misses: {GarageCluster/garage: {metadata: {annotations: {garage.rajsingh.info/allow-missing-data: null, garage.rajsingh.info/verify-redundancy: "1"}}}}
- id: factor-record-left
  trips: {GarageCluster/garage: {status: {factorMigration: {phase: Completed, toFactor: 3}}}}
  says: --clear
  misses: {GarageCluster/garage: {status: {factorMigration: {phase: Converging}}}}
- {id: cluster-deleting, trips: {GarageCluster/garage: {metadata: {deletionTimestamp: "@-3m"}}}, says: deleting for 3m, misses: {GarageCluster/garage: {metadata: {deletionTimestamp: null}}}}
- {id: work-in-progress, from: cycle-draining, says: a cycle is under way, misses: {Pod/garage-storage-b-0: null}}
- id: scale-down-blocked
  trips: {GarageCluster/garage: {spec: {storage: {replicas: 2}}, status: {conditions: [{type: StorageScaleDownBlocked, status: "True", observedGeneration: 1}]}}}
  says: storage.replicas is 2
  misses: {GarageCluster/garage: {metadata: {generation: 2}, spec: {storage: {replicas: 3}}}}
- id: pool-blocked
  trips: {GarageCluster/garage: {status: {conditions: [{type: NodeLocalPoolsReady, status: "False", reason: HostPathConflict, observedGeneration: 1}]}}}
  says: HostPathConflict
  misses: {GarageCluster/garage: {status: {conditions: [{type: NodeLocalPoolsReady, status: "False", reason: WaitingForMembers, observedGeneration: 1}]}}}
- id: reconcile-failed
  trips: {GarageCluster/garage: &failed {status: {phase: Failed, conditions: [
    {type: Ready, status: "False", reason: ReconcileFailed, observedGeneration: 1, lastTransitionTime: "@-6m", message: no luck}]}}}
  says: no luck
  misses: {GarageCluster/garage: &passing {status: {conditions: [
    {type: Ready, status: "False", reason: ReconcileFailed, observedGeneration: 1, lastTransitionTime: "@-6m", message: the object has been modified}]}}}
- {id: node-failed, trips: {GarageNode/garage-storage-0: *failed}, says: no luck, misses: {GarageNode/garage-storage-0: *passing}}
- {id: bucket-failed, trips: {GarageBucket/photos: *failed}, says: no luck, misses: {GarageBucket/photos: *passing}, skips: {GarageBucket/*: null}}
- {id: key-failed, trips: {GarageKey/photos-app: *failed}, says: no luck, misses: {GarageKey/photos-app: *passing}}
- id: connection-failed
  from: edge
  trips: {Pod/garage*: *ready, GarageCluster/handle: {status: {conditions: [{type: ManagementHandleReady, status: "False", reason: AdminUnreachable}]}}}
  says: AdminUnreachable
  misses: {GarageCluster/handle: {status: {conditions: [{type: ManagementHandleReady, status: "True"}, {type: Ready, status: "False"}]}}}
- id: node-no-role
  trips: {Pod/garage*: *ready, GarageNode/garage-gateway-0: {status: {inLayout: false}}}
  says: garage-gateway-0 runs but holds no role
  misses: {Pod/garage-gateway-0-0: *justReady}
- id: condition-bad
  trips: {Pod/garage*: *ready, GarageCluster/garage: {status: {conditions: [{type: GatewayTombstones, status: "True"}]}}}
  says: GatewayTombstones is True
  misses: {GarageCluster/garage: {status: {conditions: [{type: SomethingNew, status: "True"}]}}}
- {id: object-unreadable, trips: {GarageCluster/garage: {spec: {zone: [a]}}}, says: does not know, misses: {GarageCluster/garage: {spec: {zone: a, zones: [a]}}}}
- {id: live-unavailable, trips: {LiveError: {}}, says: could not be asked, misses: {LiveError: null}}
- {id: drain-needs-assertion, from: edge, says: the edge gateway, misses: {GarageCluster/garage: {spec: {layoutManagement: {drain: {unverifiedPeersPolicy: AssumeConsistent}}}}}}
- id: claims-unused
  trips: {PersistentVolumeClaim/data-old-0: {metadata: {labels: {garage.rajsingh.info/cluster: deleted}}}}
  says: no node uses data-old-0
  misses: {PersistentVolumeClaim/data-old-0: {metadata: {labels: null}}}
- {id: partial-view, trips: {PersistentVolumeClaim/*: null}, says: no persistentvolumeclaims, misses: {PersistentVolumeClaim/any: {}}}

# Durability
- id: layout-impossible
  from: nothing
  trips: {apply GarageCluster/garage: {spec: {storage: {replicas: 2}}}}
  says: needs 3 storage nodes
  misses: {apply GarageCluster/garage: {spec: {storage: {replicas: null}}}}
  skips: {apply GarageCluster/garage: {spec: {remoteClusters: [{name: other}]}}}
- id: layout-impossible
  from: nothing
  trips:
    apply GarageCluster/garage: {spec: {storage: {layoutPolicy: Manual}, gateway: {}}}
    apply GarageNode/a: &inRackA {spec: {clusterRef: {name: garage}, zone: rack-a, capacity: 10Gi, storage: {data: {size: 10Gi}}}}
    apply GarageNode/b: *inRackA
    apply GarageNode/c: *inRackA
  says: only gateways
  misses: {apply GarageCluster/garage: {spec: {zone: rack-a}}}
- {id: factor-low, trips: {GarageCluster/garage: {spec: {replication: {factor: 1}}}}, says: one copy, misses: {GarageCluster/garage: {spec: {replication: {factor: 3}}}}}
- id: factor-low
  trips: {GarageCluster/garage: {spec: {replication: {factor: 2}}}}
  says: any node down stops writes
  misses: {GarageCluster/garage: {spec: {replication: {consistencyMode: dangerous}}}}
- id: consistency-relaxed
  trips: {GarageCluster/garage: {spec: {replication: {consistencyMode: degraded}}}}
  says: miss the latest write
  misses: {GarageCluster/garage: {spec: {replication: {consistencyMode: null}}}}
- id: host-loss
  says: the host worker-a has 2 of the 3 storage nodes, so its loss stops writes
  misses: {Pod/garage-storage-2-0: {spec: {nodeName: worker-b}}}
  skips: {GarageCluster/garage: {spec: {remoteClusters: [{name: other}]}}}
- id: zone-loss
  from: manual
  trips: {GarageNode/garage-storage-b: {status: {zone: rack-a}}}
  says: the zone rack-a has 2 of the 3
  misses: {GarageNode/garage-storage-b: {status: {zone: rack-d}}}
- id: zone-loss
  trips:
    Pod/garage-storage-2-0: {spec: {nodeName: worker-b}}
    Node/worker-a: {metadata: {labels: {topology.kubernetes.io/zone: east}}}
    Node/worker-b: {metadata: {labels: {topology.kubernetes.io/zone: east}}}
    Node/worker-c: {metadata: {labels: {topology.kubernetes.io/zone: west}}}
  says: the Kubernetes zone east
  misses: {Node/worker-b: {metadata: {labels: {topology.kubernetes.io/zone: north}}}}
  skips: {Node/*: null}
- {id: single-zone, says: in the zone lab, misses: {GarageNode/garage-storage-0: {status: {zone: other}}}}
- id: capacity-unusable
  from: manual
  trips: {GarageNode/garage-storage-a: {spec: {capacity: 25Gi}}}
  says: holds 10 GiB, where evenly spread nodes of the same total would hold 15 GiB
  misses: {GarageNode/garage-storage-a: {spec: {capacity: 19Gi}}}
- id: volume-ephemeral
  from: manual
  trips: {GarageNode/garage-storage-a: {spec: {storage: {metadata: {type: EmptyDir}}}}}
  says: "spec.storage.metadata of garage-storage-a is an EmptyDir: a Pod that is replaced loses its identity"
  misses: {GarageNode/garage-storage-a: {spec: {storage: {metadata: {type: PersistentVolumeClaim}}}}}
- id: claims-not-retained
  trips: {GarageCluster/garage: {spec: {storage: {pvcRetentionPolicy: {whenDeleted: Delete}}}}}
  says: erases its disks
  misses: {GarageCluster/garage: {spec: {storage: {pvcRetentionPolicy: {whenDeleted: Retain}}, gateway: {pvcRetentionPolicy: {whenDeleted: Delete}}}}}
- id: rpc-address-shared
  trips: {GarageCluster/garage: {spec: {network: {rpcPublicAddr: "s3.example.com:3901"}}}}
  says: garage-storage-0, garage-storage-1, garage-storage-2 all advertise the RPC address s3.example.com:3901
  misses: {GarageCluster/garage: {spec: {storage: {rpcPublicAddr: "s3-{ordinal}.example.com:3901"}}}}
- id: rpc-address-shared
  from: manual
  trips: {GarageNode/garage-storage-a: &address {spec: {network: {rpcPublicAddr: "a.example.com:3901"}}}, GarageNode/garage-storage-c: *address}
  says: garage-storage-a, garage-storage-c all
  misses: {GarageNode/garage-storage-c: {spec: {network: {rpcPublicAddr: "a.example.com:3902"}}}}
- id: node-id-shared
  from: manual
  trips: {apply GarageNode/copy: {spec: {clusterRef: {name: garage}, nodeId: $1}}}
  says: copy, garage-storage-b have the same Garage identity
  misses: {apply GarageNode/copy: {spec: {nodeId: null}}}
- {id: factor-mismatch, from: edge, trips: {GarageCluster/edge: {spec: {replication: {factor: 2}}}}, says: factor 2 and its store garage has 3, misses: {GarageCluster/edge: {spec: {replication: null}}}}
- id: disk-full
  trips: {GarageNode/garage-storage-1: {status: {metadataPartition: {available: "5", total: "100"}}}}
  says: the metadata disk of garage-storage-1 is 95% full
  misses: {GarageNode/garage-storage-1: {status: {metadataPartition: {available: "6"}}}}
  skips: {GarageNode/garage-storage-1: {status: {metadataPartition: null, dataPartition: null}}}
- id: disk-filling
  trips: {GarageNode/garage-storage-1: {status: {dataPartition: {available: 15Gi, total: 100Gi}}}}
  says: the data disk of garage-storage-1 is 85% full, with 15 GiB left
  misses: {GarageNode/garage-storage-1: {status: {dataPartition: {available: 16Gi}}}}
- id: capacity-above-disk
  trips: {GarageNode/garage-storage-1: {status: {dataPartition: {available: 8Gi, total: 8Gi}}}}
  says: declares 10 GiB but its disk has 8.0 GiB
  misses: {GarageNode/garage-storage-1: {status: {dataPartition: {total: 9Gi}}}}
- id: block-errors
  trips: {Live: {}, Blocks: {a: [{blockHash: "1", refcount: 1}], b: [{blockHash: "1", refcount: 1}]}}
  says: 1 block cannot
  misses: {Blocks: {a: [{blockHash: "1", refcount: 0}], b: []}}
  skips: {Live: null}
- {id: block-errors, from: pod-down, trips: {GarageCluster/garage: {status: {blockErrors: 4}}}, says: 4 blocks, severity: warning, misses: {GarageCluster/garage: {status: {blockErrors: 0}}}}
- id: layout-unsettled
  trips: {Live: {history: {versions: [{status: Draining}], updateTrackers: {deadbeef00: {sync: 1}}}}}
  says: it waits for deadbeef, down and with no object here
  severity: error
  misses: {Live: {history: {updateTrackers: {deadbeef00: {sync: 2}}}}}
- id: layout-unsettled
  trips: {Pod/garage*: *ready, GarageCluster/garage: {status: {layoutHistory: {versions: [{status: Draining}]}}}}
  says: has not settled
  misses: {Pod/garage-storage-2-0: *justReady}
  skips: {GarageCluster/garage: *suspended}
- id: layout-staged
  trips: {Live: {layout: {stagedRoleChanges: [{id: $0, remove: true}]}}}
  says: layout revert
  misses: {GarageNode/garage-storage-0: {metadata: {annotations: {garage.rajsingh.info/drain: "true"}}}}
  skips: {Live: null}
- id: role-orphaned
  trips: {Live: {layout: {roles: [{id: deadbeef00, zone: lab}]}}}
  says: deadbeef as a gateway in zone lab
  misses: {Live: {nodes: [{id: deadbeef00, isUp: true}]}}
- id: zone-redundancy-ignored
  trips: {Live: {}, GarageCluster/garage: {spec: {replication: {zoneRedundancyMinZones: 1}}}}
  says: cli garage -n storage -- layout config -r 1
  misses: {Live: {layout: {parameters: {zoneRedundancy: {atLeast: 1}}}}}

# Buckets and keys
- id: cluster-missing
  trips: {GarageBucket/photos: {spec: {clusterRef: {name: garag}}}}
  says: garagebucket/photos refers to the GarageCluster storage/garag, which does not exist
  misses: {GarageBucket/photos: {spec: {clusterRef: {name: garage, namespace: storage}}}}
  skips: {GarageBucket/photos: {spec: {clusterRef: {namespace: unsaved}}}}
- id: cluster-missing
  from: nothing
  trips: {apply GarageCluster/garage: {spec: {storage: {}}}, apply GarageCluster/edge: {spec: {gateway: {}, connectTo: {clusterRef: {name: garag}}}}}
  says: is not in the files
  severity: warning
  misses: {apply GarageCluster/edge: {spec: {connectTo: {clusterRef: {name: garage}}}}}
- id: reference-missing
  trips: {GarageBucket/photos: null}
  says: the key storage/photos-app refers to the GarageBucket storage/photos, which does not exist
  misses: {GarageKey/photos-app: {spec: {bucketPermissions: [{globalAlias: photos, read: true}]}}}
  skips: {GarageBucket/*: null}
- id: reference-missing
  from: manual
  trips: {apply GarageNode/d: {spec: {clusterRef: {name: garage}, storage: {data: {existingClaim: disk}}}}}
  says: the claim disk
  misses: {apply PersistentVolumeClaim/disk: {}}
- id: secret-missing
  trips: {Secret/garage-admin-token: null}
  says: the Secret garage-admin-token, which does not exist
  misses: {GarageAdminToken/garage-admin-token: {spec: {clusterRef: {name: garage}}}}
  skips: {Secret/*: null}
- id: secret-missing
  trips: {GarageCluster/garage: {spec: {admin: {adminTokenSecretRef: {key: token}}}}}
  says: the key "token"
  misses: {Secret/garage-admin-token: {data: {token: eA==}}}
- id: storage-class-missing
  from: manual
  trips: {StorageClass/cold: {}, apply GarageNode/d: {spec: {clusterRef: {name: garage}, storage: {dataPaths: [{storageClassName: colt}]}}}}
  says: spec.storage.dataPaths[0].storageClassName of d refers to the storage class colt
  misses: {StorageClass/colt: {}}
  skips: {StorageClass/*: null}
- id: grant-missing
  trips:
    GarageKey/photos-app: &elsewhere {metadata: {namespace: apps}, spec: {clusterRef: {namespace: storage}, bucketPermissions: [{globalAlias: photos, read: true}]}}
    GarageReferenceGrant/apps: {spec: {from: [{kind: GarageKey, namespace: apps}], to: [{kind: GarageCluster}, {kind: GarageBucket, name: backups}]}}
  says: '"spec":{"from":[{"kind":"GarageKey","namespace":"apps"}],"to":[{"kind":"GarageBucket","name":"photos"}]}}'' | kubectl create -f - -n storage'
  misses: {GarageReferenceGrant/apps: {spec: {to: null}}}
- id: grant-missing
  trips:
    GarageKey/photos-app: *elsewhere
    GarageReferenceGrant/apps: {spec: {from: [{kind: GarageKey, namespaceSelector: {matchLabels: {team: apps}}}]}}
    Namespace/apps: {metadata: {labels: {team: web}}}
  says: garagebucket/photos, garagecluster/garage in namespace storage
  misses: {Namespace/apps: {metadata: {labels: {team: apps}}}}
  skips: {Namespace/*: null}
- id: grant-missing
  trips:
    GarageKey/photos-app: {metadata: {namespace: apps}, spec: {clusterRef: {namespace: storage}, bucketPermissions: null}}
    GarageBucket/photos: {spec: {keyPermissions: [{keyRef: {name: photos-app, namespace: apps}, read: true}]}}
    GarageReferenceGrant/apps: {spec: {from: [{kind: GarageKey, namespace: apps}]}}
    GarageReferenceGrant/back: {metadata: {namespace: apps}, spec: {from: [{kind: GarageBucket, namespace: storage}]}}
  says: refer to garagekey/photos-app in namespace apps
  misses: {GarageReferenceGrant/back: {spec: {to: [{kind: GarageKey}]}}}
- id: grant-missing
  trips:
    GarageKey/all: &allBuckets {metadata: {namespace: apps}, spec: {clusterRef: {name: garage, namespace: storage}, allBuckets: {read: true}}}
    GarageReferenceGrant/apps: {spec: {from: [{kind: GarageKey, namespace: apps}], to: [{kind: GarageCluster}]}}
  says: garagebucket/backups, garagebucket/photos
  misses: {GarageKey/all: {spec: {allBuckets: null}}}
- {id: key-all-buckets, trips: {GarageKey/all: *allBuckets}, says: the key apps/all has allBuckets, misses: {GarageKey/all: {metadata: {namespace: storage}}}}
- {id: alias-shared, trips: {GarageBucket/copy: {spec: {clusterRef: {name: garage}, globalAlias: photos}}}, says: the alias photos, misses: {GarageBucket/copy: {spec: {globalAlias: null}}}}
- id: dns-domain-wrong
  trips:
    GarageBucket/photos: {status: {conditions: [{type: Ready, status: "False", message: "dial tcp: lookup garage.storage.svc.cluster.local on 10.96.0.10:53: no such host"}]}}
  says: under the DNS domain cluster.local,
  misses: {GarageBucket/photos: {status: {conditions: [{type: Ready, status: "False", message: "dial tcp: lookup s3.example.com: no such host"}]}}}
- id: dns-domain-wrong
  from: manual
  trips: {ConfigMap/coredns: {metadata: {namespace: kube-system}, data: {Corefile: ".:53 {\n  kubernetes eu.local in-addr.arpa {\n  }\n}\n"}}}
  says: under cluster.local, but CoreDNS serves eu.local
  misses: {Pod/operator: {spec: {containers: [{name: manager, args: [--cluster-domain=eu.local]}]}}}
  skips: {ConfigMap/coredns: null}
- id: quota-nearly-full
  trips: {GarageBucket/photos: {status: {quotaUsage: {sizeBytes: 900, sizeLimit: 1000}}}}
  says: holds 900 B of the 1000 B
  misses: {GarageBucket/photos: {status: {quotaUsage: {sizeBytes: 899}}}}
- id: quota-nearly-full
  trips: {GarageBucket/backups: {status: {quotaUsage: {objectCount: 10, objectLimit: 10}}}}
  says: uploads are being refused
  misses: {GarageBucket/backups: {status: {quotaUsage: {objectLimit: null}}}}
- id: key-expired
  trips: {GarageKey/photos-app: {status: {expiresAt: "@-1m"}}}
  says: expired 60s ago
  misses: {GarageKey/photos-app: {status: {expiresAt: "@+1m"}}}
  skips: {GarageKey/photos-app: {status: {expiresAt: soon}}}
- {id: key-expiring, trips: {GarageKey/photos-app: {spec: {expiresAt: "@+335h"}}}, says: expires in 13d, misses: {GarageKey/photos-app: {spec: {expiresAt: "@+337h"}}}}
- {id: bucket-stuck-deleting, trips: {GarageBucket/photos: {metadata: {deletionTimestamp: "@-3m"}}}, says: deleting for 3m, misses: {GarageBucket/photos: {metadata: {deletionTimestamp: "@-1m"}}}}
- id: bucket-condition-bad
  trips: {GarageBucket/photos: {status: {conditions: [{type: BucketLookupStuck, status: "True"}]}}}
  says: BucketLookupStuck=True
  misses: {GarageBucket/photos: {status: {conditions: [{type: LifecycleConfigured, status: "True"}]}}}
- id: rights-missing
  trips: {GarageKey/photos-app: {spec: {bucketPermissions: [{bucketRef: {name: photos}, read: true, owner: true}]}}}
  says: should have owner on the bucket photos
  misses: {GarageKey/photos-app: {metadata: {generation: 2}}}
- id: rights-missing
  trips: {GarageBucket/backups: {spec: {keyPermissions: [{keyRef: {name: photos-app}, read: true}]}}}
  says: should have read on the bucket backups
  misses: {GarageBucket/backups: &held {status: {keys: [{keyId: GKcb2ba4433be9b3eb21a0def0, permissions: {read: true}}]}}}
- {id: rights-missing, trips: {GarageKey/photos-app: {spec: {allBuckets: {read: true}}}}, says: on the bucket backups, misses: {GarageBucket/backups: *held}}

# Leftovers and traps
- id: attestation-left
  trips: {GarageCluster/garage: {metadata: {annotations: {garage.rajsingh.info/acknowledge-legacy-config-migration: "true"}}}}
  says: the operator never removes it
  misses: {Pod/garage-storage-0-0: {spec: {containers: [{name: garage, env: [{name: GARAGE_CONFIG_FILE, value: /old.toml}]}]}}}
- id: attestation-left
  trips: {GarageCluster/garage: {metadata: {annotations: {garage.rajsingh.info/migrate-legacy-rpc-secret: "true"}}}}
  says: nothing to migrate
  misses: {GarageCluster/garage: {spec: {network: {rpcSecretRef: {name: garage-rpc-secret}}}}}
- id: auto-label-left
  from: manual
  trips: {GarageNode/garage-storage-a: {metadata: {labels: {garage.rajsingh.info/auto-node-slot: garage-storage-0}}}}
  says: auto-node-slot-
  misses: {GarageNode/garage-storage-a: {metadata: {labels: {garage.rajsingh.info/auto-node-slot: null, garage.rajsingh.info/cluster: garage}}}}
- id: volume-class-drift
  trips: {GarageCluster/garage: {spec: {storage: {data: {storageClassName: fast}}}}}
  says: data volumes of class fast
  misses: {PersistentVolumeClaim/data-*: {spec: {storageClassName: fast}}}
- id: claim-in-the-way
  trips: {PersistentVolumeClaim/data-garage-storage-3-0: {}}
  says: a new garage-storage-3 would refuse data-garage-storage-3-0
  misses: {GarageNode/garage-storage-2: {metadata: {labels: {garage.rajsingh.info/auto-node-slot: garage-storage-3}}}}
- id: claim-in-the-way
  from: manual
  trips: {GarageNode/garage-storage-a: null, apply GarageNode/garage-storage-a: *inRackA}
  says: a new garage-storage-a would refuse
  severity: error
  misses: {GarageNode/garage-storage-a: {metadata: {uid: "1"}}}
- id: claim-in-the-way
  trips:
    Pod/garage-storage-0-0: null
    GarageNode/garage-storage-0: {status: {managedPVCs: null, conditions: [{type: Ready, status: "False", message: refusing to adopt or mutate convention-named PVC}]}}
  says: kubectl delete pvc data-garage-storage-0-0 metadata-garage-storage-0-0
  severity: error
  misses: *otherMessage
- {id: node-needs-manual, trips: {apply GarageNode/d: *inRackA}, says: d is hand-written, misses: {GarageCluster/garage: {spec: {storage: {layoutPolicy: Manual}}}}}
- id: env-value-from
  from: nothing
  trips: {apply GarageCluster/garage: {spec: {storage: {env: [{name: ZONE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]}}}}
  says: the variable ZONE
  misses: {apply GarageCluster/garage: {spec: {layoutPolicy: Manual}}}
- id: gateway-name-taken
  trips: {GarageCluster/garage-gateway: {spec: {gateway: {}, connectTo: {clusterRef: {name: garage}}}}}
  says: needs the Service garage-gateway
  misses: {GarageCluster/garage: {spec: {gateway: null}}}
- id: annotation-ignored
  trips: {GarageCluster/garage: {metadata: {annotations: {garage.rajsingh.info/pause-reconcile: "true"}}}}
  says: spec.maintenance.suspended
  misses: {GarageCluster/garage: {metadata: {annotations: {garage.rajsingh.info/pause-reconcile: null, garage.rajsingh.info/something-new: "true"}}}}
- id: annotation-ignored
  trips: {GarageNode/garage-storage-0: {metadata: {annotations: {garage.rajsingh.info/drain: "yes"}}}}
  says: only the value true
  misses: {GarageNode/garage-storage-0: {metadata: {annotations: {garage.rajsingh.info/drain: "true"}}}}
- id: deletion-destroys-site
  trips: {GarageCluster/garage: {spec: {deletionPolicy: Destroy, remoteClusters: [{name: other}]}}}
  says: deletionPolicy Destroy
  misses: {GarageCluster/garage: {spec: {remoteClusters: null}}}
- {id: deletion-reaches-store, from: edge, trips: {GarageBucket/photos: {spec: {clusterRef: {name: handle}}}}, says: deleting this handle, misses: {GarageBucket/photos: {spec: {clusterRef: {name: garage}}}}}
- id: secret-exposed
  from: nothing
  trips: {apply GarageKey/old: {spec: {clusterRef: {name: garage}, importKey: {secretAccessKey: x}}}}
  says: spec.importKey.secretAccessKey
  misses: {apply GarageKey/old: {spec: {importKey: {secretAccessKey: null, secretAccessKeyKey: x}}}}
- id: secret-exposed
  trips: {GarageCluster/garage: {metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"name":"GARAGE_RPC_SECRET","value":"x"}'}}}}
  says: still in the last-applied-configuration
  misses: {GarageCluster/garage: {metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"name":"GARAGE_RPC_SECRET","valueFrom":{}}'}}}}
- id: nodes-with-new-cluster
  trips: {apply GarageCluster/new: {spec: {layoutPolicy: Manual, storage: {}}}, apply GarageNode/d: {spec: {clusterRef: {name: new}}}}
  says: if new is created together with d
  misses: {GarageCluster/new: {metadata: {uid: "1"}}}
- id: edge-with-new-store
  from: nothing
  trips: {apply GarageCluster/garage: {spec: {storage: {}}}, apply GarageCluster/edge: {spec: {gateway: {}, connectTo: {clusterRef: {name: garage}}}}}
  says: together with its store garage
  misses: {apply GarageCluster/garage: {spec: {replication: {factor: 1}}}}
- id: request-in-manifest
  from: nothing
  trips: {apply GarageCluster/garage: {metadata: {annotations: {garage.rajsingh.info/skip-dead-nodes: "false"}}, spec: {storage: {}}}}
  says: carries the annotation skip-dead-nodes
  severity: error
  misses: {apply GarageCluster/garage: {metadata: {annotations: {garage.rajsingh.info/skip-dead-nodes: null, garage.rajsingh.info/verify-redundancy: "1"}}}}
