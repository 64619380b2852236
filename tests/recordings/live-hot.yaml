vm:
  {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {annotations: {}, generation: 2, name: hot, namespace: l1,
  uid: fb3a3b74-e370-4fc7-a016-fe7f11a390b8}, spec: {runStrategy: Always, template: {metadata: {annotations: {kubevirt.io/pci-topology-version: v3}},
  spec: {architecture: amd64, domain: {devices: {disks: [{disk: {bus: virtio}, name: root}, {disk: {bus: scsi}, name: hp}]},
  firmware: {serial: fc22980e-42c8-4bfe-9554-e08b0bc7b5c4, uuid: ba6c231a-30ec-4099-80f4-6bc15d2d1471}, machine: {type: q35},
  resources: {requests: {memory: 256Mi}}}, volumes: [{containerDisk: {image: registry.test/web:1}, name: root}, {dataVolume: {
  hotpluggable: true, name: hp}, name: hp}]}}}, status: {conditions: [{lastTransitionTime: '2026-12-25T16:42:52Z', status: 'True',
  type: Ready}, {status: 'True', type: LiveMigratable}, {message: All of the VMI's DVs are bound and ready, reason: AllDVsReady,
  status: 'True', type: DataVolumesReady}], created: true, desiredGeneration: 2, observedGeneration: 1, printableStatus: Running,
  ready: true, runStrategy: Always}}
vmi:
  {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {annotations: {kubevirt.io/pci-topology-version: v3,
  kubevirt.io/vm-generation: '1'}, generation: 8, labels: {kubevirt.io/nodeName: n2}, name: hot, namespace: l1, ownerReferences: [
   {apiVersion: kubevirt.io/v1, controller: true, kind: VirtualMachine, name: hot, uid: fb3a3b74-e370-4fc7-a016-fe7f11a390b8}],
  uid: b70c2803-87b6-46a1-baa2-92d9bb015e8c}, spec: {architecture: amd64, domain: {cpu: {cores: 1, maxSockets: 4, model: host-model,
  sockets: 1, threads: 1}, devices: {disks: [{disk: {bus: virtio}, name: root}, {disk: {bus: scsi}, name: hp}], interfaces: [
   {bridge: {}, name: default}]}, features: {acpi: {enabled: true}}, firmware: {serial: fc22980e-42c8-4bfe-9554-e08b0bc7b5c4,
  uuid: ba6c231a-30ec-4099-80f4-6bc15d2d1471}, machine: {type: q35}, memory: {guest: 256Mi}, resources: {requests: {memory: 256Mi}}},
  evictionStrategy: None, networks: [{name: default, pod: {}}], volumes: [{containerDisk: {image: registry.test/web:1, imagePullPolicy: IfNotPresent},
  name: root}, {dataVolume: {hotpluggable: true, name: hp}, name: hp}]}, status: {activePods: {ad8db546-6c93-46b4-9d03-868c759064d6: n2},
  conditions: [{lastTransitionTime: '2026-12-25T16:42:52Z', status: 'True', type: Ready}, {status: 'True', type: LiveMigratable},
   {message: All of the VMI's DVs are bound and ready, reason: AllDVsReady, status: 'True', type: DataVolumesReady}], currentCPUTopology: {
  cores: 1, sockets: 1, threads: 1}, interfaces: [{name: default, podInterfaceName: eth0}], memory: {guestAtBoot: 256Mi,
  guestCurrent: 256Mi, guestRequested: 256Mi, memoryOverhead: '302514177'}, nodeName: n2, phase: Running, volumeStatus: [
   {hotplugVolume: {}, message: PVC is in phase Bound, name: hp, phase: Bound, reason: PVCNotReady, target: ''}, {name: root,
  target: ''}]}}
