snap:
  {apiVersion: snapshot.kubevirt.io/v1beta1, kind: VirtualMachineSnapshot, metadata: {generation: 1, name: db, namespace: s3,
  uid: e26486e8-e2f3-41be-883f-5cafcfc90766}, spec: {source: {apiGroup: kubevirt.io, kind: VirtualMachine, name: db}}, status: {
  conditions: [{lastTransitionTime: '2026-12-25T16:47:57Z', reason: Operation complete, status: 'False', type: Progressing},
   {lastTransitionTime: '2026-12-25T16:47:57Z', reason: Ready, status: 'True', type: Ready}], creationTime: '2026-12-25T16:47:57Z',
  indications: [NoGuestAgent, Online], phase: Succeeded, readyToUse: true, snapshotVolumes: {includedVolumes: [root, data]},
  sourceIndications: [{indication: NoGuestAgent, message: Guest agent was not available. Snapshot is crash-consistent and
  may not be application-consistent.}, {indication: Online, message: Snapshot taken while the VM was running. Consistency
  depends on guest-agent quiescing.}], sourceUID: 14237bcb-425a-445f-a1a9-0b177734cd30, virtualMachineSnapshotContentName: vmsnapshot-content-e26486e8-e2f3-41be-883f-5cafcfc90766}}
