# A Garage cluster with two of its three storage nodes down, so that no partition has quorum.
# The operator (v0.7.5) still reports it Running, 4 of 4. Recorded from a throw-away cluster,
# then trimmed of Secrets, Services and Kubernetes defaults.
#
#   kubectl garage status --from examples/quorum-lost.yaml
apiVersion: v1
kind: List
items:
- apiVersion: garage.rajsingh.info/v1beta2
  kind: GarageCluster
  metadata:
    annotations:
      garage.rajsingh.info/operator-admin-token-id: 2f1a173cdc5d078d3890ea13
      garage.rajsingh.info/rpc-identity-sha256: 836f144a7f075ea6e87297bb7748cac7ec481abe915e223ce00e3c52a7bf2bca
      garage.rajsingh.info/static-credentials-revision: 674fcdfb4d429b8f4db41aea66b00bedb1942af608f6eacf8771b66aaa43cf34
      garage.rajsingh.info/static-credentials-secret: garage-credentials-674fcdfb4d429b8f
      garage.rajsingh.info/static-credentials-sources: '{"admin-token":"storage/garage-admin-token:admin-token"}'
    creationTimestamp: '2027-01-02T13:28:10Z'
    finalizers:
    - garagecluster.garage.rajsingh.info/finalizer
    generation: 1
    name: garage
    namespace: storage
    uid: 7cd380aa-179d-4284-8e6c-e4d4751f8eb6
  spec:
    admin:
      adminTokenSecretRef:
        key: admin-token
        name: garage-admin-token
      bindPort: 3903
      metricsRequireToken: false
    gateway:
      replicas: 1
    image: dxflrs/garage:v2.2.0
    layoutPolicy: Auto
    network:
      rpcBindOutgoing: false
      rpcBindPort: 3901
    replication:
      consistencyMode: consistent
      factor: 3
    storage:
      data:
        size: 10Gi
        type: PersistentVolumeClaim
      dataFsync: false
      metadata:
        size: 1Gi
        type: PersistentVolumeClaim
      metadataFsync: false
      replicas: 3
    webApi:
      addHostToMetrics: false
      bindPort: 3902
      enabled: true
      rootDomain: .garage.storage.svc
    zone: site-a
  status:
    buildInfo:
      version: git:23647ad-modified
    clusterId: 1fa13815cae2ff15572f09bbb5176c89ab1928faedc028d8194907edeef4f82e
    conditions:
    - lastTransitionTime: '2027-01-02T13:28:43Z'
      message: no legacy StatefulSet detected
      observedGeneration: 1
      reason: Completed
      status: 'True'
      type: LegacySTSMigrated
    - lastTransitionTime: '2027-01-02T13:41:49Z'
      message: 'Auto-mode storage membership exists, but Garage layout convergence cannot be verified: creating Garage Admin API client: dynamic operator Admin token is intact but unproven on the live Pod
        incarnation set: operator dynamic token is authoritative but the complete managed Pod set is not ready: managed Pod storage/garage-storage-1-0 is not nonterminating, Running, addressed, and Ready'
      observedGeneration: 1
      reason: WaitingForLayoutSync
      status: 'False'
      type: StorageTopologyReady
    - lastTransitionTime: '2027-01-02T13:41:51Z'
      message: 'Auto-mode storage membership exists, but Garage layout convergence cannot be verified: creating Garage Admin API client: dynamic operator Admin token is intact but unproven on the live Pod
        incarnation set: operator dynamic token is authoritative but the complete managed Pod set is not ready: managed Pod storage/garage-storage-1-0 is not nonterminating, Running, addressed, and Ready'
      observedGeneration: 1
      reason: StorageTopologyNotReady
      status: 'False'
      type: Ready
    - lastTransitionTime: '2027-01-02T13:41:51Z'
      message: '256/256 partitions lack write quorum (1/3 storage nodes reachable); restore nodes, or set spec.replication.consistencyMode: dangerous to accept reduced durability'
      observedGeneration: 1
      reason: PartitionsBelowQuorum
      status: 'True'
      type: QuorumAtRisk
    - lastTransitionTime: '2027-01-02T13:28:45Z'
      message: all known peers are reachable
      observedGeneration: 1
      reason: AllReachable
      status: 'False'
      type: PeerUnreachable
    - lastTransitionTime: '2027-01-02T13:33:34Z'
      message: all gateway nodes hold their layout role
      observedGeneration: 1
      reason: GatewayRolesPresent
      status: 'False'
      type: GatewayLayoutDegraded
    - lastTransitionTime: '2027-01-02T13:41:50Z'
      message: waiting for GarageNode garage-storage-1 to observe its exact Ready pod identity during the cluster-wide rollout
      observedGeneration: 1
      reason: Initializing
      status: 'False'
      type: StorageRolloutReady
    endpoints:
      admin: garage.storage.svc.cluster.local:3903
      rpc: garage-headless.storage.svc.cluster.local:3901
      s3: garage.storage.svc.cluster.local:3900
    gatewayReadyReplicas: 1
    gatewayReplicas: 1
    health:
      available: false
      connectedNodes: 2
      healthy: false
      knownNodes: 4
      partitions: 256
      status: unavailable
      storageNodes: 3
      storageNodesOk: 1
    lastOperation:
      succeeded: true
      triggeredAt: '2027-01-02T13:41:22Z'
      type: Snapshot
    layoutDiagnosis: '256/256 partitions lack write quorum (1/3 storage nodes reachable); restore nodes, or set spec.replication.consistencyMode: dangerous to accept reduced durability'
    layoutHistory:
      currentVersion: 2
      minAck: 2
      versions:
      - gatewayNodes: 1
        status: Current
        storageNodes: 3
        version: 2
      - status: Historical
        storageNodes: 3
        version: 1
    layoutVersion: 2
    observedGeneration: 1
    phase: Running
    readyReplicas: 4
    replicas: 4
    scaleReplicas: 3
    scaleSelector: garage.rajsingh.info/cluster=garage,garage.rajsingh.info/storage-group=default,garage.rajsingh.info/tier=storage
    selector: garage.rajsingh.info/cluster=garage
    storageReadyReplicas: 3
    storageReplicas: 3
    storageStats:
      availableCapacity: 300329820Ki
      totalCapacity: 1056848336Ki
      usedCapacity: 756518516Ki
- apiVersion: garage.rajsingh.info/v1beta1
  kind: GarageNode
  metadata:
    creationTimestamp: '2027-01-02T13:31:15Z'
    finalizers:
    - garagenode.garage.rajsingh.info/finalizer
    generation: 1
    labels:
      app.kubernetes.io/managed-by: operator
      garage.rajsingh.info/auto-node-slot: garage-gateway-0
      garage.rajsingh.info/cluster: garage
      garage.rajsingh.info/tier: gateway
    name: garage-gateway-0
    namespace: storage
    ownerReferences:
    - apiVersion: garage.rajsingh.info/v1beta2
      controller: true
      kind: GarageCluster
      name: garage
      uid: 7cd380aa-179d-4284-8e6c-e4d4751f8eb6
    uid: 40df434d-7255-43b4-b6cf-ea61cea098c0
  spec:
    clusterRef:
      name: garage
    gateway: true
    storage:
      metadata:
        size: 1Gi
    tags:
    - cluster:garage/storage
    - tier:gateway
    - garage-gateway-0-0
    zone: site-a
  status:
    address: 10.244.1.16:3901
    clusterAdminEndpoint: http://garage.storage.svc.cluster.local:3903
    clusterAdminTokenSecretRef:
      key: admin-token
      name: garage-admin-token
    conditions:
    - lastTransitionTime: '2027-01-02T13:39:43Z'
      message: 'failed to create garage client: dynamic operator Admin token is intact but unproven on the live Pod incarnation set: operator dynamic token is authoritative but the complete managed Pod
        set is not ready: managed Pod storage/garage-storage-1-0 is not nonterminating, Running, addressed, and Ready; exact existing-Pod operator-token bridge is unavailable: proving the managed Pod set
        for an exact operator-token client: managed Pod storage/garage-storage-1-0 is not nonterminating, Running, addressed, and Ready'
      observedGeneration: 1
      reason: ReconcileFailed
      status: 'False'
      type: Ready
    connected: true
    dataPartition:
      available: '76897976320'
      total: '270553174016'
      usedPercent: 71
    hostname: garage-gateway-0-0
    inLayout: true
    lastSeen: '2027-01-02T13:39:27Z'
    layoutVersion: 2
    managedPVCs:
    - name: metadata-garage-gateway-0-0
      uid: 1551bd48-6d15-4bc2-a52c-d602d809ac19
    metadataPartition:
      available: '76897976320'
      total: '270553174016'
      usedPercent: 71
    nodeId: 36151a8af20d655da00146e1037e419c9159aab5ab8b6d8b9c23a6f7096435bb
    observedGeneration: 1
    observedPodUid: b140fb2c-b55c-496f-9711-4cc242bc1ab2
    phase: Failed
    repairInProgress: false
    tags:
    - cluster:garage/storage
    - cluster-uid:7cd380aa-179d-4284-8e6c-e4d4751f8eb6
    - tier:gateway
    - garage-gateway-0-0
    version: git:23647ad-modified
    zone: site-a
