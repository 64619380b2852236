restore:
  {apiVersion: snapshot.kubevirt.io/v1beta1, kind: VirtualMachineRestore, metadata: {generation: 1, name: other, namespace: s3,
  ownerReferences: [{apiVersion: kubevirt.io/v1, controller: true, kind: VirtualMachine, name: nos, uid: 91d8ef3a-4bc7-4c7c-bca2-96e09955ed91}],
  uid: e7770603-6e8c-4df4-a7a2-8dcc4b0c2daa}, spec: {target: {apiGroup: kubevirt.io, kind: VirtualMachine, name: nos}, targetReadinessPolicy: WaitGracePeriod,
  virtualMachineSnapshotName: ip}, status: {complete: false, conditions: [{lastTransitionTime: '2026-12-25T16:50:37Z', reason: restore
  source and restore target are different but restore target already exists, status: 'False', type: Progressing}, {lastTransitionTime: '2026-12-25T16:50:37Z',
  reason: restore source and restore target are different but restore target already exists, status: 'False', type: Ready}]}}
