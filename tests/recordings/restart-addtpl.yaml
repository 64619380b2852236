vm:
  {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {annotations: {}, generation: 2, name: addtpl, namespace: l2,
  uid: f5479568-e014-4c64-be73-d31877792eca}, spec: {dataVolumeTemplates: [{metadata: {name: addtpl-root}, spec: {source: {
  http: {url: http://127.0.0.1:1/a.img}}, storage: {resources: {requests: {storage: 1Gi}}}}}, {metadata: {name: addtpl-b},
  spec: {source: {http: {url: http://127.0.0.1:1/a.img}}, storage: {resources: {requests: {storage: 1Gi}}}}}], runStrategy: Always,
  template: {metadata: {annotations: {kubevirt.io/pci-topology-version: v3}}, spec: {architecture: amd64, domain: {devices: {
  disks: [{disk: {bus: virtio}, name: root}, {disk: {bus: virtio}, name: addtpl-b}]}, firmware: {serial: bd56032c-a1dc-4b15-a61e-024a44a61007,
  uuid: 8ce23b66-6425-490d-8fb8-dbaaad133e0b}, machine: {type: q35}, resources: {requests: {memory: 256Mi}}}, volumes: [
   {dataVolume: {name: addtpl-root}, name: root}, {dataVolume: {name: addtpl-b}, name: addtpl-b}]}}}, status: {conditions: [
   {lastTransitionTime: '2026-12-25T16:48:47Z', status: 'True', type: Ready}, {message: All of the VMI's DVs are bound
  and ready, reason: AllDVsReady, status: 'True', type: DataVolumesReady}, {message: 'cannot migrate VMI: PVC is not shared',
  reason: DisksNotLiveMigratable, status: 'False', type: LiveMigratable}, {lastTransitionTime: '2026-12-25T16:50:12Z', message: a
  non-live-updatable field was changed in the template spec, status: 'True', type: RestartRequired}], created: true, desiredGeneration: 2,
  observedGeneration: 1, printableStatus: Running, ready: true, runStrategy: Always}}
vmi:
  {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {annotations: {kubevirt.io/pci-topology-version: v3,
  kubevirt.io/vm-generation: '1'}, generation: 6, labels: {kubevirt.io/nodeName: n2}, name: addtpl, namespace: l2, ownerReferences: [
   {apiVersion: kubevirt.io/v1, controller: true, kind: VirtualMachine, name: addtpl, uid: f5479568-e014-4c64-be73-d31877792eca}],
  uid: baa153b1-fd34-4608-8818-b90c10673bc5}, spec: {architecture: amd64, domain: {cpu: {cores: 1, maxSockets: 4, model: host-model,
  sockets: 1, threads: 1}, devices: {disks: [{disk: {bus: virtio}, name: root}], interfaces: [{bridge: {}, name: default}]},
  features: {acpi: {enabled: true}}, firmware: {serial: bd56032c-a1dc-4b15-a61e-024a44a61007, uuid: 8ce23b66-6425-490d-8fb8-dbaaad133e0b},
  machine: {type: q35}, memory: {guest: 256Mi}, resources: {requests: {memory: 256Mi}}}, evictionStrategy: None, networks: [
   {name: default, pod: {}}], volumes: [{dataVolume: {name: addtpl-root}, name: root}]}, status: {activePods: {50297bac-5726-4068-9222-226b65ddc98b: n2},
  conditions: [{lastTransitionTime: '2026-12-25T16:48:47Z', status: 'True', type: Ready}, {message: All of the VMI's DVs
  are bound and ready, reason: AllDVsReady, status: 'True', type: DataVolumesReady}, {message: 'cannot migrate VMI: PVC
  is not shared', reason: DisksNotLiveMigratable, status: 'False', type: LiveMigratable}], currentCPUTopology: {cores: 1,
  sockets: 1, threads: 1}, interfaces: [{name: default, podInterfaceName: eth0}], memory: {guestAtBoot: 256Mi, guestCurrent: 256Mi,
  guestRequested: 256Mi, memoryOverhead: '302514177'}, nodeName: n2, phase: Running, volumeStatus: [{name: root, target: ''}]}}