- apiVersion: garage.rajsingh.info/v1beta1
  kind: GarageNode
  metadata:
    creationTimestamp: '2027-01-02T13:28:44Z'
    finalizers:
    - garagenode.garage.rajsingh.info/finalizer
    generation: 1
    labels:
      app.kubernetes.io/managed-by: operator
      garage.rajsingh.info/auto-node-slot: garage-storage-0
      garage.rajsingh.info/cluster: garage
      garage.rajsingh.info/tier: storage
    name: garage-storage-0
    namespace: storage
    ownerReferences:
    - apiVersion: garage.rajsingh.info/v1beta2
      controller: true
      kind: GarageCluster
      name: garage
      uid: 7cd380aa-179d-4284-8e6c-e4d4751f8eb6
    uid: b00039e5-e593-449b-be9d-ff621579a3c0
  spec:
    capacity: 10Gi
    clusterRef:
      name: garage
    gateway: false
    storage:
      data:
        size: 10Gi
        type: PersistentVolumeClaim
      metadata:
        size: 1Gi
        type: PersistentVolumeClaim
    tags:
    - cluster:garage/storage
    - tier:storage
    - garage-storage-0-0
    zone: site-a
  status:
    address: 10.244.1.10:3901
    clusterAdminEndpoint: http://garage.storage.svc.cluster.local:3903
    clusterAdminTokenSecretRef:
      key: admin-token
      name: garage-admin-token
    conditions:
    - lastTransitionTime: '2027-01-02T13:39:14Z'
      message: 'failed to create garage client: dynamic operator Admin token is intact but unproven on the live Pod incarnation set: operator dynamic token is authoritative but the complete managed Pod
        set is not ready: managed Pod storage/garage-storage-1-0 is not nonterminating, Running, addressed, and Ready; exact existing-Pod operator-token bridge is unavailable: proving the managed Pod set
        for an exact operator-token client: managed Pod storage/garage-storage-1-0 is not nonterminating, Running, addressed, and Ready'
      observedGeneration: 1
      reason: ReconcileFailed
      status: 'False'
      type: Ready
    connected: true
    dataPartition:
      available: '76900483072'
      total: '270553174016'
      usedPercent: 71
    hostname: garage-storage-0-0
    inLayout: true
    lastSeen: '2027-01-02T13:38:56Z'
    layoutVersion: 2
    managedPVCs:
    - name: data-garage-storage-0-0
      uid: c7502919-263a-451a-9e20-5546931eee6e
    - name: metadata-garage-storage-0-0
      uid: 54e05091-ece5-40d6-b85b-4919828deddd
    metadataPartition:
      available: '76900483072'
      total: '270553174016'
      usedPercent: 71
    nodeId: 1fa13815cae2ff15572f09bbb5176c89ab1928faedc028d8194907edeef4f82e
    observedGeneration: 1
    observedPodUid: 1927cac4-e614-43d6-9d07-e1a490d9e11f
    partitions: 256
    phase: Failed
    repairInProgress: false
    tags:
    - cluster:garage/storage
    - cluster-uid:7cd380aa-179d-4284-8e6c-e4d4751f8eb6
    - tier:storage
    - garage-storage-0-0
    version: git:23647ad-modified
    zone: site-a
- apiVersion: garage.rajsingh.info/v1beta1
  kind: GarageNode
  metadata:
    creationTimestamp: '2027-01-02T13:28:44Z'
    finalizers:
    - garagenode.garage.rajsingh.info/finalizer
    generation: 1
    labels:
      app.kubernetes.io/managed-by: operator
      garage.rajsingh.info/auto-node-slot: garage-storage-1
      garage.rajsingh.info/cluster: garage
      garage.rajsingh.info/tier: storage
    name: garage-storage-1
    namespace: storage
    ownerReferences:
    - apiVersion: garage.rajsingh.info/v1beta2
      controller: true
      kind: GarageCluster
      name: garage
      uid: 7cd380aa-179d-4284-8e6c-e4d4751f8eb6
    uid: 929dff9a-1a8b-4b27-aa7b-cc87b63ed595
  spec:
    capacity: 10Gi
    clusterRef:
      name: garage
    gateway: false
    storage:
      data:
        size: 10Gi
        type: PersistentVolumeClaim
      metadata:
        size: 1Gi
        type: PersistentVolumeClaim
    tags:
    - cluster:garage/storage
    - tier:storage
    - garage-storage-1-0
    zone: site-a
  status:
    address: 10.244.1.11:3901
    clusterAdminEndpoint: http://garage.storage.svc.cluster.local:3903
    clusterAdminTokenSecretRef:
      key: admin-token
      name: garage-admin-token
    conditions:
    - lastTransitionTime: '2027-01-02T13:41:34Z'
      message: 'failed to create garage client: dynamic operator Admin token is intact but unproven on the live Pod incarnation set: operator dynamic token is authoritative but the complete managed Pod
        set is not ready: managed Pod storage/garage-storage-1-0 is not nonterminating, Running, addressed, and Ready; exact existing-Pod operator-token bridge is unavailable: proving the managed Pod set
        for an exact operator-token client: managed Pod storage/garage-storage-1-0 is not nonterminating, Running, addressed, and Ready'
      observedGeneration: 1
      reason: ReconcileFailed
      status: 'False'
      type: Ready
    connected: true
    inLayout: true
    lastSeen: '2027-01-02T13:41:24Z'
    layoutVersion: 2
    managedPVCs:
    - name: data-garage-storage-1-0
      uid: 58a17327-f04a-4063-b2ea-e263b9194068
    - name: metadata-garage-storage-1-0
      uid: cd491f5a-88f1-4e9d-89e6-e29f0a754f3b
    nodeId: 4bd6fc7697c9fc5e00de06de2dc86af7965bdebb81420db091c70890d47ceff5
    observedGeneration: 1
    observedPodUid: d77f9178-c74e-4ba4-8ae6-75c9d74859da
    partitions: 256
    phase: Failed
    repairInProgress: false
    tags:
    - cluster:garage/storage
    - cluster-uid:7cd380aa-179d-4284-8e6c-e4d4751f8eb6
    - tier:storage
    - garage-storage-1-0
    zone: site-a
- apiVersion: garage.rajsingh.info/v1beta1
  kind: GarageNode
  metadata:
    creationTimestamp: '2027-01-02T13:28:44Z'
    finalizers:
    - garagenode.garage.rajsingh.info/finalizer
    generation: 1
    labels:
      app.kubernetes.io/managed-by: operator
      garage.rajsingh.info/auto-node-slot: garage-storage-2
      garage.rajsingh.info/cluster: garage
      garage.rajsingh.info/tier: storage
    name: garage-storage-2
    namespace: storage
    ownerReferences:
    - apiVersion: garage.rajsingh.info/v1beta2
      controller: true
      kind: GarageCluster
      name: garage
      uid: 7cd380aa-179d-4284-8e6c-e4d4751f8eb6
    uid: 20be3b3f-14d7-45e7-8321-868b40433950
  spec:
    capacity: 10Gi
    clusterRef:
      name: garage
    gateway: false
    storage:
      data:
        size: 10Gi
        type: PersistentVolumeClaim
      metadata:
        size: 1Gi
        type: PersistentVolumeClaim
    tags:
    - cluster:garage/storage
    - tier:storage
    - garage-storage-2-0
    zone: site-a
  status:
    address: 10.244.1.12:3901
    clusterAdminEndpoint: http://garage.storage.svc.cluster.local:3903
    clusterAdminTokenSecretRef:
      key: admin-token
      name: garage-admin-token
    conditions:
    - lastTransitionTime: '2027-01-02T13:41:49Z'
      message: 'failed to create garage client: dynamic operator Admin token is intact but unproven on the live Pod incarnation set: operator dynamic token is authoritative but the complete managed Pod
        set is not ready: managed Pod storage/garage-storage-1-0 is not nonterminating, Running, addressed, and Ready; exact existing-Pod operator-token bridge is unavailable: proving the managed Pod set
        for an exact operator-token client: managed Pod storage/garage-storage-1-0 is not nonterminating, Running, addressed, and Ready'
      observedGeneration: 1
      reason: ReconcileFailed
      status: 'False'
      type: Ready
    connected: true
    dataPartition:
      available: '76889464832'
      total: '270553174016'
      usedPercent: 71
    hostname: garage-storage-2-0
    inLayout: true
    lastSeen: '2027-01-02T13:41:38Z'
    layoutVersion: 2
    managedPVCs:
    - name: data-garage-storage-2-0
      uid: 395cd4e3-4325-473c-a9c5-1f6caed78cf1
    - name: metadata-garage-storage-2-0
      uid: 19956f6f-01c5-4071-aba6-561599eb5af2
    metadataPartition:
      available: '76889464832'
      total: '270553174016'
      usedPercent: 71
    nodeId: 85b161f50ff2ebd35deaaf68bc3afb0a5e8cc82457408a12c836397767f26799
    observedGeneration: 1
    observedPodUid: fff1d87b-cb08-4eb6-855a-8d00d3b05e46
    partitions: 256
    phase: Failed
    repairInProgress: false
    tags:
    - cluster:garage/storage
    - cluster-uid:7cd380aa-179d-4284-8e6c-e4d4751f8eb6
    - tier:storage
    - garage-storage-2-0
    version: git:23647ad-modified
    zone: site-a
- apiVersion: garage.rajsingh.info/v1beta1
  kind: GarageBucket
  metadata:
    creationTimestamp: '2027-01-02T13:26:59Z'
    finalizers:
    - garagebucket.garage.rajsingh.info/finalizer
    generation: 1
    name: backups
    namespace: storage
    ownerReferences:
    - apiVersion: garage.rajsingh.info/v1beta2
      kind: GarageCluster
      name: garage
      uid: 7cd380aa-179d-4284-8e6c-e4d4751f8eb6
    uid: fc2c9adb-005a-4c16-8ab0-c3f92724556a
  spec:
    clusterRef:
      name: garage
    globalAlias: backups
  status:
    bucketId: a8e04a2e05ab302243f3ca19f220569481039fb5f55204d9498cfb406abad501
    conditions:
    - lastTransitionTime: '2027-01-02T13:33:47Z'
      message: Bucket is ready
      observedGeneration: 1
      reason: BucketReady
      status: 'True'
      type: Ready
    createdAt: '2027-01-02T13:33:45Z'
    globalAlias: backups
    managedGlobalAlias: backups
    observedGeneration: 1
    phase: Ready
    quotaUsage: {}
    size: 0 B
    websiteEnabled: false
