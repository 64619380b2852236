snap:
  {apiVersion: snapshot.kubevirt.io/v1beta1, kind: VirtualMachineSnapshot, metadata: {generation: 1, name: nos, namespace: s3,
  uid: c03f9532-b13d-43e4-81c9-6851ceb52da4}, spec: {source: {apiGroup: kubevirt.io, kind: VirtualMachine, name: nos}},
  status: {conditions: [{lastTransitionTime: '2026-12-25T16:48:06Z', reason: Operation complete, status: 'False', type: Progressing},
   {lastTransitionTime: '2026-12-25T16:48:06Z', reason: Ready, status: 'True', type: Ready}], creationTime: '2026-12-25T16:48:06Z',
  indications: [NoGuestAgent, Online, PartialSnapshot], phase: Succeeded, readyToUse: true, snapshotVolumes: {excludedVolumes: [
  root]}, sourceIndications: [{indication: NoGuestAgent, message: Guest agent was not available. Snapshot is crash-consistent
  and may not be application-consistent.}, {indication: Online, message: Snapshot taken while the VM was running. Consistency
  depends on guest-agent quiescing.}, {indication: PartialSnapshot, message: Not all snapshotable volumes were included
  in the snapshot. Check status.snapshotVolumes for excluded volumes and VM VolumeSnapshotStatus for details.}], sourceUID: 91d8ef3a-4bc7-4c7c-bca2-96e09955ed91,
  virtualMachineSnapshotContentName: vmsnapshot-content-c03f9532-b13d-43e4-81c9-6851ceb52da4}}
