dv:
  {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {annotations: {cdi.kubevirt.io/cloneType: copy, cdi.kubevirt.io/storage.clone.token: (removed),
  cdi.kubevirt.io/storage.usePopulator: 'true', vmflow.io/managed: 'true'}, generation: 1, name: cinuse, namespace: f1,
  uid: b1e6689d-ac25-49eb-a7e2-a509a91fe2eb}, spec: {source: {pvc: {name: busy-root, namespace: f1}}, storage: {resources: {
  requests: {storage: 1Gi}}, storageClassName: csi}}, status: {claimName: cinuse, conditions: [{lastTransitionTime: '2026-12-25T16:46:48Z',
  message: "target PVC cinuse Pending and Waiting for a volume to be created either by the external provisioner 'csi.test'
  or manually by the system administrator. If volume creation is delayed, please verify that the provisioner is running
  and correctly registered.", reason: Pending, status: 'False', type: Bound}, {lastTransitionTime: '2026-12-25T16:46:48Z',
  reason: TransferRunning, status: 'False', type: Ready}, {lastTransitionTime: '2026-12-25T16:47:01Z', reason: Pod is running,
  status: 'True', type: Running}], phase: CloneInProgress, progress: N/A}}
events:
  [{count: 2, involvedObject: {apiVersion: v1, kind: PersistentVolumeClaim, name: cinuse, namespace: f1, uid: 0be3a353-2ce7-43f9-bac2-485fd53b4f2d},
  lastTimestamp: '2026-12-25T16:46:50Z', message: 'Error saving claim: Operation cannot be fulfilled on persistentvolumeclaims
  "cinuse": the object has been modified; please apply your changes to the latest version and try again', reason: ProvisioningFailed,
  type: Warning}, {count: 2, involvedObject: {apiVersion: v1, kind: PersistentVolumeClaim, name: cinuse, namespace: f1,
  uid: 0be3a353-2ce7-43f9-bac2-485fd53b4f2d}, lastTimestamp: '2026-12-25T16:46:48Z', message: No compatible volumesnapshotclass
  found, reason: NoVolumeSnapshotClass, type: Warning}, {count: 1, involvedObject: {apiVersion: cdi.kubevirt.io/v1beta1,
  kind: DataVolume, name: cinuse, namespace: f1, uid: b1e6689d-ac25-49eb-a7e2-a509a91fe2eb}, lastTimestamp: '2026-12-25T16:46:48Z',
  message: Cloning from f1/busy-root into f1/cinuse scheduled, reason: CloneScheduled, type: Normal}, {count: 1, involvedObject: {
  apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, name: cinuse, namespace: f1, uid: b1e6689d-ac25-49eb-a7e2-a509a91fe2eb},
  lastTimestamp: '2026-12-25T16:46:48Z', message: PVC cinuse Pending, reason: Pending, type: Normal}, {count: 2, involvedObject: {
  apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, name: cinuse, namespace: f1, uid: b1e6689d-ac25-49eb-a7e2-a509a91fe2eb},
  lastTimestamp: '2026-12-25T16:46:49Z', message: Clone Pending, reason: Pending, type: Warning}, {count: 2, involvedObject: {
  apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, name: cinuse, namespace: f1, uid: b1e6689d-ac25-49eb-a7e2-a509a91fe2eb},
  lastTimestamp: '2026-12-25T16:46:49Z', message: Cloning from f1/busy-root into f1/cinuse in progress, reason: CloneInProgress,
  type: Normal}, {count: 1, involvedObject: {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, name: cinuse, namespace: f1,
  uid: b1e6689d-ac25-49eb-a7e2-a509a91fe2eb}, lastTimestamp: '2026-12-25T16:46:50Z', message: target PVC cinuse Pending
  and No compatible volumesnapshotclass found, reason: Pending, type: Normal}, {count: 10, involvedObject: {apiVersion: v1,
  kind: PersistentVolumeClaim, name: cinuse, namespace: f1, uid: 0be3a353-2ce7-43f9-bac2-485fd53b4f2d}, lastTimestamp: '2026-12-25T16:46:58Z',
  message: "[tmp-pvc-0be3a353-2ce7-43f9-bac2-485fd53b4f2d] : Waiting for a volume to be created either by the external provisioner
  'csi.test' or manually by the system administrator. If volume creation is delayed, please verify that the provisioner
  is running and correctly registered.", reason: ExternalProvisioning, type: Normal}, {count: 25, involvedObject: {apiVersion: v1,
  kind: PersistentVolumeClaim, name: cinuse, namespace: f1, uid: 0be3a353-2ce7-43f9-bac2-485fd53b4f2d}, lastTimestamp: '2026-12-25T16:47:53Z',
  message: "Waiting for a volume to be created either by the external provisioner 'csi.test' or manually by the system administrator.
  If volume creation is delayed, please verify that the provisioner is running and correctly registered.", reason: ExternalProvisioning,
  type: Normal}, {count: 1, involvedObject: {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, name: cinuse, namespace: f1,
  uid: b1e6689d-ac25-49eb-a7e2-a509a91fe2eb}, lastTimestamp: '2026-12-25T16:46:54Z', message: 'target PVC cinuse Pending
  and Error saving claim: Operation cannot be fulfilled on persistentvolumeclaims "cinuse": the object has been modified;
  please apply your changes to the latest version and try again', reason: Pending, type: Normal}, {count: 25, involvedObject: {
  apiVersion: v1, kind: PersistentVolumeClaim, name: cinuse, namespace: f1, uid: 0be3a353-2ce7-43f9-bac2-485fd53b4f2d},
  lastTimestamp: '2026-12-25T16:47:47Z', message: pod f1/virt-launcher-busy-mv7hv using PersistentVolumeClaim busy-root,
  reason: CloneSourceInUse, type: Warning}, {count: 3, involvedObject: {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume,
  name: cinuse, namespace: f1, uid: b1e6689d-ac25-49eb-a7e2-a509a91fe2eb}, lastTimestamp: '2026-12-25T16:47:54Z', message: "target
  PVC cinuse Pending and Waiting for a volume to be created either by the external provisioner 'csi.test' or manually by
  the system administrator. If volume creation is delayed, please verify that the provisioner is running and correctly registered.",
  reason: Pending, type: Normal}, {count: 2, involvedObject: {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, name: cinuse,
  namespace: f1, uid: b1e6689d-ac25-49eb-a7e2-a509a91fe2eb}, lastTimestamp: '2026-12-25T16:47:51Z', message: target PVC
  cinuse Pending and pod f1/virt-launcher-busy-mv7hv using PersistentVolumeClaim busy-root, reason: Pending, type: Normal}]
