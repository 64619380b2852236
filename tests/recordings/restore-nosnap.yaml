restore:
  {apiVersion: snapshot.kubevirt.io/v1beta1, kind: VirtualMachineRestore, metadata: {generation: 1, name: nosnap, namespace: s3,
  uid: 4b14cf6c-ae5c-4690-bf61-433c00fd2254}, spec: {target: {apiGroup: kubevirt.io, kind: VirtualMachine, name: ghost},
  targetReadinessPolicy: WaitGracePeriod, virtualMachineSnapshotName: ghost2}, status: {complete: false, conditions: [{
  lastTransitionTime: '2026-12-25T16:50:42Z', reason: VMSnapshot s3/ghost2 does not exist, status: 'False', type: Progressing},
   {lastTransitionTime: '2026-12-25T16:50:42Z', reason: VMSnapshot s3/ghost2 does not exist, status: 'False', type: Ready}]}}
