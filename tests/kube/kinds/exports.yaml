# Read back from Kubernetes 1.34.3 under the controllers and webhooks of KubeVirt (d923fdb8) and CDI (c07cdb6f).
# Managed fields, clone tokens and most of each status are left out.
copied-claim:
  apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      cdi.kubevirt.io/cloneFallbackReason: In tree storage class does not support snapshot/clone
      cdi.kubevirt.io/cloneType: copy
      cdi.kubevirt.io/createdForDataVolume: f4863e39-ad4e-4c97-a591-2b084fb2e6a8
      cdi.kubevirt.io/storage.condition.running: 'true'
      cdi.kubevirt.io/storage.condition.running.message: ''
      cdi.kubevirt.io/storage.condition.running.reason: Pod is running
      cdi.kubevirt.io/storage.contentType: kubevirt
      cdi.kubevirt.io/storage.pod.phase: Running
      cdi.kubevirt.io/storage.pod.ready: 'true'
      cdi.kubevirt.io/storage.pod.restarts: '0'
      cdi.kubevirt.io/storage.preallocation.requested: 'false'
      cdi.kubevirt.io/storage.sourceClonePodName: cc9a57cd-1065-46dd-87b9-86eaf5f23da3-source-pod
      cdi.kubevirt.io/storage.uploadPodName: cdi-upload-inuse
      cdi.kubevirt.io/storage.usePopulator: 'false'
      cdi.kubevirt.io/uploadClientName: f1/busy-root-f1/inuse
      k8s.io/CloneRequest: f1/busy-root
      pv.kubernetes.io/bind-completed: yes
      pv.kubernetes.io/bound-by-controller: yes
      vmflow.io/managed: 'true'
      volume.beta.kubernetes.io/storage-provisioner: plain.test
      volume.kubernetes.io/storage-provisioner: plain.test
    creationTimestamp: '2026-12-25T16:46:55Z'
    finalizers:
    - kubernetes.io/pvc-protection
    - cdi.kubevirt.io/cloneSource
    labels:
      alerts.k8s.io/KubePersistentVolumeFillingUp: disabled
      app: containerized-data-importer
      app.kubernetes.io/component: storage
      app.kubernetes.io/managed-by: cdi-controller
    name: inuse
    namespace: f1
    ownerReferences:
    - apiVersion: cdi.kubevirt.io/v1beta1
      blockOwnerDeletion: true
      controller: true
      kind: DataVolume
      name: inuse
      uid: f4863e39-ad4e-4c97-a591-2b084fb2e6a8
    resourceVersion: '10299'
    uid: cc9a57cd-1065-46dd-87b9-86eaf5f23da3
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: '1138166334'
    storageClassName: standard
    volumeMode: Filesystem
    volumeName: pvc-cc9a57cd-1065-46dd-87b9-86eaf5f23da3
  status:
    capacity:
      storage: '1138166334'
    phase: Bound
pool-member:
  apiVersion: kubevirt.io/v1
  kind: VirtualMachine
  metadata:
    annotations:
      kubevirt.io/latest-observed-api-version: v1
      kubevirt.io/storage-observed-api-version: v1
    creationTimestamp: '2026-12-25T16:44:24Z'
    finalizers:
    - pool.kubevirt.io/finalizer
    - kubevirt.io/virtualMachineControllerFinalize
    generation: 1
    labels:
      env: dev
      kubevirt.io/vm-pool-revision-name: keep-1
      p: keep
    name: keep-0
    namespace: p1
    ownerReferences:
    - apiVersion: pool.kubevirt.io/v1beta1
      blockOwnerDeletion: true
      controller: true
      kind: VirtualMachinePool
      name: keep
      uid: 2afbf650-a5fc-4fb6-9630-a0e70b33c396
    resourceVersion: '5702'
    uid: d59e5c83-cb02-4532-ad58-b4ec345768ad
  spec:
    dataVolumeTemplates:
    - metadata:
        name: keep-root-0
      spec:
        source:
          http:
            url: http://127.0.0.1:1/a.img
        storage:
          resources:
            requests:
              storage: 1Gi
          storageClassName: standard
    runStrategy: Always
    template:
      metadata:
        annotations:
          kubevirt.io/pci-topology-version: v3
        labels:
          a: b
          kubevirt.io/vm-pool-revision-name: keep-1
      spec:
        architecture: amd64
        domain:
          devices:
            disks:
            - disk:
                bus: virtio
              name: root
          firmware:
            serial: 988d7797-c67c-4ef6-915b-a8029cb83fcc
            uuid: ca2c3e19-8481-4837-9a84-0d431a253089
          machine:
            type: q35
          memory:
            guest: 256Mi
          resources: {}
        volumes:
        - dataVolume:
            name: keep-root-0
          name: root
  status:
    printableStatus: Running
