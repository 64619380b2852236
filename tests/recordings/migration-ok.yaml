mig:
  {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstanceMigration, metadata: {annotations: {}, generation: 1, labels: {
  kubevirt.io/vmi-name: m}, name: ok, namespace: s4, uid: d9bddca7-eaf4-4507-ac71-64599fba31b3}, spec: {vmiName: m}, status: {
  migrationState: {completed: true, endTimestamp: '2026-12-25T16:48:51Z', migrationConfiguration: {allowAutoConverge: false,
  allowPostCopy: false, allowWorkloadDisruption: false, bandwidthPerMigration: '0', completionTimeoutPerGiB: 150, maxDowntimeMs: 900,
  nodeDrainTaintKey: kubevirt.io/drain, parallelMigrationsPerCluster: 5, parallelOutboundMigrationsPerNode: 2, progressTimeout: 150,
  unsafeMigrationOverride: false, utilityVolumesTimeout: 150}, migrationUid: d9bddca7-eaf4-4507-ac71-64599fba31b3, sourceNode: n2,
  sourcePod: virt-launcher-m-4d995, startTimestamp: '2026-12-25T16:48:48Z', targetDirectMigrationNodePorts: {'1': 0}, targetMemoryOverhead: 288Mi,
  targetNode: n1, targetNodeAddress: 127.0.0.1, targetNodeDomainDetected: true, targetNodeDomainReadyTimestamp: '2026-12-25T16:48:51Z',
  targetPod: virt-launcher-m-8vmsm}, phase: Succeeded}}
