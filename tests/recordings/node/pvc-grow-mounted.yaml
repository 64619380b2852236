db-root: {pvc: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {annotations: {cdi.kubevirt.io/createdForDataVolume: 4e0a7a58-c521-40cd-a928-5efd68adc2e9,
  cdi.kubevirt.io/storage.condition.running: 'false', cdi.kubevirt.io/storage.condition.running.message: Import Complete, cdi.kubevirt.io/storage.condition.running.reason: Completed,
  cdi.kubevirt.io/storage.contentType: kubevirt, cdi.kubevirt.io/storage.pod.phase: Succeeded, cdi.kubevirt.io/storage.pod.restarts: '0', cdi.kubevirt.io/storage.pod.schedulable: 'true',
  cdi.kubevirt.io/storage.populator.progress: 100.0%, cdi.kubevirt.io/storage.populator.pvcPrime: prime-19a30944-b33a-48dc-b39e-00884a925a41, cdi.kubevirt.io/storage.preallocation.requested: 'false',
  cdi.kubevirt.io/storage.usePopulator: 'true'}, name: db-root, namespace: vms, ownerReferences: [{controller: true, kind: DataVolume, name: db-root,
  uid: 4e0a7a58-c521-40cd-a928-5efd68adc2e9}], resourceVersion: '8230', uid: 19a30944-b33a-48dc-b39e-00884a925a41}, spec: {accessModes: [ReadWriteOnce],
  dataSource: {apiGroup: cdi.kubevirt.io, kind: VolumeImportSource, name: volume-import-source-4e0a7a58-c521-40cd-a928-5efd68adc2e9}, dataSourceRef: {
  apiGroup: cdi.kubevirt.io, kind: VolumeImportSource, name: volume-import-source-4e0a7a58-c521-40cd-a928-5efd68adc2e9}, resources: {requests: {
  storage: 21709Mi}}, storageClassName: standard, volumeMode: Filesystem, volumeName: pvc-4ce6d909-fe27-407f-a5c5-2c927fcd0d28}, status: {accessModes: [
  ReadWriteOnce], allocatedResourceStatuses: {storage: NodeResizePending}, allocatedResources: {storage: 21709Mi}, capacity: {storage: '11381663335'},
  conditions: [{lastTransitionTime: '2026-12-31T01:05:09Z', status: 'True', type: Resizing}, {lastTransitionTime: '2026-12-31T01:05:09Z', message: Waiting
  for user to (re-)start a pod to finish file system resize of volume on node., status: 'True', type: FileSystemResizePending}], phase: Bound}}}
