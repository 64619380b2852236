bareclone: {pvc: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {annotations: {cdi.kubevirt.io/storage.condition.running: 'true', cdi.kubevirt.io/storage.condition.running.message: '',
  cdi.kubevirt.io/storage.condition.running.reason: Pod is running, cdi.kubevirt.io/storage.condition.source.running: 'true', cdi.kubevirt.io/storage.condition.source.running.message: "VOLUME_MODE=filesystem\n\
  MOUNT_POINT=/var/run/cdi/clone/source\n/var/run/cdi/clone/source /home/cdi-cloner\nNot preallocating filesystem, uploading only used bytes\nUPLOAD_BYTES=3149824\n\
  I1231 01:26:49.843268      11 clone-source.go:223] content-type is \"filesystem-clone\"\nI1231 01:26:49.874705      11 clone-source.go:224] mount
  is \"/var/run/cdi/clone/source\"\nI1231 01:26:49.874759      11 clone-source.go:225] upload-bytes is 3149824\nF1231 01:26:49.874933      11 clone-source.go:67]
  Error getting env var OWNER_UID\n", cdi.kubevirt.io/storage.condition.source.running.reason: Error, cdi.kubevirt.io/storage.pod.phase: Running,
  cdi.kubevirt.io/storage.pod.ready: 'true', cdi.kubevirt.io/storage.pod.restarts: '2', cdi.kubevirt.io/storage.sourceClonePodName: c48c39ee-684d-4750-bd22-f37dd11ec19a-source-pod,
  cdi.kubevirt.io/storage.uploadPodName: cdi-upload-bareclone, cdi.kubevirt.io/uploadClientName: vms/bare-vms/bareclone, k8s.io/CloneRequest: vms/bare},
  name: bareclone, namespace: vms, resourceVersion: '15200', uid: c48c39ee-684d-4750-bd22-f37dd11ec19a}, spec: {accessModes: [ReadWriteOnce], resources: {
  requests: {storage: 100Mi}}, storageClassName: standard, volumeMode: Filesystem, volumeName: pvc-c48c39ee-684d-4750-bd22-f37dd11ec19a}, status: {
  accessModes: [ReadWriteOnce], capacity: {storage: 100Mi}, phase: Bound}}}
