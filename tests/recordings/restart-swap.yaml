vm:
  {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {annotations: {}, generation: 2, name: swap, namespace: l2,
  uid: f5e604a8-bfde-4768-a74a-7ce94723dc58}, spec: {dataVolumeTemplates: [{metadata: {name: swap-new}, spec: {source: {
  http: {url: http://127.0.0.1:1/a.img}}, storage: {resources: {requests: {storage: 1Gi}}}}}], runStrategy: Always, template: {
  metadata: {annotations: {kubevirt.io/pci-topology-version: v3}}, spec: {architecture: amd64, domain: {devices: {disks: [
   {disk: {bus: virtio}, name: root}]}, firmware: {serial: bf568cde-6ca6-46b2-8ea9-3bc803528d53, uuid: 67a5e989-3626-4f46-aebf-b3f82b6ddb44},
  machine: {type: q35}, resources: {requests: {memory: 256Mi}}}, volumes: [{dataVolume: {name: swap-new}, name: root}]}}},
  status: {conditions: [{lastTransitionTime: '2026-12-25T16:48:46Z', status: 'True', type: Ready}, {message: All of the
  VMI's DVs are bound and ready, reason: AllDVsReady, status: 'True', type: DataVolumesReady}, {message: 'cannot migrate
  VMI: PVC is not shared', reason: DisksNotLiveMigratable, status: 'False', type: LiveMigratable}, {lastTransitionTime: '2026-12-25T16:50:12Z',
  message: a non-live-updatable field was changed in the template spec, status: 'True', type: RestartRequired}], created: true,
  desiredGeneration: 2, observedGeneration: 1, printableStatus: Running, ready: true, runStrategy: Always}}
vmi:
  {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {annotations: {kubevirt.io/pci-topology-version: v3,
  kubevirt.io/vm-generation: '1'}, generation: 6, labels: {kubevirt.io/nodeName: n2}, name: swap, namespace: l2, ownerReferences: [
   {apiVersion: kubevirt.io/v1, controller: true, kind: VirtualMachine, name: swap, uid: f5e604a8-bfde-4768-a74a-7ce94723dc58}],
  uid: 96c5ec01-fa06-422b-a66d-20c7f9f10339}, spec: {architecture: amd64, domain: {cpu: {cores: 1, maxSockets: 4, model: host-model,
  sockets: 1, threads: 1}, devices: {disks: [{disk: {bus: virtio}, name: root}], interfaces: [{bridge: {}, name: default}]},
  features: {acpi: {enabled: true}}, firmware: {serial: bf568cde-6ca6-46b2-8ea9-3bc803528d53, uuid: 67a5e989-3626-4f46-aebf-b3f82b6ddb44},
  machine: {type: q35}, memory: {guest: 256Mi}, resources: {requests: {memory: 256Mi}}}, evictionStrategy: None, networks: [
   {name: default, pod: {}}], volumes: [{dataVolume: {name: swap-root}, name: root}]}, status: {activePods: {74a0520e-3783-4fc8-b802-8a11cd919d22: n2},
  conditions: [{lastTransitionTime: '2026-12-25T16:48:46Z', status: 'True', type: Ready}, {message: All of the VMI's DVs
  are bound and ready, reason: AllDVsReady, status: 'True', type: DataVolumesReady}, {message: 'cannot migrate VMI: PVC
  is not shared', reason: DisksNotLiveMigratable, status: 'False', type: LiveMigratable}], currentCPUTopology: {cores: 1,
  sockets: 1, threads: 1}, interfaces: [{name: default, podInterfaceName: eth0}], memory: {guestAtBoot: 256Mi, guestCurrent: 256Mi,
  guestRequested: 256Mi, memoryOverhead: '302514177'}, nodeName: n2, phase: Running, volumeStatus: [{name: root, target: ''}]}}
