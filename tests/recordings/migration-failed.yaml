mig:
  {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstanceMigration, metadata: {annotations: {}, generation: 1, labels: {
  kubevirt.io/vmi-name: m}, name: bad, namespace: s4, uid: 9a1dd79c-7c63-44c8-a7e0-cc403ae3bb2d}, spec: {vmiName: m}, status: {
  migrationState: {completed: true, endTimestamp: '2026-12-25T16:48:59Z', failed: true, failureReason: played failure, migrationConfiguration: {
  allowAutoConverge: false, allowPostCopy: false, allowWorkloadDisruption: false, bandwidthPerMigration: '0', completionTimeoutPerGiB: 150,
  maxDowntimeMs: 900, nodeDrainTaintKey: kubevirt.io/drain, parallelMigrationsPerCluster: 5, parallelOutboundMigrationsPerNode: 2,
  progressTimeout: 150, unsafeMigrationOverride: false, utilityVolumesTimeout: 150}, migrationUid: 9a1dd79c-7c63-44c8-a7e0-cc403ae3bb2d,
  sourceNode: n1, sourcePod: virt-launcher-m-8vmsm, startTimestamp: '2026-12-25T16:48:57Z', targetDirectMigrationNodePorts: {
  '1': 0}, targetMemoryOverhead: 288Mi, targetNode: n2, targetNodeAddress: 127.0.0.1, targetPod: virt-launcher-m-hwdb9},
  phase: Failed}}
