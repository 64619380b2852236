db-s1: {snap: {apiVersion: snapshot.kubevirt.io/v1beta1, kind: VirtualMachineSnapshot, metadata: {generation: 1, name: db-s1, namespace: vms, resourceVersion: '9877',
  uid: 08c6b1c5-be1c-4a32-9107-72dbefcb1523}, spec: {failureDeadline: 300s, source: {apiGroup: kubevirt.io, kind: VirtualMachine, name: db}}, status: {
  conditions: [{lastTransitionTime: '2026-12-31T01:12:20Z', reason: Operation complete, status: 'False', type: Progressing}, {lastTransitionTime: '2026-12-31T01:12:20Z',
  reason: Ready, status: 'True', type: Ready}], creationTime: '2026-12-31T01:12:19Z', indications: [GuestAgent, Online], phase: Succeeded, readyToUse: true,
  snapshotVolumes: {includedVolumes: [root]}, sourceIndications: [{indication: GuestAgent, message: Guest agent was active and attempted to quiesce
  the filesystem for application consistency.}, {indication: Online, message: Snapshot taken while the VM was running. Consistency depends on guest-agent
  quiescing.}], sourceUID: 20ca442a-52c1-43c0-b07e-eab8b04a4e48, virtualMachineSnapshotContentName: vmsnapshot-content-08c6b1c5-be1c-4a32-9107-72dbefcb1523}}}
