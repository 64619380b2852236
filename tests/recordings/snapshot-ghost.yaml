snap:
  {apiVersion: snapshot.kubevirt.io/v1beta1, kind: VirtualMachineSnapshot, metadata: {generation: 1, name: ghost, namespace: s1,
  uid: b4d4c19c-cfb3-4dbb-ab00-46e54f575c8e}, spec: {failureDeadline: 4s, source: {apiGroup: kubevirt.io, kind: VirtualMachine,
  name: ghost}}, status: {conditions: [{lastTransitionTime: '2026-12-25T16:44:09Z', reason: Operation failed, status: 'False',
  type: Progressing}, {lastTransitionTime: '2026-12-25T16:44:05Z', reason: Not ready, status: 'False', type: Ready}, {lastTransitionTime: '2026-12-25T16:44:09Z',
  reason: snapshot deadline exceeded, status: 'True', type: Failure}], phase: Failed, readyToUse: false}}
