events: [{apiVersion: v1, count: 1, involvedObject: {kind: Pod, name: cdi-upload-prime-e3bd05fb-dd7b-4e39-a593-31077f9c1946, uid: 68ec3301-82bf-4e92-9e1b-17a91d52d191},
  kind: Event, lastTimestamp: '2026-12-31T01:12:58Z', message: '0/2 nodes are available: persistentvolumeclaim "prime-e3bd05fb-dd7b-4e39-a593-31077f9c1946-scratch"
  not found. not found', metadata: {name: cdi-upload-prime-e3bd05fb-dd7b-4e39-a593-31077f9c1946.18f6318c14aaaf5b, namespace: vms, resourceVersion: '10180',
  uid: 1bf3d534-7bbf-4175-a1c8-5b5f2b0ba0ce}, reason: FailedScheduling, type: Warning}, {apiVersion: v1, count: 16, involvedObject: {kind: Pod,
  name: cdi-upload-prime-e3bd05fb-dd7b-4e39-a593-31077f9c1946, uid: 68ec3301-82bf-4e92-9e1b-17a91d52d191}, kind: Event, lastTimestamp: '2026-12-31T01:15:34Z',
  message: '0/2 nodes are available: pod has unbound immediate PersistentVolumeClaims. not found', metadata: {name: cdi-upload-prime-e3bd05fb-dd7b-4e39-a593-31077f9c1946.18f6318c1c6c7cda,
  namespace: vms, resourceVersion: '10679', uid: 9fb5fc0d-acf9-46eb-ae14-5f2492b789ae}, reason: FailedScheduling, type: Warning}, {apiVersion: v1,
  count: 1, involvedObject: {kind: PersistentVolumeClaim, name: up, uid: e3bd05fb-dd7b-4e39-a593-31077f9c1946}, kind: Event, lastTimestamp: '2026-12-31T01:12:58Z',
  message: persistentvolumeclaims "prime-e3bd05fb-dd7b-4e39-a593-31077f9c1946" already exists, metadata: {name: up.18f6318c0263a4ce, namespace: vms,
  resourceVersion: '10178', uid: 2c051b66-0bb5-4c19-b556-59b0f0f9aa27}, reason: ErrCreatingPVCPrime, type: Warning}]
