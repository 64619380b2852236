it: {vs: {apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshot, metadata: {deletionTimestamp: '2026-12-31T01:09:09Z', generation: 2, name: vmsnapshot-360467e8-a68e-4c56-b31c-42966ea9f02f-volume-root,
  namespace: vms, ownerReferences: [{controller: true, kind: VirtualMachineSnapshotContent, name: vmsnapshot-content-360467e8-a68e-4c56-b31c-42966ea9f02f,
  uid: 384a81b7-de2b-48eb-8bdf-6ba2be02778f}], resourceVersion: '8895', uid: 9d48e38a-56b4-4012-b5ee-696148a834a7}, spec: {source: {persistentVolumeClaimName: db-root},
  volumeSnapshotClassName: snap}, status: {boundVolumeSnapshotContentName: snapcontent-9d48e38a-56b4-4012-b5ee-696148a834a7, error: {message: 'Failed
  to check and update snapshot content: failed to take snapshot of the volume a2c9001f-04b4-11f2-acfb-525400000001: "rpc error: code = Unavailable
  desc = error reading from server: EOF"', time: '2026-12-31T01:09:07Z'}, readyToUse: false}}}
