dv:
  {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {annotations: {cdi.kubevirt.io/cloneType: copy, cdi.kubevirt.io/storage.clone.token: (removed),
  cdi.kubevirt.io/storage.usePopulator: 'false', vmflow.io/managed: 'true'}, generation: 1, name: inuse, namespace: f1,
  uid: f4863e39-ad4e-4c97-a591-2b084fb2e6a8}, spec: {source: {pvc: {name: busy-root, namespace: f1}}, storage: {resources: {
  requests: {storage: 1Gi}}}}, status: {claimName: inuse, conditions: [{lastTransitionTime: '2026-12-25T16:46:59Z', message: PVC
  inuse Bound, reason: Bound, status: 'True', type: Bound}, {lastTransitionTime: '2026-12-25T16:46:56Z', reason: TransferRunning,
  status: 'False', type: Ready}, {lastTransitionTime: '2026-12-25T16:47:11Z', reason: Pod is running, status: 'True', type: Running}],
  phase: CloneInProgress, progress: N/A}}
events:
  [{count: 2, involvedObject: {apiVersion: v1, kind: PersistentVolumeClaim, name: inuse, namespace: f1, uid: cc9a57cd-1065-46dd-87b9-86eaf5f23da3},
  lastTimestamp: '2026-12-25T16:46:56Z', message: In tree storage class does not support snapshot/clone, reason: NoPopulator,
  type: Warning}, {count: 2, involvedObject: {apiVersion: v1, kind: PersistentVolumeClaim, name: inuse, namespace: f1, uid: cc9a57cd-1065-46dd-87b9-86eaf5f23da3},
  lastTimestamp: '2026-12-25T16:46:55Z', message: "Waiting for a volume to be created either by the external provisioner
  'plain.test' or manually by the system administrator. If volume creation is delayed, please verify that the provisioner
  is running and correctly registered.", reason: ExternalProvisioning, type: Normal}, {count: 1, involvedObject: {apiVersion: cdi.kubevirt.io/v1beta1,
  kind: DataVolume, name: inuse, namespace: f1, uid: f4863e39-ad4e-4c97-a591-2b084fb2e6a8}, lastTimestamp: '2026-12-25T16:46:56Z',
  message: PVC inuse Pending, reason: Pending, type: Normal}, {count: 1, involvedObject: {apiVersion: cdi.kubevirt.io/v1beta1,
  kind: DataVolume, name: inuse, namespace: f1, uid: f4863e39-ad4e-4c97-a591-2b084fb2e6a8}, lastTimestamp: '2026-12-25T16:47:00Z',
  message: PVC inuse Bound, reason: Bound, type: Normal}, {count: 2, involvedObject: {apiVersion: cdi.kubevirt.io/v1beta1,
  kind: DataVolume, name: inuse, namespace: f1, uid: f4863e39-ad4e-4c97-a591-2b084fb2e6a8}, lastTimestamp: '2026-12-25T16:47:11Z',
  message: Cloning from f1/busy-root into f1/inuse in progress, reason: CloneInProgress, type: Normal}, {count: 25, involvedObject: {
  apiVersion: v1, kind: PersistentVolumeClaim, name: inuse, namespace: f1, uid: cc9a57cd-1065-46dd-87b9-86eaf5f23da3}, lastTimestamp: '2026-12-25T16:47:57Z',
  message: pod f1/virt-launcher-busy-mv7hv using PersistentVolumeClaim busy-root, reason: CloneSourceInUse, type: Warning}]
pvc:
  {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {annotations: {cdi.kubevirt.io/cloneFallbackReason: In tree storage
  class does not support snapshot/clone, cdi.kubevirt.io/cloneType: copy, cdi.kubevirt.io/createdForDataVolume: f4863e39-ad4e-4c97-a591-2b084fb2e6a8,
  cdi.kubevirt.io/storage.condition.running: 'true', cdi.kubevirt.io/storage.condition.running.message: '', cdi.kubevirt.io/storage.condition.running.reason: Pod
  is running, cdi.kubevirt.io/storage.contentType: kubevirt, cdi.kubevirt.io/storage.pod.phase: Running, cdi.kubevirt.io/storage.pod.ready: 'true',
  cdi.kubevirt.io/storage.pod.restarts: '0', cdi.kubevirt.io/storage.preallocation.requested: 'false', cdi.kubevirt.io/storage.sourceClonePodName: cc9a57cd-1065-46dd-87b9-86eaf5f23da3-source-pod,
  cdi.kubevirt.io/storage.uploadPodName: cdi-upload-inuse, cdi.kubevirt.io/storage.usePopulator: 'false', cdi.kubevirt.io/uploadClientName: f1/busy-root-f1/inuse,
  k8s.io/CloneRequest: f1/busy-root, pv.kubernetes.io/bind-completed: yes, pv.kubernetes.io/bound-by-controller: yes, vmflow.io/managed: 'true'},
  labels: {alerts.k8s.io/KubePersistentVolumeFillingUp: disabled, app: containerized-data-importer, app.kubernetes.io/component: storage,
  app.kubernetes.io/managed-by: cdi-controller}, name: inuse, namespace: f1, ownerReferences: [{apiVersion: cdi.kubevirt.io/v1beta1,
  controller: true, kind: DataVolume, name: inuse, uid: f4863e39-ad4e-4c97-a591-2b084fb2e6a8}], uid: cc9a57cd-1065-46dd-87b9-86eaf5f23da3},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: '1138166334'}}, storageClassName: standard, volumeMode: Filesystem,
  volumeName: pvc-cc9a57cd-1065-46dd-87b9-86eaf5f23da3}, status: {accessModes: [ReadWriteOnce], capacity: {storage: '1138166334'},
  phase: Bound}}
