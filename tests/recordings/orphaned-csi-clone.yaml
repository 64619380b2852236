pvc:
  {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {annotations: {cdi.kubevirt.io/clonePhase: Succeeded, cdi.kubevirt.io/cloneType: snapshot,
  cdi.kubevirt.io/createdForDataVolume: 5b220543-c91b-48b9-a3cd-df03bf4c5217, cdi.kubevirt.io/storage.condition.running: 'false',
  cdi.kubevirt.io/storage.condition.running.message: Clone Complete, cdi.kubevirt.io/storage.condition.running.reason: Completed,
  cdi.kubevirt.io/storage.contentType: kubevirt, cdi.kubevirt.io/storage.pod.restarts: '0', cdi.kubevirt.io/storage.populator.progress: 100.0%,
  cdi.kubevirt.io/storage.preallocation.requested: 'false', cdi.kubevirt.io/storage.usePopulator: 'true', pv.kubernetes.io/bind-completed: yes,
  pv.kubernetes.io/bound-by-controller: yes, vmflow.io/managed: 'true'}, labels: {alerts.k8s.io/KubePersistentVolumeFillingUp: disabled,
  app: containerized-data-importer, app.kubernetes.io/component: storage, app.kubernetes.io/managed-by: cdi-controller},
  name: o-clone, namespace: m1, uid: dd2a6ba9-c173-4443-aef6-314a773e6472}, spec: {accessModes: [ReadWriteOnce], dataSource: {
  apiGroup: cdi.kubevirt.io, kind: VolumeCloneSource, name: volume-clone-source-5b220543-c91b-48b9-a3cd-df03bf4c5217}, dataSourceRef: {
  apiGroup: cdi.kubevirt.io, kind: VolumeCloneSource, name: volume-clone-source-5b220543-c91b-48b9-a3cd-df03bf4c5217}, resources: {
  requests: {storage: '1138166334'}}, storageClassName: csi, volumeMode: Filesystem, volumeName: pvc-1da920f2-9b36-43fd-bed7-215805f0ceba},
  status: {accessModes: [ReadWriteOnce], capacity: {storage: '1138166334'}, phase: Bound}}