- apiVersion: garage.rajsingh.info/v1beta1
  kind: GarageBucket
  metadata:
    creationTimestamp: '2027-01-02T13:26:59Z'
    finalizers:
    - garagebucket.garage.rajsingh.info/finalizer
    generation: 1
    name: photos
    namespace: storage
    ownerReferences:
    - apiVersion: garage.rajsingh.info/v1beta2
      kind: GarageCluster
      name: garage
      uid: 7cd380aa-179d-4284-8e6c-e4d4751f8eb6
    uid: a3eee5ab-2048-499a-b9aa-0db31e84fc57
  spec:
    clusterRef:
      name: garage
    globalAlias: photos
    quotas:
      maxSize: 5Gi
  status:
    bucketId: 38a0b6a57a115d0f6725d7d0b11e2d731bf92a1a10c05cadac2098461aa599af
    conditions:
    - lastTransitionTime: '2027-01-02T13:33:44Z'
      message: Bucket is ready
      observedGeneration: 1
      reason: BucketReady
      status: 'True'
      type: Ready
    createdAt: '2027-01-02T13:33:43Z'
    globalAlias: photos
    managedGlobalAlias: photos
    observedGeneration: 1
    phase: Ready
    quotaUsage:
      sizeLimit: 5368709120
    size: 0 B
    websiteEnabled: false
