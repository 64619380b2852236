restore:
  {apiVersion: snapshot.kubevirt.io/v1beta1, kind: VirtualMachineRestore, metadata: {generation: 1, name: now, namespace: s1,
  ownerReferences: [{apiVersion: kubevirt.io/v1, controller: true, kind: VirtualMachine, name: db, uid: 6e8ecaba-563a-453c-984f-612ee6dd9af8}],
  uid: f108751a-c2ab-4c79-9b5b-3b8bb9f9783e}, spec: {target: {apiGroup: kubevirt.io, kind: VirtualMachine, name: db}, targetReadinessPolicy: FailImmediate,
  virtualMachineSnapshotName: db}, status: {complete: false, conditions: [{lastTransitionTime: '2026-12-25T16:45:10Z', reason: Restore
  target VMI must be powered off before restore operation, status: 'False', type: Progressing}, {lastTransitionTime: '2026-12-25T16:45:10Z',
  reason: Restore target VMI must be powered off before restore operation, status: 'False', type: Ready}, {lastTransitionTime: '2026-12-25T16:45:10Z',
  reason: Restore target VMI must be powered off before restore operation, status: 'True', type: Failure}]}}
