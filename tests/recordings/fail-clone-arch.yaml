dv:
  {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {annotations: {cdi.kubevirt.io/storage.clone.token: (removed),
  cdi.kubevirt.io/storage.usePopulator: 'false', vmflow.io/managed: 'true'}, generation: 1, name: clone-arch, namespace: f1,
  uid: 52e4bfaf-26ba-41c0-b774-8ed6e5128159}, spec: {contentType: archive, source: {pvc: {name: big, namespace: f1}}, storage: {
  resources: {requests: {storage: 4Gi}}}}, status: {conditions: [{lastTransitionTime: '2026-12-25T16:46:56Z', message: "The
  clone doesn't meet the validation requirements: Source contentType (kubevirt) and target contentType (archive) do not
  match", reason: CloneValidationFailed, status: 'False', type: Bound}, {lastTransitionTime: '2026-12-25T16:46:56Z', message: "The
  clone doesn't meet the validation requirements: Source contentType (kubevirt) and target contentType (archive) do not
  match", reason: CloneValidationFailed, status: 'False', type: Ready}, {lastTransitionTime: '2026-12-25T16:46:56Z', status: 'False',
  type: Running}]}}
events:
  [{count: 2, involvedObject: {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, name: clone-arch, namespace: f1, uid: 52e4bfaf-26ba-41c0-b774-8ed6e5128159},
  lastTimestamp: '2026-12-25T16:46:57Z', message: "The clone doesn't meet the validation requirements: Source contentType
  (kubevirt) and target contentType (archive) do not match", reason: CloneValidationFailed, type: Normal}]