- apiVersion: garage.rajsingh.info/v1beta1
  kind: GarageKey
  metadata:
    creationTimestamp: '2027-01-02T13:27:00Z'
    finalizers:
    - garagekey.garage.rajsingh.info/finalizer
    generation: 1
    name: photos-app
    namespace: storage
    uid: 7dd3d8ef-fb83-4b9c-a656-7af2a445edfa
  spec:
    bucketPermissions:
    - bucketRef:
        name: photos
      owner: false
      read: true
      write: true
    clusterRef:
      name: garage
    name: photos-app
    neverExpires: false
  status:
    accessKeyId: GKcb2ba4433be9b3eb21a0def0
    buckets:
    - bucketId: 38a0b6a57a115d0f6725d7d0b11e2d731bf92a1a10c05cadac2098461aa599af
      globalAlias: photos
      owner: false
      read: true
      write: true
    clusterWide: false
    conditions:
    - lastTransitionTime: '2027-01-02T13:34:10Z'
      message: Key is ready
      observedGeneration: 1
      reason: KeyReady
      status: 'True'
      type: Ready
    createdAt: '2027-01-02T13:31:04Z'
    keyId: GKcb2ba4433be9b3eb21a0def0
    managedBucketGrants:
    - 38a0b6a57a115d0f6725d7d0b11e2d731bf92a1a10c05cadac2098461aa599af
    observedGeneration: 1
    permissions:
      createBucket: false
    phase: Ready
    secretRef:
      name: photos-app
      namespace: storage
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      kubectl.kubernetes.io/default-container: manager
    creationTimestamp: '2027-01-02T13:26:48Z'
    generation: 1
    labels:
      app.kubernetes.io/instance: garage-operator
      app.kubernetes.io/name: garage-operator
      control-plane: controller-manager
      pod-template-hash: 6d6f6f4856
    name: garage-operator-6d6f6f4856-gjdqt
    namespace: garage-operator-system
    ownerReferences:
    - apiVersion: apps/v1
      controller: true
      kind: ReplicaSet
      name: garage-operator-6d6f6f4856
      uid: 267f9d61-3f1f-4586-8bf6-03ce352b5093
    uid: 5f683f9a-a8f4-4828-be45-89a643cc8ddd
  spec:
    containers:
    - args:
      - --zap-log-level=info
      - --metrics-bind-address=:8443
      - --leader-elect=true
      - --health-probe-bind-address=:8081
      - --webhook-cert-path=/tmp/k8s-webhook-server/serving-certs
      command:
      - /manager
      env:
      - name: POD_NAMESPACE
        valueFrom:
          fieldRef:
            apiVersion: v1
            fieldPath: metadata.namespace
      - name: POD_SERVICE_ACCOUNT
        valueFrom:
          fieldRef:
            apiVersion: v1
            fieldPath: spec.serviceAccountName
      image: garage-operator:v0.7.5
      livenessProbe:
        failureThreshold: 3
        httpGet:
          path: /healthz
          port: 8081
          scheme: HTTP
        initialDelaySeconds: 15
        periodSeconds: 20
        successThreshold: 1
        timeoutSeconds: 1
      name: manager
      ports:
      - containerPort: 8443
        name: metrics
      - containerPort: 8081
        name: health
      - containerPort: 9443
        name: webhook
      readinessProbe:
        failureThreshold: 3
        httpGet:
          path: /readyz
          port: 8081
          scheme: HTTP
        initialDelaySeconds: 5
        periodSeconds: 10
        successThreshold: 1
        timeoutSeconds: 1
      resources:
        limits:
          cpu: 500m
          memory: 256Mi
        requests:
          cpu: 10m
          memory: 128Mi
      securityContext:
        allowPrivilegeEscalation: false
        capabilities:
          drop:
          - ALL
        readOnlyRootFilesystem: true
      volumeMounts:
      - mountPath: /tmp/k8s-webhook-server/serving-certs
        name: webhook-certs
        readOnly: true
    nodeName: worker-c
    priority: 0
    securityContext:
      runAsNonRoot: true
      seccompProfile:
        type: RuntimeDefault
    serviceAccountName: garage-operator
    volumes:
    - name: webhook-certs
      secret:
        secretName: garage-operator-webhook-cert
  status:
    conditions:
    - lastTransitionTime: '2027-01-02T13:26:49Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2027-01-02T13:26:50Z'
      status: 'True'
      type: Initialized
    - lastTransitionTime: '2027-01-02T13:26:53Z'
      status: 'True'
      type: ContainersReady
    - lastTransitionTime: '2027-01-02T13:26:53Z'
      status: 'True'
      type: Ready
    containerStatuses:
    - image: garage-operator:v0.7.5
      lastState: {}
      name: manager
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2027-01-02T13:26:52Z'
    hostIP: 10.244.0.1
    phase: Running
    podIP: 10.244.1.2
    podIPs:
    - ip: 10.244.1.2
    startTime: '2027-01-02T13:26:50Z'
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      garage.rajsingh.info/config-hash: 9a3804ef63a0c5fe
      garage.rajsingh.info/gateway-data-marker: ''
      garage.rajsingh.info/pod-spec-hash: 80ebb55df3138c04
    creationTimestamp: '2027-01-02T13:32:03Z'
    generation: 1
    labels:
      app.kubernetes.io/component: node
      app.kubernetes.io/instance: garage
      app.kubernetes.io/managed-by: garage-operator
      app.kubernetes.io/name: garage
      apps.kubernetes.io/pod-index: '0'
      controller-revision-hash: garage-gateway-0-7568bd98c4
      garage.rajsingh.info/cluster: garage
      garage.rajsingh.info/node: garage-gateway-0
      garage.rajsingh.info/tier: gateway
      statefulset.kubernetes.io/pod-name: garage-gateway-0-0
    name: garage-gateway-0-0
    namespace: storage
    ownerReferences:
    - apiVersion: apps/v1
      controller: true
      kind: StatefulSet
      name: garage-gateway-0
      uid: f5223f6b-5d22-44e5-adc6-f3232e5a3fb9
    uid: b140fb2c-b55c-496f-9711-4cc242bc1ab2
  spec:
    containers:
    - command:
      - /garage
      - server
      env:
      - name: GARAGE_NODE_HOST
        valueFrom:
          fieldRef:
            apiVersion: v1
            fieldPath: status.podIP
      - name: GARAGE_RPC_SECRET
        valueFrom:
          secretKeyRef:
            key: rpc-secret
            name: garage-rpc-secret
      - name: GARAGE_ADMIN_TOKEN
        valueFrom:
          secretKeyRef:
            key: admin-token
            name: garage-credentials-674fcdfb4d429b8f
      - name: GARAGE_CONFIG_FILE
        value: /etc/garage/garage.toml
      image: dxflrs/garage:v2.2.0
      name: garage
      ports:
      - containerPort: 3901
        name: rpc
      - containerPort: 3900
        name: s3
      - containerPort: 3903
        name: admin
      - containerPort: 3902
        name: web
      readinessProbe:
        failureThreshold: 6
        initialDelaySeconds: 2
        periodSeconds: 5
        successThreshold: 1
        tcpSocket:
          port: s3
        timeoutSeconds: 3
      volumeMounts:
      - mountPath: /etc/garage
        name: config
        readOnly: true
      - mountPath: /data/metadata
        name: metadata
      - mountPath: /data/data
        name: data
      - mountPath: /data/data/garage-marker
        name: gateway-data-marker
        readOnly: true
        subPath: garage-marker
      - mountPath: /secrets/rpc
        name: rpc-secret
        readOnly: true
      - mountPath: /secrets/admin
        name: admin-token
        readOnly: true
    hostname: garage-gateway-0-0
    nodeName: worker-c
    priority: 0
    serviceAccountName: default
    subdomain: garage-headless
    volumes:
    - name: metadata
      persistentVolumeClaim:
        claimName: metadata-garage-gateway-0-0
    - configMap:
        items:
        - key: garage.toml
          path: garage.toml
        name: garage-nodecfg-garage-gateway-0-555300c7-9a3804ef63a0
      name: config
    - emptyDir: {}
      name: data
    - downwardAPI:
        items:
        - fieldRef:
            apiVersion: v1
            fieldPath: metadata.annotations['garage.rajsingh.info/gateway-data-marker']
          path: garage-marker
      name: gateway-data-marker
    - name: rpc-secret
      secret:
        items:
        - key: rpc-secret
          path: rpc-secret
        secretName: garage-rpc-secret
    - name: admin-token
      secret:
        items:
        - key: admin-token
          path: admin-token
        secretName: garage-credentials-674fcdfb4d429b8f
  status:
    conditions:
    - lastTransitionTime: '2027-01-02T13:32:03Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2027-01-02T13:32:04Z'
      status: 'True'
      type: Initialized
    - lastTransitionTime: '2027-01-02T13:32:04Z'
      status: 'True'
      type: ContainersReady
    - lastTransitionTime: '2027-01-02T13:32:04Z'
      status: 'True'
      type: Ready
    containerStatuses:
    - image: dxflrs/garage:v2.2.0
      lastState: {}
      name: garage
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2027-01-02T13:32:04Z'
    hostIP: 10.244.0.1
    phase: Running
    podIP: 10.244.1.16
    podIPs:
    - ip: 10.244.1.16
    startTime: '2027-01-02T13:32:04Z'
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      garage.rajsingh.info/config-hash: 9a3804ef63a0c5fe
      garage.rajsingh.info/pod-spec-hash: 18816612cdad80b9
    creationTimestamp: '2027-01-02T13:29:30Z'
    generation: 1
    labels:
      app.kubernetes.io/component: node
      app.kubernetes.io/instance: garage
      app.kubernetes.io/managed-by: garage-operator
      app.kubernetes.io/name: garage
      apps.kubernetes.io/pod-index: '0'
      controller-revision-hash: garage-storage-0-c76dd4967
      garage.rajsingh.info/cluster: garage
      garage.rajsingh.info/node: garage-storage-0
      garage.rajsingh.info/storage-group: default
      garage.rajsingh.info/tier: storage
      statefulset.kubernetes.io/pod-name: garage-storage-0-0
    name: garage-storage-0-0
    namespace: storage
    ownerReferences:
    - apiVersion: apps/v1
      controller: true
      kind: StatefulSet
      name: garage-storage-0
      uid: a79c1778-8205-4d7d-af0b-381854694f04
    uid: 1927cac4-e614-43d6-9d07-e1a490d9e11f
  spec:
    containers:
    - command:
      - /garage
      - server
      env:
      - name: GARAGE_NODE_HOST
        valueFrom:
          fieldRef:
            apiVersion: v1
            fieldPath: status.podIP
      - name: GARAGE_RPC_SECRET
        valueFrom:
          secretKeyRef:
            key: rpc-secret
            name: garage-rpc-secret
      - name: GARAGE_ADMIN_TOKEN
        valueFrom:
          secretKeyRef:
            key: admin-token
            name: garage-credentials-674fcdfb4d429b8f
      - name: GARAGE_CONFIG_FILE
        value: /etc/garage/garage.toml
      image: dxflrs/garage:v2.2.0
      name: garage
      ports:
      - containerPort: 3901
        name: rpc
      - containerPort: 3900
        name: s3
      - containerPort: 3903
        name: admin
      - containerPort: 3902
        name: web
      volumeMounts:
      - mountPath: /etc/garage
        name: config
        readOnly: true
      - mountPath: /data/metadata
        name: metadata
      - mountPath: /data/data
        name: data
      - mountPath: /secrets/rpc
        name: rpc-secret
        readOnly: true
      - mountPath: /secrets/admin
        name: admin-token
        readOnly: true
    hostname: garage-storage-0-0
    nodeName: worker-a
    priority: 0
    serviceAccountName: default
    subdomain: garage-headless
    volumes:
    - name: metadata
      persistentVolumeClaim:
        claimName: metadata-garage-storage-0-0
    - name: data
      persistentVolumeClaim:
        claimName: data-garage-storage-0-0
    - configMap:
        items:
        - key: garage.toml
          path: garage.toml
        name: garage-config-9a3804ef63a0
      name: config
    - name: rpc-secret
      secret:
        items:
        - key: rpc-secret
          path: rpc-secret
        secretName: garage-rpc-secret
    - name: admin-token
      secret:
        items:
        - key: admin-token
          path: admin-token
        secretName: garage-credentials-674fcdfb4d429b8f
  status:
    conditions:
    - lastTransitionTime: '2027-01-02T13:29:30Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2027-01-02T13:29:31Z'
      status: 'True'
      type: Initialized
    - lastTransitionTime: '2027-01-02T13:29:31Z'
      status: 'True'
      type: ContainersReady
    - lastTransitionTime: '2027-01-02T13:29:31Z'
      status: 'True'
      type: Ready
    containerStatuses:
    - image: dxflrs/garage:v2.2.0
      lastState: {}
      name: garage
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2027-01-02T13:29:31Z'
    hostIP: 10.244.0.1
    phase: Running
    podIP: 10.244.1.10
    podIPs:
    - ip: 10.244.1.10
    startTime: '2027-01-02T13:29:31Z'
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      garage.rajsingh.info/config-hash: 9a3804ef63a0c5fe
      garage.rajsingh.info/pod-spec-hash: 18816612cdad80b9
    creationTimestamp: '2027-01-02T13:29:32Z'
    generation: 1
    labels:
      app.kubernetes.io/component: node
      app.kubernetes.io/instance: garage
      app.kubernetes.io/managed-by: garage-operator
      app.kubernetes.io/name: garage
      apps.kubernetes.io/pod-index: '0'
      controller-revision-hash: garage-storage-1-5955554648
      garage.rajsingh.info/cluster: garage
      garage.rajsingh.info/node: garage-storage-1
      garage.rajsingh.info/storage-group: default
      garage.rajsingh.info/tier: storage
      statefulset.kubernetes.io/pod-name: garage-storage-1-0
    name: garage-storage-1-0
    namespace: storage
    ownerReferences:
    - apiVersion: apps/v1
      controller: true
      kind: StatefulSet
      name: garage-storage-1
      uid: d8fd9568-48c1-44bb-a6e2-2eb7ecbf38ce
    uid: d77f9178-c74e-4ba4-8ae6-75c9d74859da
  spec:
    containers:
    - command:
      - /garage
      - server
      env:
      - name: GARAGE_NODE_HOST
        valueFrom:
          fieldRef:
            apiVersion: v1
            fieldPath: status.podIP
      - name: GARAGE_RPC_SECRET
        valueFrom:
          secretKeyRef:
            key: rpc-secret
            name: garage-rpc-secret
      - name: GARAGE_ADMIN_TOKEN
        valueFrom:
          secretKeyRef:
            key: admin-token
            name: garage-credentials-674fcdfb4d429b8f
      - name: GARAGE_CONFIG_FILE
        value: /etc/garage/garage.toml
      image: dxflrs/garage:v2.2.0
      name: garage
      ports:
      - containerPort: 3901
        name: rpc
      - containerPort: 3900
        name: s3
      - containerPort: 3903
        name: admin
      - containerPort: 3902
        name: web
      volumeMounts:
      - mountPath: /etc/garage
        name: config
        readOnly: true
      - mountPath: /data/metadata
        name: metadata
      - mountPath: /data/data
        name: data
      - mountPath: /secrets/rpc
        name: rpc-secret
        readOnly: true
      - mountPath: /secrets/admin
        name: admin-token
        readOnly: true
    hostname: garage-storage-1-0
    nodeName: worker-c
    priority: 0
    serviceAccountName: default
    subdomain: garage-headless
    volumes:
    - name: metadata
      persistentVolumeClaim:
        claimName: metadata-garage-storage-1-0
    - name: data
      persistentVolumeClaim:
        claimName: data-garage-storage-1-0
    - configMap:
        items:
        - key: garage.toml
          path: garage.toml
        name: garage-config-9a3804ef63a0
      name: config
    - name: rpc-secret
      secret:
        items:
        - key: rpc-secret
          path: rpc-secret
        secretName: garage-rpc-secret
    - name: admin-token
      secret:
        items:
        - key: admin-token
          path: admin-token
        secretName: garage-credentials-674fcdfb4d429b8f
  status:
    conditions:
    - lastTransitionTime: '2027-01-02T13:29:32Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2027-01-02T13:29:33Z'
      status: 'True'
      type: Initialized
    - lastTransitionTime: '2027-01-02T13:41:40Z'
      status: 'False'
      type: ContainersReady
    - lastTransitionTime: '2027-01-02T13:41:40Z'
      status: 'False'
      type: Ready
    containerStatuses:
    - image: dxflrs/garage:v2.2.0
      lastState:
        terminated:
          exitCode: 137
          finishedAt: '2027-01-02T13:41:40Z'
          reason: Error
      name: garage
      ready: false
      restartCount: 0
      state:
        waiting:
          message: back-off restarting failed container
          reason: CrashLoopBackOff
    hostIP: 10.244.0.1
    phase: Running
    podIP: 10.244.1.11
    podIPs:
    - ip: 10.244.1.11
    startTime: '2027-01-02T13:29:33Z'
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      garage.rajsingh.info/config-hash: 9a3804ef63a0c5fe
      garage.rajsingh.info/pod-spec-hash: 18816612cdad80b9
    creationTimestamp: '2027-01-02T13:29:34Z'
    generation: 1
    labels:
      app.kubernetes.io/component: node
      app.kubernetes.io/instance: garage
      app.kubernetes.io/managed-by: garage-operator
      app.kubernetes.io/name: garage
      apps.kubernetes.io/pod-index: '0'
      controller-revision-hash: garage-storage-2-558fbdbdb5
      garage.rajsingh.info/cluster: garage
      garage.rajsingh.info/node: garage-storage-2
      garage.rajsingh.info/storage-group: default
      garage.rajsingh.info/tier: storage
      statefulset.kubernetes.io/pod-name: garage-storage-2-0
    name: garage-storage-2-0
    namespace: storage
    ownerReferences:
    - apiVersion: apps/v1
      controller: true
      kind: StatefulSet
      name: garage-storage-2
      uid: 5cd07ba2-11d7-4440-a3a2-c7999f0e30f2
    uid: fff1d87b-cb08-4eb6-855a-8d00d3b05e46
  spec:
    containers:
    - command:
      - /garage
      - server
      env:
      - name: GARAGE_NODE_HOST
        valueFrom:
          fieldRef:
            apiVersion: v1
            fieldPath: status.podIP
      - name: GARAGE_RPC_SECRET
        valueFrom:
          secretKeyRef:
            key: rpc-secret
            name: garage-rpc-secret
      - name: GARAGE_ADMIN_TOKEN
        valueFrom:
          secretKeyRef:
            key: admin-token
            name: garage-credentials-674fcdfb4d429b8f
      - name: GARAGE_CONFIG_FILE
        value: /etc/garage/garage.toml
      image: dxflrs/garage:v2.2.0
      name: garage
      ports:
      - containerPort: 3901
        name: rpc
      - containerPort: 3900
        name: s3
      - containerPort: 3903
        name: admin
      - containerPort: 3902
        name: web
      volumeMounts:
      - mountPath: /etc/garage
        name: config
        readOnly: true
      - mountPath: /data/metadata
        name: metadata
      - mountPath: /data/data
        name: data
      - mountPath: /secrets/rpc
        name: rpc-secret
        readOnly: true
      - mountPath: /secrets/admin
        name: admin-token
        readOnly: true
    hostname: garage-storage-2-0
    nodeName: worker-a
    priority: 0
    serviceAccountName: default
    subdomain: garage-headless
    volumes:
    - name: metadata
      persistentVolumeClaim:
        claimName: metadata-garage-storage-2-0
    - name: data
      persistentVolumeClaim:
        claimName: data-garage-storage-2-0
    - configMap:
        items:
        - key: garage.toml
          path: garage.toml
        name: garage-config-9a3804ef63a0
      name: config
    - name: rpc-secret
      secret:
        items:
        - key: rpc-secret
          path: rpc-secret
        secretName: garage-rpc-secret
    - name: admin-token
      secret:
        items:
        - key: admin-token
          path: admin-token
        secretName: garage-credentials-674fcdfb4d429b8f
  status:
    conditions:
    - lastTransitionTime: '2027-01-02T13:29:34Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2027-01-02T13:29:35Z'
      status: 'True'
      type: Initialized
    - lastTransitionTime: '2027-01-02T13:41:40Z'
      status: 'False'
      type: ContainersReady
    - lastTransitionTime: '2027-01-02T13:41:40Z'
      status: 'False'
      type: Ready
    containerStatuses:
    - image: dxflrs/garage:v2.2.0
      lastState:
        terminated:
          exitCode: 137
          finishedAt: '2027-01-02T13:41:40Z'
          reason: Error
      name: garage
      ready: false
      restartCount: 1
      state:
        waiting:
          message: back-off restarting failed container
          reason: CrashLoopBackOff
    hostIP: 10.244.0.1
    phase: Running
    podIP: 10.244.1.12
    podIPs:
    - ip: 10.244.1.12
    startTime: '2027-01-02T13:29:35Z'
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    annotations:
      garage.rajsingh.info/storage-rollout-input: sha256:aa4e79fdefb11ba2e6d4229ce7518f0bd5e0bd269b7d72569846707572cc503f
    creationTimestamp: '2027-01-02T13:32:03Z'
    generation: 1
    labels:
      app.kubernetes.io/component: node
      app.kubernetes.io/instance: garage
      app.kubernetes.io/managed-by: garage-operator
      app.kubernetes.io/name: garage
      garage.rajsingh.info/cluster: garage
      garage.rajsingh.info/node: garage-gateway-0
      garage.rajsingh.info/tier: gateway
    name: garage-gateway-0
    namespace: storage
    ownerReferences:
    - apiVersion: garage.rajsingh.info/v1beta1
      controller: true
      kind: GarageNode
      name: garage-gateway-0
      uid: 40df434d-7255-43b4-b6cf-ea61cea098c0
    uid: f5223f6b-5d22-44e5-adc6-f3232e5a3fb9
  spec:
    persistentVolumeClaimRetentionPolicy:
      whenDeleted: Retain
      whenScaled: Retain
    podManagementPolicy: Parallel
    replicas: 1
    selector:
      matchLabels:
        app.kubernetes.io/managed-by: garage-operator
        garage.rajsingh.info/node: garage-gateway-0
    serviceName: garage-headless
    template:
      metadata:
        annotations:
          garage.rajsingh.info/config-hash: 9a3804ef63a0c5fe
          garage.rajsingh.info/gateway-data-marker: ''
          garage.rajsingh.info/pod-spec-hash: 80ebb55df3138c04
        labels:
          app.kubernetes.io/component: node
          app.kubernetes.io/instance: garage
          app.kubernetes.io/managed-by: garage-operator
          app.kubernetes.io/name: garage
          garage.rajsingh.info/cluster: garage
          garage.rajsingh.info/node: garage-gateway-0
          garage.rajsingh.info/tier: gateway
      spec:
        containers:
        - command:
          - /garage
          - server
          env:
          - name: GARAGE_NODE_HOST
            valueFrom:
              fieldRef:
                apiVersion: v1
                fieldPath: status.podIP
          - name: GARAGE_RPC_SECRET
            valueFrom:
              secretKeyRef:
                key: rpc-secret
                name: garage-rpc-secret
          - name: GARAGE_ADMIN_TOKEN
            valueFrom:
              secretKeyRef:
                key: admin-token
                name: garage-credentials-674fcdfb4d429b8f
          - name: GARAGE_CONFIG_FILE
            value: /etc/garage/garage.toml
          image: dxflrs/garage:v2.2.0
          name: garage
          ports:
          - containerPort: 3901
            name: rpc
          - containerPort: 3900
            name: s3
          - containerPort: 3903
            name: admin
          - containerPort: 3902
            name: web
          readinessProbe:
            failureThreshold: 6
            initialDelaySeconds: 2
            periodSeconds: 5
            successThreshold: 1
            tcpSocket:
              port: s3
            timeoutSeconds: 3
          volumeMounts:
          - mountPath: /etc/garage
            name: config
            readOnly: true
          - mountPath: /data/metadata
            name: metadata
          - mountPath: /data/data
            name: data
          - mountPath: /data/data/garage-marker
            name: gateway-data-marker
            readOnly: true
            subPath: garage-marker
          - mountPath: /secrets/rpc
            name: rpc-secret
            readOnly: true
          - mountPath: /secrets/admin
            name: admin-token
            readOnly: true
        volumes:
        - configMap:
            items:
            - key: garage.toml
              path: garage.toml
            name: garage-nodecfg-garage-gateway-0-555300c7-9a3804ef63a0
          name: config
        - emptyDir: {}
          name: data
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.annotations['garage.rajsingh.info/gateway-data-marker']
              path: garage-marker
          name: gateway-data-marker
        - name: rpc-secret
          secret:
            items:
            - key: rpc-secret
              path: rpc-secret
            secretName: garage-rpc-secret
        - name: admin-token
          secret:
            items:
            - key: admin-token
              path: admin-token
            secretName: garage-credentials-674fcdfb4d429b8f
    updateStrategy:
      type: OnDelete
    volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        annotations:
          garage.rajsingh.info/garage-node-uid: 40df434d-7255-43b4-b6cf-ea61cea098c0
        labels:
          app.kubernetes.io/component: node
          app.kubernetes.io/instance: garage
          app.kubernetes.io/managed-by: garage-operator
          app.kubernetes.io/name: garage
          garage.rajsingh.info/cluster: garage
          garage.rajsingh.info/node: garage-gateway-0
          garage.rajsingh.info/tier: gateway
        name: metadata
      spec:
        accessModes:
        - ReadWriteOnce
        resources:
          requests:
            storage: 1Gi
        volumeMode: Filesystem
      status:
        phase: Pending
  status:
    availableReplicas: 1
    collisionCount: 0
    currentReplicas: 1
    currentRevision: garage-gateway-0-7568bd98c4
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    updateRevision: garage-gateway-0-7568bd98c4
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    annotations:
      garage.rajsingh.info/storage-rollout-input: sha256:a01c88d41a92cfcffef35ef17afac76344bb93f1846c21ac9896de2eb5f3c80d
    creationTimestamp: '2027-01-02T13:29:30Z'
    generation: 1
    labels:
      app.kubernetes.io/component: node
      app.kubernetes.io/instance: garage
      app.kubernetes.io/managed-by: garage-operator
      app.kubernetes.io/name: garage
      garage.rajsingh.info/cluster: garage
      garage.rajsingh.info/node: garage-storage-0
      garage.rajsingh.info/storage-group: default
      garage.rajsingh.info/tier: storage
    name: garage-storage-0
    namespace: storage
    ownerReferences:
    - apiVersion: garage.rajsingh.info/v1beta1
      controller: true
      kind: GarageNode
      name: garage-storage-0
      uid: b00039e5-e593-449b-be9d-ff621579a3c0
    uid: a79c1778-8205-4d7d-af0b-381854694f04
  spec:
    persistentVolumeClaimRetentionPolicy:
      whenDeleted: Retain
      whenScaled: Retain
    podManagementPolicy: Parallel
    replicas: 1
    selector:
      matchLabels:
        app.kubernetes.io/managed-by: garage-operator
        garage.rajsingh.info/node: garage-storage-0
    serviceName: garage-headless
    template:
      metadata:
        annotations:
          garage.rajsingh.info/config-hash: 9a3804ef63a0c5fe
          garage.rajsingh.info/pod-spec-hash: 18816612cdad80b9
        labels:
          app.kubernetes.io/component: node
          app.kubernetes.io/instance: garage
          app.kubernetes.io/managed-by: garage-operator
          app.kubernetes.io/name: garage
          garage.rajsingh.info/cluster: garage
          garage.rajsingh.info/node: garage-storage-0
          garage.rajsingh.info/storage-group: default
          garage.rajsingh.info/tier: storage
      spec:
        containers:
        - command:
          - /garage
          - server
          env:
          - name: GARAGE_NODE_HOST
            valueFrom:
              fieldRef:
                apiVersion: v1
                fieldPath: status.podIP
          - name: GARAGE_RPC_SECRET
            valueFrom:
              secretKeyRef:
                key: rpc-secret
                name: garage-rpc-secret
          - name: GARAGE_ADMIN_TOKEN
            valueFrom:
              secretKeyRef:
                key: admin-token
                name: garage-credentials-674fcdfb4d429b8f
          - name: GARAGE_CONFIG_FILE
            value: /etc/garage/garage.toml
          image: dxflrs/garage:v2.2.0
          name: garage
          ports:
          - containerPort: 3901
            name: rpc
          - containerPort: 3900
            name: s3
          - containerPort: 3903
            name: admin
          - containerPort: 3902
            name: web
          volumeMounts:
          - mountPath: /etc/garage
            name: config
            readOnly: true
          - mountPath: /data/metadata
            name: metadata
          - mountPath: /data/data
            name: data
          - mountPath: /secrets/rpc
            name: rpc-secret
            readOnly: true
          - mountPath: /secrets/admin
            name: admin-token
            readOnly: true
        volumes:
        - configMap:
            items:
            - key: garage.toml
              path: garage.toml
            name: garage-config-9a3804ef63a0
          name: config
        - name: rpc-secret
          secret:
            items:
            - key: rpc-secret
              path: rpc-secret
            secretName: garage-rpc-secret
        - name: admin-token
          secret:
            items:
            - key: admin-token
              path: admin-token
            secretName: garage-credentials-674fcdfb4d429b8f
    updateStrategy:
      type: OnDelete
    volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        annotations:
          garage.rajsingh.info/garage-node-uid: b00039e5-e593-449b-be9d-ff621579a3c0
        labels:
          app.kubernetes.io/component: node
          app.kubernetes.io/instance: garage
          app.kubernetes.io/managed-by: garage-operator
          app.kubernetes.io/name: garage
          garage.rajsingh.info/cluster: garage
          garage.rajsingh.info/node: garage-storage-0
          garage.rajsingh.info/storage-group: default
          garage.rajsingh.info/tier: storage
        name: metadata
      spec:
        accessModes:
        - ReadWriteOnce
        resources:
          requests:
            storage: 1Gi
        volumeMode: Filesystem
      status:
        phase: Pending
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        annotations:
          garage.rajsingh.info/garage-node-uid: b00039e5-e593-449b-be9d-ff621579a3c0
        labels:
          app.kubernetes.io/component: node
          app.kubernetes.io/instance: garage
          app.kubernetes.io/managed-by: garage-operator
          app.kubernetes.io/name: garage
          garage.rajsingh.info/cluster: garage
          garage.rajsingh.info/node: garage-storage-0
          garage.rajsingh.info/storage-group: default
          garage.rajsingh.info/tier: storage
        name: data
      spec:
        accessModes:
        - ReadWriteOnce
        resources:
          requests:
            storage: 10Gi
        volumeMode: Filesystem
      status:
        phase: Pending
  status:
    availableReplicas: 1
    collisionCount: 0
    currentReplicas: 1
    currentRevision: garage-storage-0-c76dd4967
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    updateRevision: garage-storage-0-c76dd4967
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    annotations:
      garage.rajsingh.info/storage-rollout-input: sha256:389811d08eaf5b53d34f1ce78e962e1c75b02f6e169b159aa954d9f978a2f270
    creationTimestamp: '2027-01-02T13:29:32Z'
    generation: 1
    labels:
      app.kubernetes.io/component: node
      app.kubernetes.io/instance: garage
      app.kubernetes.io/managed-by: garage-operator
      app.kubernetes.io/name: garage
      garage.rajsingh.info/cluster: garage
      garage.rajsingh.info/node: garage-storage-1
      garage.rajsingh.info/storage-group: default
      garage.rajsingh.info/tier: storage
    name: garage-storage-1
    namespace: storage
    ownerReferences:
    - apiVersion: garage.rajsingh.info/v1beta1
      controller: true
      kind: GarageNode
      name: garage-storage-1
      uid: 929dff9a-1a8b-4b27-aa7b-cc87b63ed595
    uid: d8fd9568-48c1-44bb-a6e2-2eb7ecbf38ce
  spec:
    persistentVolumeClaimRetentionPolicy:
      whenDeleted: Retain
      whenScaled: Retain
    podManagementPolicy: Parallel
    replicas: 1
    selector:
      matchLabels:
        app.kubernetes.io/managed-by: garage-operator
        garage.rajsingh.info/node: garage-storage-1
    serviceName: garage-headless
    template:
      metadata:
        annotations:
          garage.rajsingh.info/config-hash: 9a3804ef63a0c5fe
          garage.rajsingh.info/pod-spec-hash: 18816612cdad80b9
        labels:
          app.kubernetes.io/component: node
          app.kubernetes.io/instance: garage
          app.kubernetes.io/managed-by: garage-operator
          app.kubernetes.io/name: garage
          garage.rajsingh.info/cluster: garage
          garage.rajsingh.info/node: garage-storage-1
          garage.rajsingh.info/storage-group: default
          garage.rajsingh.info/tier: storage
      spec:
        containers:
        - command:
          - /garage
          - server
          env:
          - name: GARAGE_NODE_HOST
            valueFrom:
              fieldRef:
                apiVersion: v1
                fieldPath: status.podIP
          - name: GARAGE_RPC_SECRET
            valueFrom:
              secretKeyRef:
                key: rpc-secret
                name: garage-rpc-secret
          - name: GARAGE_ADMIN_TOKEN
            valueFrom:
              secretKeyRef:
                key: admin-token
                name: garage-credentials-674fcdfb4d429b8f
          - name: GARAGE_CONFIG_FILE
            value: /etc/garage/garage.toml
          image: dxflrs/garage:v2.2.0
          name: garage
          ports:
          - containerPort: 3901
            name: rpc
          - containerPort: 3900
            name: s3
          - containerPort: 3903
            name: admin
          - containerPort: 3902
            name: web
          volumeMounts:
          - mountPath: /etc/garage
            name: config
            readOnly: true
          - mountPath: /data/metadata
            name: metadata
          - mountPath: /data/data
            name: data
          - mountPath: /secrets/rpc
            name: rpc-secret
            readOnly: true
          - mountPath: /secrets/admin
            name: admin-token
            readOnly: true
        volumes:
        - configMap:
            items:
            - key: garage.toml
              path: garage.toml
            name: garage-config-9a3804ef63a0
          name: config
        - name: rpc-secret
          secret:
            items:
            - key: rpc-secret
              path: rpc-secret
            secretName: garage-rpc-secret
        - name: admin-token
          secret:
            items:
            - key: admin-token
              path: admin-token
            secretName: garage-credentials-674fcdfb4d429b8f
    updateStrategy:
      type: OnDelete
    volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        annotations:
          garage.rajsingh.info/garage-node-uid: 929dff9a-1a8b-4b27-aa7b-cc87b63ed595
        labels:
          app.kubernetes.io/component: node
          app.kubernetes.io/instance: garage
          app.kubernetes.io/managed-by: garage-operator
          app.kubernetes.io/name: garage
          garage.rajsingh.info/cluster: garage
          garage.rajsingh.info/node: garage-storage-1
          garage.rajsingh.info/storage-group: default
          garage.rajsingh.info/tier: storage
        name: metadata
      spec:
        accessModes:
        - ReadWriteOnce
        resources:
          requests:
            storage: 1Gi
        volumeMode: Filesystem
      status:
        phase: Pending
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        annotations:
          garage.rajsingh.info/garage-node-uid: 929dff9a-1a8b-4b27-aa7b-cc87b63ed595
        labels:
          app.kubernetes.io/component: node
          app.kubernetes.io/instance: garage
          app.kubernetes.io/managed-by: garage-operator
          app.kubernetes.io/name: garage
          garage.rajsingh.info/cluster: garage
          garage.rajsingh.info/node: garage-storage-1
          garage.rajsingh.info/storage-group: default
          garage.rajsingh.info/tier: storage
        name: data
      spec:
        accessModes:
        - ReadWriteOnce
        resources:
          requests:
            storage: 10Gi
        volumeMode: Filesystem
      status:
        phase: Pending
  status:
    availableReplicas: 0
    collisionCount: 0
    currentReplicas: 1
    currentRevision: garage-storage-1-5955554648
    observedGeneration: 1
    replicas: 1
    updateRevision: garage-storage-1-5955554648
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    annotations:
      garage.rajsingh.info/storage-rollout-input: sha256:d862b904c791442d3af368bf44f84f17a64de8969305a4fe7c2a12d17de82f4a
    creationTimestamp: '2027-01-02T13:29:34Z'
    generation: 1
    labels:
      app.kubernetes.io/component: node
      app.kubernetes.io/instance: garage
      app.kubernetes.io/managed-by: garage-operator
      app.kubernetes.io/name: garage
      garage.rajsingh.info/cluster: garage
      garage.rajsingh.info/node: garage-storage-2
      garage.rajsingh.info/storage-group: default
      garage.rajsingh.info/tier: storage
    name: garage-storage-2
    namespace: storage
    ownerReferences:
    - apiVersion: garage.rajsingh.info/v1beta1
      controller: true
      kind: GarageNode
      name: garage-storage-2
      uid: 20be3b3f-14d7-45e7-8321-868b40433950
    uid: 5cd07ba2-11d7-4440-a3a2-c7999f0e30f2
  spec:
    persistentVolumeClaimRetentionPolicy:
      whenDeleted: Retain
      whenScaled: Retain
    podManagementPolicy: Parallel
    replicas: 1
    selector:
      matchLabels:
        app.kubernetes.io/managed-by: garage-operator
        garage.rajsingh.info/node: garage-storage-2
    serviceName: garage-headless
    template:
      metadata:
        annotations:
          garage.rajsingh.info/config-hash: 9a3804ef63a0c5fe
          garage.rajsingh.info/pod-spec-hash: 18816612cdad80b9
        labels:
          app.kubernetes.io/component: node
          app.kubernetes.io/instance: garage
          app.kubernetes.io/managed-by: garage-operator
          app.kubernetes.io/name: garage
          garage.rajsingh.info/cluster: garage
          garage.rajsingh.info/node: garage-storage-2
          garage.rajsingh.info/storage-group: default
          garage.rajsingh.info/tier: storage
      spec:
        containers:
        - command:
          - /garage
          - server
          env:
          - name: GARAGE_NODE_HOST
            valueFrom:
              fieldRef:
                apiVersion: v1
                fieldPath: status.podIP
          - name: GARAGE_RPC_SECRET
            valueFrom:
              secretKeyRef:
                key: rpc-secret
                name: garage-rpc-secret
          - name: GARAGE_ADMIN_TOKEN
            valueFrom:
              secretKeyRef:
                key: admin-token
                name: garage-credentials-674fcdfb4d429b8f
          - name: GARAGE_CONFIG_FILE
            value: /etc/garage/garage.toml
          image: dxflrs/garage:v2.2.0
          name: garage
          ports:
          - containerPort: 3901
            name: rpc
          - containerPort: 3900
            name: s3
          - containerPort: 3903
            name: admin
          - containerPort: 3902
            name: web
          volumeMounts:
          - mountPath: /etc/garage
            name: config
            readOnly: true
          - mountPath: /data/metadata
            name: metadata
          - mountPath: /data/data
            name: data
          - mountPath: /secrets/rpc
            name: rpc-secret
            readOnly: true
          - mountPath: /secrets/admin
            name: admin-token
            readOnly: true
        volumes:
        - configMap:
            items:
            - key: garage.toml
              path: garage.toml
            name: garage-config-9a3804ef63a0
          name: config
        - name: rpc-secret
          secret:
            items:
            - key: rpc-secret
              path: rpc-secret
            secretName: garage-rpc-secret
        - name: admin-token
          secret:
            items:
            - key: admin-token
              path: admin-token
            secretName: garage-credentials-674fcdfb4d429b8f
    updateStrategy:
      type: OnDelete
    volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        annotations:
          garage.rajsingh.info/garage-node-uid: 20be3b3f-14d7-45e7-8321-868b40433950
        labels:
          app.kubernetes.io/component: node
          app.kubernetes.io/instance: garage
          app.kubernetes.io/managed-by: garage-operator
          app.kubernetes.io/name: garage
          garage.rajsingh.info/cluster: garage
          garage.rajsingh.info/node: garage-storage-2
          garage.rajsingh.info/storage-group: default
          garage.rajsingh.info/tier: storage
        name: metadata
      spec:
        accessModes:
        - ReadWriteOnce
        resources:
          requests:
            storage: 1Gi
        volumeMode: Filesystem
      status:
        phase: Pending
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        annotations:
          garage.rajsingh.info/garage-node-uid: 20be3b3f-14d7-45e7-8321-868b40433950
        labels:
          app.kubernetes.io/component: node
          app.kubernetes.io/instance: garage
          app.kubernetes.io/managed-by: garage-operator
          app.kubernetes.io/name: garage
          garage.rajsingh.info/cluster: garage
          garage.rajsingh.info/node: garage-storage-2
          garage.rajsingh.info/storage-group: default
          garage.rajsingh.info/tier: storage
        name: data
      spec:
        accessModes:
        - ReadWriteOnce
        resources:
          requests:
            storage: 10Gi
        volumeMode: Filesystem
      status:
        phase: Pending
  status:
    availableReplicas: 0
    collisionCount: 0
    currentReplicas: 1
    currentRevision: garage-storage-2-558fbdbdb5
    observedGeneration: 1
    replicas: 1
    updateRevision: garage-storage-2-558fbdbdb5
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: '1'
    creationTimestamp: '2027-01-02T13:26:48Z'
    generation: 1
    labels:
      app.kubernetes.io/instance: garage-operator
      app.kubernetes.io/managed-by: Helm
      app.kubernetes.io/name: garage-operator
      app.kubernetes.io/version: 0.7.5
      control-plane: controller-manager
      helm.sh/chart: garage-operator-0.7.5
    name: garage-operator
    namespace: garage-operator-system
    uid: 4b4948bb-d39b-43f7-a0f0-1a8788449dbe
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
    selector:
      matchLabels:
        app.kubernetes.io/instance: garage-operator
        app.kubernetes.io/name: garage-operator
        control-plane: controller-manager
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        annotations:
          kubectl.kubernetes.io/default-container: manager
        labels:
          app.kubernetes.io/instance: garage-operator
          app.kubernetes.io/name: garage-operator
          control-plane: controller-manager
      spec:
        containers:
        - args:
          - --zap-log-level=info
          - --metrics-bind-address=:8443
          - --leader-elect=true
          - --health-probe-bind-address=:8081
          - --webhook-cert-path=/tmp/k8s-webhook-server/serving-certs
          command:
          - /manager
          env:
          - name: POD_NAMESPACE
            valueFrom:
              fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
          - name: POD_SERVICE_ACCOUNT
            valueFrom:
              fieldRef:
                apiVersion: v1
                fieldPath: spec.serviceAccountName
          image: garage-operator:v0.7.5
          livenessProbe:
            failureThreshold: 3
            httpGet:
              path: /healthz
              port: 8081
              scheme: HTTP
            initialDelaySeconds: 15
            periodSeconds: 20
            successThreshold: 1
            timeoutSeconds: 1
          name: manager
          ports:
          - containerPort: 8443
            name: metrics
          - containerPort: 8081
            name: health
          - containerPort: 9443
            name: webhook
          readinessProbe:
            failureThreshold: 3
            httpGet:
              path: /readyz
              port: 8081
              scheme: HTTP
            initialDelaySeconds: 5
            periodSeconds: 10
            successThreshold: 1
            timeoutSeconds: 1
          resources:
            limits:
              cpu: 500m
              memory: 256Mi
            requests:
              cpu: 10m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          volumeMounts:
          - mountPath: /tmp/k8s-webhook-server/serving-certs
            name: webhook-certs
            readOnly: true
        securityContext:
          runAsNonRoot: true
          seccompProfile:
            type: RuntimeDefault
        serviceAccountName: garage-operator
        volumes:
        - name: webhook-certs
          secret:
            secretName: garage-operator-webhook-cert
  status:
    availableReplicas: 1
    conditions:
    - lastTransitionTime: '2027-01-02T13:26:53Z'
      lastUpdateTime: '2027-01-02T13:26:53Z'
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: 'True'
      type: Available
    - lastTransitionTime: '2027-01-02T13:26:48Z'
      lastUpdateTime: '2027-01-02T13:26:53Z'
      message: ReplicaSet "garage-operator-6d6f6f4856" has successfully progressed.
      reason: NewReplicaSetAvailable
      status: 'True'
      type: Progressing
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    updatedReplicas: 1
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      garage.rajsingh.info/garage-node-uid: b00039e5-e593-449b-be9d-ff621579a3c0
      garage.rajsingh.info/pvc-reservation-nonce: k16IyeY8eO3duFy1rS2_nnX8_VKwfHhWlODOmLVcds0
    creationTimestamp: '2027-01-02T13:29:30Z'
    finalizers:
    - garagenode.garage.rajsingh.info/pvc-reservation
    - kubernetes.io/pvc-protection
    labels:
      app.kubernetes.io/component: node
      app.kubernetes.io/instance: garage
      app.kubernetes.io/managed-by: garage-operator
      app.kubernetes.io/name: garage
      garage.rajsingh.info/cluster: garage
      garage.rajsingh.info/node: garage-storage-0
      garage.rajsingh.info/storage-group: default
      garage.rajsingh.info/tier: storage
    name: data-garage-storage-0-0
    namespace: storage
    uid: c7502919-263a-451a-9e20-5546931eee6e
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 10Gi
    storageClassName: standard
    volumeMode: Filesystem
    volumeName: pvc-c7502919-263a-451a-9e20-5546931eee6e
  status:
    accessModes:
    - ReadWriteOnce
    capacity:
      storage: 10Gi
    phase: Bound
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      garage.rajsingh.info/garage-node-uid: 929dff9a-1a8b-4b27-aa7b-cc87b63ed595
      garage.rajsingh.info/pvc-reservation-nonce: jm8yD1lM0FBIL4exYda7xfp3fRtadF6uAnAbIgn5uXo
    creationTimestamp: '2027-01-02T13:29:32Z'
    finalizers:
    - garagenode.garage.rajsingh.info/pvc-reservation
    - kubernetes.io/pvc-protection
    labels:
      app.kubernetes.io/component: node
      app.kubernetes.io/instance: garage
      app.kubernetes.io/managed-by: garage-operator
      app.kubernetes.io/name: garage
      garage.rajsingh.info/cluster: garage
      garage.rajsingh.info/node: garage-storage-1
      garage.rajsingh.info/storage-group: default
      garage.rajsingh.info/tier: storage
    name: data-garage-storage-1-0
    namespace: storage
    uid: 58a17327-f04a-4063-b2ea-e263b9194068
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 10Gi
    storageClassName: standard
    volumeMode: Filesystem
    volumeName: pvc-58a17327-f04a-4063-b2ea-e263b9194068
  status:
    accessModes:
    - ReadWriteOnce
    capacity:
      storage: 10Gi
    phase: Bound
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      garage.rajsingh.info/garage-node-uid: 20be3b3f-14d7-45e7-8321-868b40433950
      garage.rajsingh.info/pvc-reservation-nonce: 5JK-1NGlZLbOD_v3WbO64d-S9jorqQfeOs95KA4NPio
    creationTimestamp: '2027-01-02T13:29:34Z'
    finalizers:
    - garagenode.garage.rajsingh.info/pvc-reservation
    - kubernetes.io/pvc-protection
    labels:
      app.kubernetes.io/component: node
      app.kubernetes.io/instance: garage
      app.kubernetes.io/managed-by: garage-operator
      app.kubernetes.io/name: garage
      garage.rajsingh.info/cluster: garage
      garage.rajsingh.info/node: garage-storage-2
      garage.rajsingh.info/storage-group: default
      garage.rajsingh.info/tier: storage
    name: data-garage-storage-2-0
    namespace: storage
    uid: 395cd4e3-4325-473c-a9c5-1f6caed78cf1
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 10Gi
    storageClassName: standard
    volumeMode: Filesystem
    volumeName: pvc-395cd4e3-4325-473c-a9c5-1f6caed78cf1
  status:
    accessModes:
    - ReadWriteOnce
    capacity:
      storage: 10Gi
    phase: Bound
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      garage.rajsingh.info/garage-node-uid: 40df434d-7255-43b4-b6cf-ea61cea098c0
      garage.rajsingh.info/pvc-reservation-nonce: 1goGTeZxUamOr8GE68LkYmGJfZ7fA8XFmOUbh8PpaY0
    creationTimestamp: '2027-01-02T13:32:03Z'
    finalizers:
    - garagenode.garage.rajsingh.info/pvc-reservation
    - kubernetes.io/pvc-protection
    labels:
      app.kubernetes.io/component: node
      app.kubernetes.io/instance: garage
      app.kubernetes.io/managed-by: garage-operator
      app.kubernetes.io/name: garage
      garage.rajsingh.info/cluster: garage
      garage.rajsingh.info/node: garage-gateway-0
      garage.rajsingh.info/tier: gateway
    name: metadata-garage-gateway-0-0
    namespace: storage
    uid: 1551bd48-6d15-4bc2-a52c-d602d809ac19
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    storageClassName: standard
    volumeMode: Filesystem
    volumeName: pvc-1551bd48-6d15-4bc2-a52c-d602d809ac19
  status:
    accessModes:
    - ReadWriteOnce
    capacity:
      storage: 1Gi
    phase: Bound
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      garage.rajsingh.info/garage-node-uid: b00039e5-e593-449b-be9d-ff621579a3c0
      garage.rajsingh.info/pvc-reservation-nonce: bnCnn2h4zSXmvSkvMhEBhyQlvPXbSL3M94t6lM5azgU
    creationTimestamp: '2027-01-02T13:29:29Z'
    finalizers:
    - garagenode.garage.rajsingh.info/pvc-reservation
    - kubernetes.io/pvc-protection
    labels:
      app.kubernetes.io/component: node
      app.kubernetes.io/instance: garage
      app.kubernetes.io/managed-by: garage-operator
      app.kubernetes.io/name: garage
      garage.rajsingh.info/cluster: garage
      garage.rajsingh.info/node: garage-storage-0
      garage.rajsingh.info/storage-group: default
      garage.rajsingh.info/tier: storage
    name: metadata-garage-storage-0-0
    namespace: storage
    uid: 54e05091-ece5-40d6-b85b-4919828deddd
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    storageClassName: standard
    volumeMode: Filesystem
    volumeName: pvc-54e05091-ece5-40d6-b85b-4919828deddd
  status:
    accessModes:
    - ReadWriteOnce
    capacity:
      storage: 1Gi
    phase: Bound
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      garage.rajsingh.info/garage-node-uid: 929dff9a-1a8b-4b27-aa7b-cc87b63ed595
      garage.rajsingh.info/pvc-reservation-nonce: TZ2YmFPEi5uGrqJjYgdhR6JoiFW9AXGo1w1vuZqSy2w
    creationTimestamp: '2027-01-02T13:29:31Z'
    finalizers:
    - garagenode.garage.rajsingh.info/pvc-reservation
    - kubernetes.io/pvc-protection
    labels:
      app.kubernetes.io/component: node
      app.kubernetes.io/instance: garage
      app.kubernetes.io/managed-by: garage-operator
      app.kubernetes.io/name: garage
      garage.rajsingh.info/cluster: garage
      garage.rajsingh.info/node: garage-storage-1
      garage.rajsingh.info/storage-group: default
      garage.rajsingh.info/tier: storage
    name: metadata-garage-storage-1-0
    namespace: storage
    uid: cd491f5a-88f1-4e9d-89e6-e29f0a754f3b
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    storageClassName: standard
    volumeMode: Filesystem
    volumeName: pvc-cd491f5a-88f1-4e9d-89e6-e29f0a754f3b
  status:
    accessModes:
    - ReadWriteOnce
    capacity:
      storage: 1Gi
    phase: Bound
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      garage.rajsingh.info/garage-node-uid: 20be3b3f-14d7-45e7-8321-868b40433950
      garage.rajsingh.info/pvc-reservation-nonce: c15XBG0zhQ_ZL4r7uHXDkQctbebwUJoEty71RWti1YA
    creationTimestamp: '2027-01-02T13:29:34Z'
    finalizers:
    - garagenode.garage.rajsingh.info/pvc-reservation
    - kubernetes.io/pvc-protection
    labels:
      app.kubernetes.io/component: node
      app.kubernetes.io/instance: garage
      app.kubernetes.io/managed-by: garage-operator
      app.kubernetes.io/name: garage
      garage.rajsingh.info/cluster: garage
      garage.rajsingh.info/node: garage-storage-2
      garage.rajsingh.info/storage-group: default
      garage.rajsingh.info/tier: storage
    name: metadata-garage-storage-2-0
    namespace: storage
    uid: 19956f6f-01c5-4071-aba6-561599eb5af2
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    storageClassName: standard
    volumeMode: Filesystem
    volumeName: pvc-19956f6f-01c5-4071-aba6-561599eb5af2
  status:
    accessModes:
    - ReadWriteOnce
    capacity:
      storage: 1Gi
    phase: Bound
