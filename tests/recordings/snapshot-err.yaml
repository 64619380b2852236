snap:
  {apiVersion: snapshot.kubevirt.io/v1beta1, kind: VirtualMachineSnapshot, metadata: {generation: 1, name: err, namespace: s1,
  uid: 118dffc7-42e5-4c6a-85bf-2b76f1311b06}, spec: {failureDeadline: 25s, source: {apiGroup: kubevirt.io, kind: VirtualMachine,
  name: ip}}, status: {conditions: [{lastTransitionTime: '2026-12-25T16:45:06Z', reason: In error state, status: 'False',
  type: Progressing}, {lastTransitionTime: '2026-12-25T16:44:09Z', reason: Not ready, status: 'False', type: Ready}, {lastTransitionTime: '2026-12-25T16:44:34Z',
  reason: snapshot deadline exceeded, status: 'True', type: Failure}], error: {message: 'VolumeSnapshot vmsnapshot-118dffc7-42e5-4c6a-85bf-2b76f1311b06-volume-root
  error: played driver error', time: '2026-12-25T16:44:10Z'}, indications: [NoGuestAgent, Online], phase: Failed, readyToUse: false,
  sourceIndications: [{indication: NoGuestAgent, message: Guest agent was not available. Snapshot is crash-consistent and
  may not be application-consistent.}, {indication: Online, message: Snapshot taken while the VM was running. Consistency
  depends on guest-agent quiescing.}], sourceUID: 162c8709-191a-4984-a17f-7672ab3f8fb1, virtualMachineSnapshotContentName: vmsnapshot-content-118dffc7-42e5-4c6a-85bf-2b76f1311b06}}
