dv:
  {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {annotations: {cdi.kubevirt.io/storage.usePopulator: 'true',
  vmflow.io/managed: 'true'}, generation: 1, name: cqprime, namespace: f2, uid: 7d4358ea-c71e-41a3-89bd-fc2006543f02}, spec: {
  source: {http: {url: http://127.0.0.1:1/a.img}}, storage: {resources: {requests: {storage: 1Gi}}, storageClassName: csi}},
  status: {claimName: cqprime, conditions: [{lastTransitionTime: '2026-12-25T16:46:58Z', message: PVC cqprime Pending, reason: Pending,
  status: 'False', type: Bound}, {lastTransitionTime: '2026-12-25T16:46:58Z', status: 'False', type: Ready}, {lastTransitionTime: '2026-12-25T16:46:58Z',
  status: 'False', type: Running}], progress: N/A}}
events:
  [{count: 25, involvedObject: {apiVersion: v1, kind: PersistentVolumeClaim, name: cqprime, namespace: f2, uid: 9c8a825c-0202-4565-964b-c3b9e5560688},
  lastTimestamp: '2026-12-25T16:47:22Z', message: 'persistentvolumeclaims "prime-9c8a825c-0202-4565-964b-c3b9e5560688" is
  forbidden: exceeded quota: q, requested: requests.storage=1138166334, used: requests.storage=1471613502, limited: requests.storage=2Gi',
  reason: ErrCreatingPVCPrime, type: Warning}, {count: 1, involvedObject: {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume,
  name: cqprime, namespace: f2, uid: 7d4358ea-c71e-41a3-89bd-fc2006543f02}, lastTimestamp: '2026-12-25T16:46:58Z', message: PVC
  cqprime Pending, reason: Pending, type: Normal}, {count: 25, involvedObject: {apiVersion: v1, kind: PersistentVolumeClaim,
  name: cqprime, namespace: f2, uid: 9c8a825c-0202-4565-964b-c3b9e5560688}, lastTimestamp: '2026-12-25T16:48:12Z', message: "Waiting
  for a volume to be created either by the external provisioner 'csi.test' or manually by the system administrator. If volume
  creation is delayed, please verify that the provisioner is running and correctly registered.", reason: ExternalProvisioning,
  type: Normal}]
pvc:
  {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {annotations: {cdi.kubevirt.io/createdForDataVolume: 7d4358ea-c71e-41a3-89bd-fc2006543f02,
  cdi.kubevirt.io/storage.contentType: kubevirt, cdi.kubevirt.io/storage.pod.restarts: '0', cdi.kubevirt.io/storage.preallocation.requested: 'false',
  cdi.kubevirt.io/storage.usePopulator: 'true', vmflow.io/managed: 'true'}, labels: {alerts.k8s.io/KubePersistentVolumeFillingUp: disabled,
  app: containerized-data-importer, app.kubernetes.io/component: storage, app.kubernetes.io/managed-by: cdi-controller},
  name: cqprime, namespace: f2, ownerReferences: [{apiVersion: cdi.kubevirt.io/v1beta1, controller: true, kind: DataVolume,
  name: cqprime, uid: 7d4358ea-c71e-41a3-89bd-fc2006543f02}], uid: 9c8a825c-0202-4565-964b-c3b9e5560688}, spec: {accessModes: [
  ReadWriteOnce], dataSource: {apiGroup: cdi.kubevirt.io, kind: VolumeImportSource, name: volume-import-source-7d4358ea-c71e-41a3-89bd-fc2006543f02},
  dataSourceRef: {apiGroup: cdi.kubevirt.io, kind: VolumeImportSource, name: volume-import-source-7d4358ea-c71e-41a3-89bd-fc2006543f02},
  resources: {requests: {storage: '1138166334'}}, storageClassName: csi, volumeMode: Filesystem}, status: {phase: Pending}}
