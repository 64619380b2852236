db-root: {dv: {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {annotations: {cdi.kubevirt.io/storage.usePopulator: 'true'}, generation: 1,
  name: db-root, namespace: vms, resourceVersion: '6701', uid: 4e0a7a58-c521-40cd-a928-5efd68adc2e9}, spec: {source: {http: {url: https://images.example/ubuntu-22.04.qcow2}},
  storage: {resources: {requests: {storage: 10Gi}}}}, status: {claimName: db-root, conditions: [{lastTransitionTime: '2026-12-31T00:53:47Z', message: 'target
  PVC db-root Pending and [prime-19a30944-b33a-48dc-b39e-00884a925a41] : External provisioner is provisioning volume for claim "vms/prime-19a30944-b33a-48dc-b39e-00884a925a41"',
  reason: Pending, status: 'False', type: Bound}, {lastTransitionTime: '2026-12-31T00:53:47Z', status: 'False', type: Ready}, {lastTransitionTime: '2026-12-31T00:58:42Z',
  reason: ContainerCreating, status: 'False', type: Running}], phase: ImportScheduled, progress: N/A}}}
