badsum: {dv: {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {annotations: {cdi.kubevirt.io/storage.usePopulator: 'true'}, generation: 1,
  name: badsum, namespace: vms, resourceVersion: '7525', uid: e31e0d50-6e3d-4930-930e-74df4c176fb2}, spec: {source: {http: {checksum: sha256:0000000000000000000000000000000000000000000000000000000000000000,
  url: https://images.example/data.qcow2}}, storage: {resources: {requests: {storage: 100Mi}}}}, status: {claimName: badsum, conditions: [{lastTransitionTime: '2026-12-31T00:53:44Z',
  message: 'target PVC badsum Pending and [prime-b8a7be5c-7ec6-4133-9194-73c828f1ce2f] : Unable to process data: Unable to transfer source data
  to scratch space: checksum validation failed: checksum mismatch: expected sha256:0000000000000000000000000000000000000000000000000000000000000000,
  calculated sha256:1a960dd4b544da67a93795d7a6246b9c2ac8c099af15064408385e9aa7cc7b10', reason: Pending, status: 'False', type: Bound}, {lastTransitionTime: '2026-12-31T00:53:44Z',
  status: 'False', type: Ready}, {lastTransitionTime: '2026-12-31T01:02:32Z', message: 'Unable to process data: Unable to transfer source data to
  scratch space: checksum validation failed: checksum mismatch: expected sha256:0000000000000000000000000000000000000000000000000000000000000000,
  calculated sha256:1a960dd4b544da67a93795d7a6246b9c2ac8c099af15064408385e9aa7cc7b10', reason: ChecksumError, status: 'False', type: Running}],
  phase: Failed, progress: 98.58%}}, pvc: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {annotations: {cdi.kubevirt.io/createdForDataVolume: e31e0d50-6e3d-4930-930e-74df4c176fb2,
  cdi.kubevirt.io/storage.condition.bound: 'false', cdi.kubevirt.io/storage.condition.bound.message: 'Unable to process data: Unable to transfer
  source data to scratch space: checksum validation failed: checksum mismatch: expected sha256:0000000000000000000000000000000000000000000000000000000000000000,
  calculated sha256:1a960dd4b544da67a93795d7a6246b9c2ac8c099af15064408385e9aa7cc7b10', cdi.kubevirt.io/storage.condition.bound.reason: Pending,
  cdi.kubevirt.io/storage.condition.running: 'false', cdi.kubevirt.io/storage.condition.running.message: 'Unable to process data: Unable to transfer
  source data to scratch space: checksum validation failed: checksum mismatch: expected sha256:0000000000000000000000000000000000000000000000000000000000000000,
  calculated sha256:1a960dd4b544da67a93795d7a6246b9c2ac8c099af15064408385e9aa7cc7b10', cdi.kubevirt.io/storage.condition.running.reason: ChecksumError,
  cdi.kubevirt.io/storage.contentType: kubevirt, cdi.kubevirt.io/storage.import.fatalError: 'true', cdi.kubevirt.io/storage.pod.phase: Failed, cdi.kubevirt.io/storage.pod.restarts: '0',
  cdi.kubevirt.io/storage.pod.schedulable: 'true', cdi.kubevirt.io/storage.populator.progress: 98.58%, cdi.kubevirt.io/storage.populator.pvcPrime: prime-b8a7be5c-7ec6-4133-9194-73c828f1ce2f,
  cdi.kubevirt.io/storage.preallocation.requested: 'false', cdi.kubevirt.io/storage.usePopulator: 'true'}, name: badsum, namespace: vms, ownerReferences: [
   {controller: true, kind: DataVolume, name: badsum, uid: e31e0d50-6e3d-4930-930e-74df4c176fb2}], resourceVersion: '7521', uid: b8a7be5c-7ec6-4133-9194-73c828f1ce2f},
  spec: {accessModes: [ReadWriteOnce], dataSource: {apiGroup: cdi.kubevirt.io, kind: VolumeImportSource, name: volume-import-source-e31e0d50-6e3d-4930-930e-74df4c176fb2},
  dataSourceRef: {apiGroup: cdi.kubevirt.io, kind: VolumeImportSource, name: volume-import-source-e31e0d50-6e3d-4930-930e-74df4c176fb2}, resources: {
  requests: {storage: '111149056'}}, storageClassName: standard, volumeMode: Filesystem}, status: {phase: Pending}}}
good: {dv: {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {annotations: {cdi.kubevirt.io/storage.usePopulator: 'true'}, generation: 1,
  name: good, namespace: vms, resourceVersion: '3785', uid: 93ba4ee1-5514-4002-891a-91281fc01a98}, spec: {source: {http: {url: https://images.example/data.qcow2}},
  storage: {resources: {requests: {storage: 100Mi}}}}, status: {claimName: good, conditions: [{lastTransitionTime: '2026-12-31T00:47:50Z', message: PVC
  good Bound, reason: Bound, status: 'True', type: Bound}, {lastTransitionTime: '2026-12-31T00:47:50Z', status: 'True', type: Ready}, {lastTransitionTime: '2026-12-31T00:47:43Z',
  message: Import Complete, reason: Completed, status: 'False', type: Running}], phase: Succeeded, progress: 100.0%, restartCount: 4}}, pvc: {apiVersion: v1,
  kind: PersistentVolumeClaim, metadata: {annotations: {cdi.kubevirt.io/createdForDataVolume: 93ba4ee1-5514-4002-891a-91281fc01a98, cdi.kubevirt.io/storage.condition.running: 'false',
  cdi.kubevirt.io/storage.condition.running.message: Import Complete, cdi.kubevirt.io/storage.condition.running.reason: Completed, cdi.kubevirt.io/storage.contentType: kubevirt,
  cdi.kubevirt.io/storage.pod.phase: Succeeded, cdi.kubevirt.io/storage.pod.restarts: '4', cdi.kubevirt.io/storage.pod.schedulable: 'true', cdi.kubevirt.io/storage.populator.progress: 100.0%,
  cdi.kubevirt.io/storage.populator.pvcPrime: prime-558b14a0-37ac-4a12-b164-65f64cd0fd3c, cdi.kubevirt.io/storage.preallocation.requested: 'false',
  cdi.kubevirt.io/storage.usePopulator: 'true'}, name: good, namespace: vms, ownerReferences: [{controller: true, kind: DataVolume, name: good,
  uid: 93ba4ee1-5514-4002-891a-91281fc01a98}], resourceVersion: '7208', uid: 558b14a0-37ac-4a12-b164-65f64cd0fd3c}, spec: {accessModes: [ReadWriteOnce],
  dataSource: {apiGroup: cdi.kubevirt.io, kind: VolumeImportSource, name: volume-import-source-93ba4ee1-5514-4002-891a-91281fc01a98}, dataSourceRef: {
  apiGroup: cdi.kubevirt.io, kind: VolumeImportSource, name: volume-import-source-93ba4ee1-5514-4002-891a-91281fc01a98}, resources: {requests: {
  storage: '111149056'}}, storageClassName: standard, volumeMode: Filesystem, volumeName: pvc-bf4f443a-8700-497d-9908-6b198497e820}, status: {accessModes: [
  ReadWriteOnce], capacity: {storage: 106Mi}, phase: Bound}}}
nf: {dv: {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {annotations: {cdi.kubevirt.io/storage.usePopulator: 'true'}, generation: 1,
  name: nf, namespace: vms, resourceVersion: '7548', uid: 30d8aee5-544c-4e95-bca4-aed06778a05b}, spec: {source: {http: {url: https://images.example/nothing.qcow2}},
  storage: {resources: {requests: {storage: 100Mi}}}}, status: {claimName: nf, conditions: [{lastTransitionTime: '2026-12-31T00:53:45Z', message: 'target
  PVC nf Pending and [prime-65a37490-f6ad-4238-b3d9-5c13a32c9b60] : Unable to connect to http data source: expected status code 200, got 404. Status:
  404 Not Found', reason: Pending, status: 'False', type: Bound}, {lastTransitionTime: '2026-12-31T00:53:45Z', status: 'False', type: Ready}, {
  lastTransitionTime: '2026-12-31T01:02:36Z', message: 'Unable to connect to http data source: expected status code 200, got 404. Status: 404 Not
  Found', reason: Error, status: 'False', type: Running}], phase: ImportInProgress, progress: N/A, restartCount: 3}}, pvc: {apiVersion: v1, kind: PersistentVolumeClaim,
  metadata: {annotations: {cdi.kubevirt.io/createdForDataVolume: 30d8aee5-544c-4e95-bca4-aed06778a05b, cdi.kubevirt.io/storage.condition.bound: 'false',
  cdi.kubevirt.io/storage.condition.bound.message: 'Unable to connect to http data source: expected status code 200, got 404. Status: 404 Not Found',
  cdi.kubevirt.io/storage.condition.bound.reason: Pending, cdi.kubevirt.io/storage.condition.running: 'false', cdi.kubevirt.io/storage.condition.running.message: 'Unable
  to connect to http data source: expected status code 200, got 404. Status: 404 Not Found', cdi.kubevirt.io/storage.condition.running.reason: Error,
  cdi.kubevirt.io/storage.contentType: kubevirt, cdi.kubevirt.io/storage.pod.phase: Running, cdi.kubevirt.io/storage.pod.restarts: '3', cdi.kubevirt.io/storage.pod.schedulable: 'true',
  cdi.kubevirt.io/storage.populator.pvcPrime: prime-65a37490-f6ad-4238-b3d9-5c13a32c9b60, cdi.kubevirt.io/storage.preallocation.requested: 'false',
  cdi.kubevirt.io/storage.usePopulator: 'true'}, name: nf, namespace: vms, ownerReferences: [{controller: true, kind: DataVolume, name: nf, uid: 30d8aee5-544c-4e95-bca4-aed06778a05b}],
  resourceVersion: '7547', uid: 65a37490-f6ad-4238-b3d9-5c13a32c9b60}, spec: {accessModes: [ReadWriteOnce], dataSource: {apiGroup: cdi.kubevirt.io,
  kind: VolumeImportSource, name: volume-import-source-30d8aee5-544c-4e95-bca4-aed06778a05b}, dataSourceRef: {apiGroup: cdi.kubevirt.io, kind: VolumeImportSource,
  name: volume-import-source-30d8aee5-544c-4e95-bca4-aed06778a05b}, resources: {requests: {storage: '111149056'}}, storageClassName: standard, volumeMode: Filesystem},
  status: {phase: Pending}}}
noclass: {dv: {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {generation: 1, name: noclass, namespace: vms, resourceVersion: '6908',
  uid: 0b134aed-32fc-49dc-b336-693af9ad1089}, spec: {source: {blank: {}}, storage: {resources: {requests: {storage: 100Mi}}, storageClassName: nope}},
  status: {conditions: [{lastTransitionTime: '2026-12-31T01:00:52Z', message: PVC spec is missing accessMode and no storageClass to choose profile,
  reason: ErrClaimNotValid, status: 'False', type: Bound}, {lastTransitionTime: '2026-12-31T01:00:52Z', message: PVC spec is missing accessMode
  and no storageClass to choose profile, reason: ErrClaimNotValid, status: 'False', type: Ready}, {lastTransitionTime: '2026-12-31T01:00:52Z', status: 'False',
  type: Running}]}}}
small: {dv: {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {annotations: {cdi.kubevirt.io/storage.usePopulator: 'true'}, generation: 1,
  name: small, namespace: vms, resourceVersion: '7568', uid: bd38abc4-85d3-493a-a0d1-206f0bf05f3c}, spec: {source: {http: {url: https://images.example/big.qcow2}},
  storage: {resources: {requests: {storage: 100Mi}}}}, status: {claimName: small, conditions: [{lastTransitionTime: '2026-12-31T00:53:44Z', message: 'target
  PVC small Pending and [prime-88251319-1394-4cff-a382-923e89b6feb2] : Unable to process data: Unable to convert source data to target format: virtual
  image size 5368709120 is larger than the reported available storage 111149056. A larger PVC is required', reason: Pending, status: 'False', type: Bound},
   {lastTransitionTime: '2026-12-31T00:53:44Z', status: 'False', type: Ready}, {lastTransitionTime: '2026-12-31T01:02:37Z', message: DataVolume
  too small to contain image, reason: Error, status: 'False', type: Running}], phase: ImportInProgress, progress: N/A}}, pvc: {apiVersion: v1, kind: PersistentVolumeClaim,
  metadata: {annotations: {cdi.kubevirt.io/createdForDataVolume: bd38abc4-85d3-493a-a0d1-206f0bf05f3c, cdi.kubevirt.io/storage.condition.bound: 'false',
  cdi.kubevirt.io/storage.condition.bound.message: 'Unable to process data: Unable to convert source data to target format: virtual image size 5368709120
  is larger than the reported available storage 111149056. A larger PVC is required', cdi.kubevirt.io/storage.condition.bound.reason: Pending, cdi.kubevirt.io/storage.condition.running: 'false',
  cdi.kubevirt.io/storage.condition.running.message: DataVolume too small to contain image, cdi.kubevirt.io/storage.condition.running.reason: Error,
  cdi.kubevirt.io/storage.contentType: kubevirt, cdi.kubevirt.io/storage.pod.phase: Running, cdi.kubevirt.io/storage.pod.restarts: '0', cdi.kubevirt.io/storage.pod.schedulable: 'true',
  cdi.kubevirt.io/storage.populator.pvcPrime: prime-88251319-1394-4cff-a382-923e89b6feb2, cdi.kubevirt.io/storage.preallocation.requested: 'false',
  cdi.kubevirt.io/storage.usePopulator: 'true'}, name: small, namespace: vms, ownerReferences: [{controller: true, kind: DataVolume, name: small,
  uid: bd38abc4-85d3-493a-a0d1-206f0bf05f3c}], resourceVersion: '7564', uid: 88251319-1394-4cff-a382-923e89b6feb2}, spec: {accessModes: [ReadWriteOnce],
  dataSource: {apiGroup: cdi.kubevirt.io, kind: VolumeImportSource, name: volume-import-source-bd38abc4-85d3-493a-a0d1-206f0bf05f3c}, dataSourceRef: {
  apiGroup: cdi.kubevirt.io, kind: VolumeImportSource, name: volume-import-source-bd38abc4-85d3-493a-a0d1-206f0bf05f3c}, resources: {requests: {
  storage: '111149056'}}, storageClassName: standard, volumeMode: Filesystem}, status: {phase: Pending}}}
smaller: {dv: {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {annotations: {cdi.kubevirt.io/storage.usePopulator: 'true'}, generation: 1,
  name: smaller, namespace: vms, resourceVersion: '7157', uid: b748ac17-93e0-4271-8a5e-cf0c370cd873}, spec: {source: {pvc: {name: good, namespace: vms}},
  storage: {resources: {requests: {storage: 20Mi}}}}, status: {claimName: smaller, conditions: [{lastTransitionTime: '2026-12-31T01:00:52Z', message: "target
  PVC smaller Pending and Waiting for a volume to be created either by the external provisioner 'hostpath.csi.k8s.io' or manually by the system
  administrator. If volume creation is delayed, please verify that the provisioner is running and correctly registered.", reason: Pending, status: 'False',
  type: Bound}, {lastTransitionTime: '2026-12-31T01:00:52Z', status: 'False', type: Ready}, {lastTransitionTime: '2026-12-31T01:00:52Z', message: target
  resources requests storage size is smaller than the source 22229812 < 111149056, reason: Error, status: 'False', type: Running}], phase: CloneScheduled,
  progress: N/A}}, pvc: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {annotations: {cdi.kubevirt.io/cloneError: target resources requests
  storage size is smaller than the source 22229812 < 111149056, cdi.kubevirt.io/clonePhase: Error, cdi.kubevirt.io/createdForDataVolume: b748ac17-93e0-4271-8a5e-cf0c370cd873,
  cdi.kubevirt.io/storage.condition.bound: 'false', cdi.kubevirt.io/storage.condition.bound.message: "Waiting for a volume to be created either
  by the external provisioner 'hostpath.csi.k8s.io' or manually by the system administrator. If volume creation is delayed, please verify that the
  provisioner is running and correctly registered.", cdi.kubevirt.io/storage.condition.bound.reason: Pending, cdi.kubevirt.io/storage.condition.running: 'false',
  cdi.kubevirt.io/storage.condition.running.message: target resources requests storage size is smaller than the source 22229812 < 111149056, cdi.kubevirt.io/storage.condition.running.reason: Error,
  cdi.kubevirt.io/storage.contentType: kubevirt, cdi.kubevirt.io/storage.pod.restarts: '0', cdi.kubevirt.io/storage.preallocation.requested: 'false',
  cdi.kubevirt.io/storage.usePopulator: 'true'}, name: smaller, namespace: vms, ownerReferences: [{controller: true, kind: DataVolume, name: smaller,
  uid: b748ac17-93e0-4271-8a5e-cf0c370cd873}], resourceVersion: '7154', uid: b9553880-70bb-4fbc-8093-4d55b79ab7b0}, spec: {accessModes: [ReadWriteOnce],
  dataSource: {apiGroup: cdi.kubevirt.io, kind: VolumeCloneSource, name: volume-clone-source-b748ac17-93e0-4271-8a5e-cf0c370cd873}, dataSourceRef: {
  apiGroup: cdi.kubevirt.io, kind: VolumeCloneSource, name: volume-clone-source-b748ac17-93e0-4271-8a5e-cf0c370cd873}, resources: {requests: {storage: '22229812'}},
  storageClassName: standard, volumeMode: Filesystem}, status: {phase: Pending}}}
wffc: {dv: {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {annotations: {cdi.kubevirt.io/storage.usePopulator: 'true'}, generation: 1,
  name: wffc, namespace: vms, resourceVersion: '6904', uid: e07a928e-e43e-479f-ab21-54365ba2fe97}, spec: {source: {blank: {}}, storage: {resources: {
  requests: {storage: 100Mi}}, storageClassName: local}}, status: {claimName: wffc, conditions: [{lastTransitionTime: '2026-12-31T01:00:52Z', message: PVC
  wffc Pending, reason: Pending, status: 'False', type: Bound}, {lastTransitionTime: '2026-12-31T01:00:52Z', status: 'False', type: Ready}, {lastTransitionTime: '2026-12-31T01:00:52Z',
  status: 'False', type: Running}], phase: PendingPopulation, progress: N/A}}, pvc: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {annotations: {
  cdi.kubevirt.io/createdForDataVolume: e07a928e-e43e-479f-ab21-54365ba2fe97, cdi.kubevirt.io/storage.contentType: kubevirt, cdi.kubevirt.io/storage.pod.restarts: '0',
  cdi.kubevirt.io/storage.preallocation.requested: 'false', cdi.kubevirt.io/storage.usePopulator: 'true'}, name: wffc, namespace: vms, ownerReferences: [
   {controller: true, kind: DataVolume, name: wffc, uid: e07a928e-e43e-479f-ab21-54365ba2fe97}], resourceVersion: '6894', uid: baad8410-c9b0-4f6e-bb70-b7cae27a197d},
  spec: {accessModes: [ReadWriteOnce], dataSource: {apiGroup: cdi.kubevirt.io, kind: VolumeImportSource, name: volume-import-source-e07a928e-e43e-479f-ab21-54365ba2fe97},
  dataSourceRef: {apiGroup: cdi.kubevirt.io, kind: VolumeImportSource, name: volume-import-source-e07a928e-e43e-479f-ab21-54365ba2fe97}, resources: {
  requests: {storage: '111149056'}}, storageClassName: local, volumeMode: Filesystem}, status: {phase: Pending}}}
