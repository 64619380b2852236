restore:
  {apiVersion: snapshot.kubevirt.io/v1beta1, kind: VirtualMachineRestore, metadata: {generation: 1, name: ip, namespace: s3,
  ownerReferences: [{apiVersion: kubevirt.io/v1, controller: true, kind: VirtualMachine, name: ip, uid: 34aa8a21-0b0e-43c1-a34c-216168af3372}],
  uid: 92d943f8-3685-4355-9c6d-77c201aebd37}, spec: {target: {apiGroup: kubevirt.io, kind: VirtualMachine, name: ip}, targetReadinessPolicy: StopTarget,
  virtualMachineSnapshotName: ip, volumeRestorePolicy: InPlace}, status: {complete: true, conditions: [{lastTransitionTime: '2026-12-25T16:50:14Z',
  reason: Operation complete, status: 'False', type: Progressing}, {lastTransitionTime: '2026-12-25T16:50:14Z', reason: Operation
  complete, status: 'True', type: Ready}], restoreTime: '2026-12-25T16:50:14Z', restores: [{dataVolumeName: ip-root, persistentVolumeClaim: ip-root,
  volumeName: root, volumeSnapshotName: vmsnapshot-bddb88d0-40e8-423e-bee3-ef26527f3681-volume-root}]}}