- apiVersion: v1
  data:
    garage.toml: |
      metadata_dir = "/data/metadata"
      data_dir = "/data/data"

      db_engine = "lmdb"
      replication_factor = 3
      consistency_mode = "consistent"
      rpc_bind_addr = "[::]:3901"
      rpc_secret_file = "/secrets/rpc/rpc-secret"
      bootstrap_peers = []

      [s3_api]
      api_bind_addr = "[::]:3900"
      s3_region = "garage"

      [s3_web]
      bind_addr = "[::]:3902"
      root_domain = ".garage.storage.svc"

      [admin]
      api_bind_addr = "[::]:3903"
      admin_token_file = "/secrets/admin/admin-token"
  immutable: true
  kind: ConfigMap
  metadata:
    annotations:
      garage.rajsingh.info/garage-config-base-name: garage-config
    creationTimestamp: '2027-01-02T13:28:43Z'
    labels:
      app.kubernetes.io/component: storage
      app.kubernetes.io/instance: garage
      app.kubernetes.io/managed-by: garage-operator
      app.kubernetes.io/name: garage
      garage.rajsingh.info/cluster: garage
    name: garage-config-9a3804ef63a0
    namespace: storage
    ownerReferences:
    - apiVersion: garage.rajsingh.info/v1beta2
      controller: true
      kind: GarageCluster
      name: garage
      uid: 7cd380aa-179d-4284-8e6c-e4d4751f8eb6
    uid: fac0251f-f325-42b7-a157-8528e174ef24
