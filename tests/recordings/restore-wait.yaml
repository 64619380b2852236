restore:
  {apiVersion: snapshot.kubevirt.io/v1beta1, kind: VirtualMachineRestore, metadata: {generation: 1, name: wait, namespace: s1,
  ownerReferences: [{apiVersion: kubevirt.io/v1, controller: true, kind: VirtualMachine, name: db, uid: 6e8ecaba-563a-453c-984f-612ee6dd9af8}],
  uid: bbfede42-9b13-4415-93f6-f026eebb4adf}, spec: {target: {apiGroup: kubevirt.io, kind: VirtualMachine, name: db}, targetReadinessPolicy: WaitGracePeriod,
  virtualMachineSnapshotName: db}, status: {complete: false, conditions: [{lastTransitionTime: '2026-12-25T16:45:12Z', reason: 'Waiting
  for target VM to be powered off. Please stop the restore target to proceed with restore, or the operation will fail after
  5m0s', status: 'False', type: Progressing}, {lastTransitionTime: '2026-12-25T16:45:12Z', reason: 'Waiting for target VM
  to be powered off. Please stop the restore target to proceed with restore, or the operation will fail after 5m0s', status: 'False',
  type: Ready}]}}