populated-claim:
  apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      cdi.kubevirt.io/clonePhase: Succeeded
      cdi.kubevirt.io/cloneType: snapshot
      cdi.kubevirt.io/createdForDataVolume: 5b220543-c91b-48b9-a3cd-df03bf4c5217
      cdi.kubevirt.io/storage.condition.running: 'false'
      cdi.kubevirt.io/storage.condition.running.message: Clone Complete
      cdi.kubevirt.io/storage.condition.running.reason: Completed
      cdi.kubevirt.io/storage.contentType: kubevirt
      cdi.kubevirt.io/storage.pod.restarts: '0'
      cdi.kubevirt.io/storage.populator.progress: 100.0%
      cdi.kubevirt.io/storage.preallocation.requested: 'false'
      cdi.kubevirt.io/storage.usePopulator: 'true'
      pv.kubernetes.io/bind-completed: yes
      pv.kubernetes.io/bound-by-controller: yes
      vmflow.io/managed: 'true'
      volume.beta.kubernetes.io/storage-provisioner: csi.test
      volume.kubernetes.io/storage-provisioner: csi.test
    creationTimestamp: '2026-12-25T16:46:00Z'
    finalizers:
    - kubernetes.io/pvc-protection
    labels:
      alerts.k8s.io/KubePersistentVolumeFillingUp: disabled
      app: containerized-data-importer
      app.kubernetes.io/component: storage
      app.kubernetes.io/managed-by: cdi-controller
    name: o-clone
    namespace: m1
    resourceVersion: '8632'
    uid: dd2a6ba9-c173-4443-aef6-314a773e6472
  spec:
    accessModes:
    - ReadWriteOnce
    dataSource:
      apiGroup: cdi.kubevirt.io
      kind: VolumeCloneSource
      name: volume-clone-source-5b220543-c91b-48b9-a3cd-df03bf4c5217
    dataSourceRef:
      apiGroup: cdi.kubevirt.io
      kind: VolumeCloneSource
      name: volume-clone-source-5b220543-c91b-48b9-a3cd-df03bf4c5217
    resources:
      requests:
        storage: '1138166334'
    storageClassName: csi
    volumeMode: Filesystem
    volumeName: pvc-1da920f2-9b36-43fd-bed7-215805f0ceba
  status:
    capacity:
      storage: '1138166334'
    phase: Bound
restored-claim:
  apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      cdi.kubevirt.io/storage.contentType: kubevirt
      cdi.kubevirt.io/storage.populatedFor: ip-root
      pv.kubernetes.io/bind-completed: yes
      pv.kubernetes.io/bound-by-controller: yes
      restore.kubevirt.io/lastRestoreUID: ip-92d943f8-3685-4355-9c6d-77c201aebd37
      restore.kubevirt.io/name: ip
    creationTimestamp: '2026-12-25T16:50:12Z'
    finalizers:
    - kubernetes.io/pvc-protection
    labels:
      alerts.k8s.io/KubePersistentVolumeFillingUp: disabled
      app: containerized-data-importer
      app.kubernetes.io/component: storage
      app.kubernetes.io/managed-by: cdi-controller
      kubevirt.io/created-by: 34aa8a21-0b0e-43c1-a34c-216168af3372
      restore.kubevirt.io/source-vm-name: ip
      restore.kubevirt.io/source-vm-namespace: s3
    name: ip-root
    namespace: s3
    ownerReferences:
    - apiVersion: cdi.kubevirt.io/v1beta1
      blockOwnerDeletion: true
      controller: true
      kind: DataVolume
      name: ip-root
      uid: 2b7c742c-9771-41ed-982e-fe7c40b9b807
    resourceVersion: '17335'
    uid: 0e7940dc-c1fb-458a-b68d-16af8eeee4eb
  spec:
    accessModes:
    - ReadWriteOnce
    dataSource:
      apiGroup: snapshot.storage.k8s.io
      kind: VolumeSnapshot
      name: vmsnapshot-bddb88d0-40e8-423e-bee3-ef26527f3681-volume-root
    dataSourceRef:
      apiGroup: snapshot.storage.k8s.io
      kind: VolumeSnapshot
      name: vmsnapshot-bddb88d0-40e8-423e-bee3-ef26527f3681-volume-root
    resources:
      requests:
        storage: '1138166334'
    storageClassName: csi
    volumeMode: Filesystem
    volumeName: pvc-0e7940dc-c1fb-458a-b68d-16af8eeee4eb
  status:
    capacity:
      storage: '1138166334'
    phase: Bound
restored-volume:
  apiVersion: cdi.kubevirt.io/v1beta1
  kind: DataVolume
  metadata:
    annotations:
      cdi.kubevirt.io/allowClaimAdoption: 'true'
      cdi.kubevirt.io/storage.prePopulated: ip-root
      cdi.kubevirt.io/storage.usePopulator: 'true'
      restore.kubevirt.io/name: ip
    creationTimestamp: '2026-12-25T16:46:40Z'
    generation: 1
    labels:
      kubevirt.io/created-by: 34aa8a21-0b0e-43c1-a34c-216168af3372
    name: ip-root
    namespace: s3
    ownerReferences:
    - apiVersion: kubevirt.io/v1
      blockOwnerDeletion: true
      controller: true
      kind: VirtualMachine
      name: ip
      uid: 34aa8a21-0b0e-43c1-a34c-216168af3372
    resourceVersion: '17339'
    uid: 2b7c742c-9771-41ed-982e-fe7c40b9b807
  spec:
    source:
      http:
        url: http://127.0.0.1:1/a.img
    storage:
      resources:
        requests:
          storage: 1Gi
      storageClassName: csi
  status:
    phase: Succeeded