- apiVersion: v1
  data:
    garage.toml: |
      metadata_dir = "/data/metadata"
      data_dir = "/data/data"

      db_engine = "lmdb"
      replication_factor = 3
      consistency_mode = "consistent"
      rpc_bind_addr = "[::]:3901"
      rpc_secret_file = "/secrets/rpc/rpc-secret"
      bootstrap_peers = []

      [s3_api]
      api_bind_addr = "[::]:3900"
      s3_region = "garage"

      [s3_web]
      bind_addr = "[::]:3902"
      root_domain = ".garage.storage.svc"

      [admin]
      api_bind_addr = "[::]:3903"
      admin_token_file = "/secrets/admin/admin-token"
  immutable: true
  kind: ConfigMap
  metadata:
    annotations:
      garage.rajsingh.info/garage-config-base-name: garage-nodecfg-garage-gateway-0-555300c7
    creationTimestamp: '2027-01-02T13:32:03Z'
    labels:
      app.kubernetes.io/component: node
      app.kubernetes.io/instance: garage
      app.kubernetes.io/managed-by: garage-operator
      app.kubernetes.io/name: garage
      garage.rajsingh.info/cluster: garage
      garage.rajsingh.info/node: garage-gateway-0
      garage.rajsingh.info/tier: gateway
    name: garage-nodecfg-garage-gateway-0-555300c7-9a3804ef63a0
    namespace: storage
    ownerReferences:
    - apiVersion: garage.rajsingh.info/v1beta1
      controller: true
      kind: GarageNode
      name: garage-gateway-0
      uid: 40df434d-7255-43b4-b6cf-ea61cea098c0
    uid: 70784402-048c-49fc-a8bc-3205508ae5ba
- apiVersion: coordination.k8s.io/v1
  kind: Lease
  metadata:
    creationTimestamp: '2027-01-02T13:26:53Z'
    name: 150a9873.garage.rajsingh.info
    namespace: garage-operator-system
    uid: 3331a352-8f64-4b08-a97a-1f3ee253ee11
  spec:
    acquireTime: '2027-01-02T13:26:52.999658Z'
    holderIdentity: garage-operator-6d6f6f4856-gjdqt_47ce27ba-6c28-4c59-a430-cdcc9d9163f5
    leaseDurationSeconds: 15
    leaseTransitions: 0
    renewTime: '2027-01-02T13:43:05.308761Z'
