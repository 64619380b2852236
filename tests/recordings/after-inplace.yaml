dv:
  {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {annotations: {cdi.kubevirt.io/allowClaimAdoption: 'true',
  cdi.kubevirt.io/storage.prePopulated: ip-root, cdi.kubevirt.io/storage.usePopulator: 'true', restore.kubevirt.io/name: ip},
  generation: 1, labels: {kubevirt.io/created-by: 34aa8a21-0b0e-43c1-a34c-216168af3372}, name: ip-root, namespace: s3, ownerReferences: [
   {apiVersion: kubevirt.io/v1, controller: true, kind: VirtualMachine, name: ip, uid: 34aa8a21-0b0e-43c1-a34c-216168af3372}],
  uid: 2b7c742c-9771-41ed-982e-fe7c40b9b807}, spec: {source: {http: {url: http://127.0.0.1:1/a.img}}, storage: {resources: {
  requests: {storage: 1Gi}}, storageClassName: csi}}, status: {claimName: ip-root, conditions: [{lastTransitionTime: '2026-12-25T16:50:13Z',
  message: PVC ip-root Bound, reason: Bound, status: 'True', type: Bound}, {lastTransitionTime: '2026-12-25T16:50:13Z',
  status: 'True', type: Ready}, {lastTransitionTime: '2026-12-25T16:46:54Z', status: 'False', type: Running}], phase: Succeeded,
  progress: 100.0%}}
pvc:
  {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {annotations: {cdi.kubevirt.io/storage.contentType: kubevirt,
  cdi.kubevirt.io/storage.populatedFor: ip-root, pv.kubernetes.io/bind-completed: yes, pv.kubernetes.io/bound-by-controller: yes,
  restore.kubevirt.io/lastRestoreUID: ip-92d943f8-3685-4355-9c6d-77c201aebd37, restore.kubevirt.io/name: ip}, labels: {
  alerts.k8s.io/KubePersistentVolumeFillingUp: disabled, app: containerized-data-importer, app.kubernetes.io/component: storage,
  app.kubernetes.io/managed-by: cdi-controller, kubevirt.io/created-by: 34aa8a21-0b0e-43c1-a34c-216168af3372, restore.kubevirt.io/source-vm-name: ip,
  restore.kubevirt.io/source-vm-namespace: s3}, name: ip-root, namespace: s3, ownerReferences: [{apiVersion: cdi.kubevirt.io/v1beta1,
  controller: true, kind: DataVolume, name: ip-root, uid: 2b7c742c-9771-41ed-982e-fe7c40b9b807}], uid: 0e7940dc-c1fb-458a-b68d-16af8eeee4eb},
  spec: {accessModes: [ReadWriteOnce], dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: vmsnapshot-bddb88d0-40e8-423e-bee3-ef26527f3681-volume-root},
  dataSourceRef: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: vmsnapshot-bddb88d0-40e8-423e-bee3-ef26527f3681-volume-root},
  resources: {requests: {storage: '1138166334'}}, storageClassName: csi, volumeMode: Filesystem, volumeName: pvc-0e7940dc-c1fb-458a-b68d-16af8eeee4eb},
  status: {accessModes: [ReadWriteOnce], capacity: {storage: '1138166334'}, phase: Bound}}
