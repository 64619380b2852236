vm:
  {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {annotations: {}, generation: 2, name: sock-rwo, namespace: l1,
  uid: b8eed23e-2506-4479-85c0-a6f563d680b1}, spec: {dataVolumeTemplates: [{metadata: {name: sock-rwo-root}, spec: {source: {
  http: {url: http://127.0.0.1:1/a.img}}, storage: {resources: {requests: {storage: 1Gi}}}}}], runStrategy: Always, template: {
  metadata: {annotations: {kubevirt.io/pci-topology-version: v3}}, spec: {architecture: amd64, domain: {cpu: {sockets: 4},
  devices: {disks: [{disk: {bus: virtio}, name: root}], interfaces: [{masquerade: {}, name: default}]}, firmware: {serial: d52a367e-a31c-4ba4-8ff5-a0e6205f63cc,
  uuid: 35bf028f-1246-4814-8131-5d9bdbcf837c}, machine: {type: q35}, memory: {guest: 2Gi}, resources: {}}, networks: [{
  name: default, pod: {}}], volumes: [{dataVolume: {name: sock-rwo-root}, name: root}]}}}, status: {conditions: [{lastTransitionTime: '2026-12-25T16:43:23Z',
  status: 'True', type: Ready}, {message: All of the VMI's DVs are bound and ready, reason: AllDVsReady, status: 'True',
  type: DataVolumesReady}, {message: 'cannot migrate VMI: PVC is not shared', reason: DisksNotLiveMigratable, status: 'False',
  type: LiveMigratable}, {status: 'True', type: HotVCPUChange}], created: true, desiredGeneration: 2, observedGeneration: 1,
  printableStatus: Running, ready: true, runStrategy: Always}}
vmi:
  {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {annotations: {kubevirt.io/pci-topology-version: v3,
  kubevirt.io/vm-generation: '1'}, generation: 8, labels: {kubevirt.io/nodeName: n1}, name: sock-rwo, namespace: l1, ownerReferences: [
   {apiVersion: kubevirt.io/v1, controller: true, kind: VirtualMachine, name: sock-rwo, uid: b8eed23e-2506-4479-85c0-a6f563d680b1}],
  uid: ec6c1b87-8bd2-40fa-8847-facf79830f6d}, spec: {architecture: amd64, domain: {cpu: {maxSockets: 8, model: host-model,
  sockets: 4}, devices: {disks: [{disk: {bus: virtio}, name: root}], interfaces: [{masquerade: {}, name: default}]}, features: {
  acpi: {enabled: true}}, firmware: {serial: d52a367e-a31c-4ba4-8ff5-a0e6205f63cc, uuid: 35bf028f-1246-4814-8131-5d9bdbcf837c},
  machine: {type: q35}, memory: {guest: 2Gi, maxGuest: 8Gi}, resources: {}}, evictionStrategy: None, networks: [{name: default,
  pod: {}}], volumes: [{dataVolume: {name: sock-rwo-root}, name: root}]}, status: {activePods: {c5f4a431-4095-4a4a-b9bb-7456973f59d9: n1},
  conditions: [{lastTransitionTime: '2026-12-25T16:43:23Z', status: 'True', type: Ready}, {message: All of the VMI's DVs
  are bound and ready, reason: AllDVsReady, status: 'True', type: DataVolumesReady}, {message: 'cannot migrate VMI: PVC
  is not shared', reason: DisksNotLiveMigratable, status: 'False', type: LiveMigratable}, {status: 'True', type: HotVCPUChange}],
  currentCPUTopology: {sockets: 2}, interfaces: [{name: default, podInterfaceName: eth0}], memory: {guestAtBoot: 2Gi, guestCurrent: 2Gi,
  guestRequested: 2Gi, memoryOverhead: 296Mi}, nodeName: n1, phase: Running, volumeStatus: [{name: root, target: ''}]}}