pvc:
  {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {annotations: {cdi.kubevirt.io/cloneFallbackReason: No compatible
  volumesnapshotclass found, cdi.kubevirt.io/clonePhase: HostClone, cdi.kubevirt.io/cloneType: copy, cdi.kubevirt.io/createdForDataVolume: b1e6689d-ac25-49eb-a7e2-a509a91fe2eb,
  cdi.kubevirt.io/storage.condition.bound: 'false', cdi.kubevirt.io/storage.condition.bound.message: "Waiting for a volume
  to be created either by the external provisioner 'csi.test' or manually by the system administrator. If volume creation
  is delayed, please verify that the provisioner is running and correctly registered.", cdi.kubevirt.io/storage.condition.bound.reason: Pending,
  cdi.kubevirt.io/storage.condition.running: 'true', cdi.kubevirt.io/storage.condition.running.message: '', cdi.kubevirt.io/storage.condition.running.reason: Pod
  is running, cdi.kubevirt.io/storage.contentType: kubevirt, cdi.kubevirt.io/storage.pod.restarts: '0', cdi.kubevirt.io/storage.preallocation.requested: 'false',
  cdi.kubevirt.io/storage.usePopulator: 'true', vmflow.io/managed: 'true'}, labels: {alerts.k8s.io/KubePersistentVolumeFillingUp: disabled,
  app: containerized-data-importer, app.kubernetes.io/component: storage, app.kubernetes.io/managed-by: cdi-controller},
  name: cinuse, namespace: f1, ownerReferences: [{apiVersion: cdi.kubevirt.io/v1beta1, controller: true, kind: DataVolume,
  name: cinuse, uid: b1e6689d-ac25-49eb-a7e2-a509a91fe2eb}], uid: 0be3a353-2ce7-43f9-bac2-485fd53b4f2d}, spec: {accessModes: [
  ReadWriteOnce], dataSource: {apiGroup: cdi.kubevirt.io, kind: VolumeCloneSource, name: volume-clone-source-b1e6689d-ac25-49eb-a7e2-a509a91fe2eb},
  dataSourceRef: {apiGroup: cdi.kubevirt.io, kind: VolumeCloneSource, name: volume-clone-source-b1e6689d-ac25-49eb-a7e2-a509a91fe2eb},
  resources: {requests: {storage: '1138166334'}}, storageClassName: csi, volumeMode: Filesystem}, status: {phase: Pending}}
