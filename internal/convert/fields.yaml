# The fields of each kind's spec in v1beta1. A name with nothing below it is not looked into.
GarageCluster: {
  gateway, replicas, capacityReservePercent, resources, nodeSelector, tolerations, affinity, topologySpreadConstraints, podAnnotations,
  podLabels, priorityClassName, securityContext, containerSecurityContext, podDisruptionBudget: {enabled, maxUnavailable, minAvailable},
  image, imageRepository, imagePullPolicy, imagePullSecrets: {name}, serviceAccountName, zone, zoneFrom: {nodeLabel}, layoutPolicy,
  deletionPolicy, defaultNodeTags,
  storage: {
    metadata: &volume {
      <<: &claim {accessModes, annotations, labels, selector, size, storageClassName, type, volumeClaimTemplateSpec},
      paths: {capacity, path, readOnly, volume: *claim}},
    data: *volume, pvcRetentionPolicy: {whenDeleted, whenScaled}, env, envFrom, rpcPublicAddr, layoutPolicy, metadataSnapshotsDir,
    metadataAutoSnapshotInterval, metadataFsync, dataFsync},
  replication: {factor, consistencyMode, zoneRedundancyMode, zoneRedundancyMinZones},
  network: {
    bootstrapPeers, rpcBindAddress, rpcBindOutgoing, rpcBindPort, rpcPingTimeout, rpcPublicAddr, rpcPublicAddrSubnet, rpcTimeout,
    rpcSecretRef: &secret {key, name, optional},
    service: {annotations, externalTrafficPolicy, labels, loadBalancerIP, loadBalancerSourceRanges, type}},
  s3Api: {bindAddress, bindPort, region, rootDomain},
  k2vApi: {bindAddress, bindPort},
  webApi: {addHostToMetrics, bindAddress, bindPort, enabled, rootDomain},
  admin: {adminTokenSecretRef: *secret, bindAddress, bindPort, metricsRequireToken, metricsTokenSecretRef: *secret, traceSink},
  database: {engine, fjallBlockCacheSize, lmdbMapSize},
  blocks: {compressionLevel, disableScrub, maxConcurrentReads, maxConcurrentWritesPerRequest, ramBufferMax, size, useLocalTZ},
  discovery: {
    kubernetes: {enabled, namespace, serviceName, skipCRD},
    consul: {
      api, caCert, caCertSecretRef: *secret, clientCertSecretRef: *secret, clientKeySecretRef: *secret, datacenters, enabled, httpAddr,
      meta, serviceName, tags, tlsSkipVerify, tokenSecretRef: *secret}},
  security: {
    allowInsecureSecretPermissions, allowPunycode, tls: {caSecretRef: *secret, certSecretRef: *secret, enabled, keySecretRef: *secret}},
  logging: &logging {journald, level, syslog},
  publicEndpoint: &endpoint {
    type, externalIP: {addressTemplate, addresses}, loadBalancer: {annotations, labels, perNode},
    nodePort: {annotations, basePort, externalAddresses, labels}},
  remoteClusters: {name, zone, defaultCapacity, connection: {adminApiEndpoint, adminTokenSecretRef: *secret, gatewayRpcEndpointTemplate}},
  layoutManagement: {autoApply, drain: {unverifiedPeersPolicy}, minNodesHealthy},
  monitoring: {additionalLabels, enabled, interval, metricRelabelings},
  maintenance: {suspended},
  workers: {resyncTranquility, resyncWorkerCount, scrubTranquility},
  connectTo: {
    adminApiEndpoint, adminTokenSecretRef: *secret, bootstrapPeers, rpcSecretRef: *secret,
    clusterRef: &cluster {kubeConfigSecretRef: *secret, name, namespace}}}

GarageNode: {
  clusterRef: *cluster, affinity, backing, capacity, containerSecurityContext, env, envFrom, external, gateway, image, imagePullPolicy,
  imagePullSecrets, imageRepository, kubernetesNodeName, logging: *logging, maintenance: {suspended}, network: {rpcPublicAddr}, nodeId,
  nodeLocalPoolName, nodeSelector, podAnnotations, podLabels, priorityClassName, publicEndpoint: *endpoint, resources, securityContext,
  serviceAccountName, tags, tolerations, topologySpreadConstraints, zone, zoneFrom: {nodeLabel},
  storage: {
    data: &disk {accessModes, annotations, existingClaim, labels, path, readOnly, selector, size, storageClassName, type},
    dataPaths: *disk, metadata: *disk, dataFsync, metadataAutoSnapshotInterval, metadataFsync, metadataSnapshotsDir}}

GarageBucket: {
  clusterRef: *cluster, bucketId, globalAlias, keyPermissions: {keyRef: {name, namespace}, owner, read, write}, lifecycle,
  localAliases: {alias, keyRef}, quotas: {maxObjects, maxSize}, website: {enabled, errorDocument, indexDocument}}

GarageKey: {
  clusterRef: *cluster, allBuckets: {owner, read, write}, expiresAt, name, neverExpires, permissions: {createBucket},
  bucketPermissions: {bucketId, bucketRef: {name, namespace}, globalAlias, owner, read, write},
  importKey: {accessKeyId, accessKeyIdKey, secretAccessKey, secretAccessKeyKey, secretRef: {name, namespace}},
  secretTemplate: {
    accessKeyIdKey, additionalData, annotations, bucketNameKey, credentialsFileKey, credentialsFileProfile, endpointKey, hostKey,
    includeBucketName, includeCredentialsFile, includeEndpoint, includeRegion, labels, name, regionKey, schemeKey, secretAccessKeyKey, type}}

GarageAdminToken: {
  clusterRef: *cluster, expiresAt, name, neverExpires, secretTemplate: {annotations, endpointKey, includeEndpoint, labels, name, tokenKey}}

GarageReferenceGrant: {from, to}
