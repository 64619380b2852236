dv:
  {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {annotations: {cdi.kubevirt.io/storage.clone.token: (removed),
  cdi.kubevirt.io/storage.extended.clone.token: (removed), cdi.kubevirt.io/storage.usePopulator: 'true', vmflow.io/managed: 'true'},
  generation: 1, name: xsnap, namespace: b1, uid: 2c90baae-47b5-4d4b-947e-32893a513e30}, spec: {source: {snapshot: {name: gold,
  namespace: b-gold}}, storage: {resources: {requests: {storage: 1Gi}}, storageClassName: csi}}, status: {conditions: [
   {lastTransitionTime: '2026-12-25T16:47:51Z', message: "The clone doesn't meet the validation requirements: target resources
  requests storage size is smaller than the source 1073741824 < 1138166334", reason: CloneValidationFailed, status: 'False',
  type: Bound}, {lastTransitionTime: '2026-12-25T16:47:51Z', message: "The clone doesn't meet the validation requirements:
  target resources requests storage size is smaller than the source 1073741824 < 1138166334", reason: CloneValidationFailed,
  status: 'False', type: Ready}, {lastTransitionTime: '2026-12-25T16:47:51Z', status: 'False', type: Running}], phase: Pending}}
