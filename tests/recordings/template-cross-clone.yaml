vm:
  {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {annotations: {}, generation: 1, name: tx, namespace: b1,
  uid: 5b37212a-9303-4e45-81c1-3452d4032a37}, spec: {dataVolumeTemplates: [{metadata: {name: tx-root}, spec: {source: {
  pvc: {name: gold, namespace: b-gold}}, storage: {resources: {requests: {storage: 1Gi}}, storageClassName: csi}}}], runStrategy: Always,
  template: {metadata: {annotations: {kubevirt.io/pci-topology-version: v3}}, spec: {architecture: amd64, domain: {devices: {
  disks: [{disk: {bus: virtio}, name: root}]}, firmware: {serial: c2c1834c-5fe6-4289-bbba-98e1ff768ace, uuid: a4829d5b-98df-46f5-8e60-7a73917643ce},
  machine: {type: q35}, resources: {requests: {memory: 256Mi}}}, volumes: [{dataVolume: {name: tx-root}, name: root}]}}},
  status: {conditions: [{lastTransitionTime: '2026-12-25T16:47:52Z', message: VMI does not exist, reason: VMINotExists,
  status: 'False', type: Ready}, {lastTransitionTime: '2026-12-25T16:47:52Z', message: 'Error encountered while creating
  DataVolumes: not authorized to create DataVolume: User system:serviceaccount:b1:default has insufficient permissions in
  clone source namespace b-gold', reason: FailedCreate, status: 'True', type: Failure}], printableStatus: Stopped}}
