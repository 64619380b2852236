vm:
  {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {annotations: {}, generation: 2, name: sock-up, namespace: l1,
  uid: 965ee7a8-d59a-4a18-b02d-8464e6fd849a}, spec: {runStrategy: Always, template: {metadata: {annotations: {kubevirt.io/pci-topology-version: v3}},
  spec: {architecture: amd64, domain: {cpu: {sockets: 4}, devices: {disks: [{disk: {bus: virtio}, name: root}], interfaces: [
   {masquerade: {}, name: default}]}, firmware: {serial: 327e0a95-047e-4717-a187-f7658a417f31, uuid: a85bf040-6264-460c-9b8f-028817a783e2},
  machine: {type: q35}, memory: {guest: 2Gi}, resources: {}}, networks: [{name: default, pod: {}}], volumes: [{containerDisk: {
  image: registry.test/web:1}, name: root}]}}}, status: {conditions: [{lastTransitionTime: '2026-12-25T16:42:50Z', status: 'True',
  type: Ready}, {status: 'True', type: LiveMigratable}, {status: 'True', type: HotVCPUChange}], created: true, desiredGeneration: 2,
  observedGeneration: 1, printableStatus: Running, ready: true, runStrategy: Always}}
vmi:
  {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {annotations: {kubevirt.io/nonroot: 'true', kubevirt.io/pci-topology-version: v3,
  kubevirt.io/vm-generation: '1'}, generation: 8, labels: {kubevirt.io/nodeName: n1}, name: sock-up, namespace: l1, ownerReferences: [
   {apiVersion: kubevirt.io/v1, controller: true, kind: VirtualMachine, name: sock-up, uid: 965ee7a8-d59a-4a18-b02d-8464e6fd849a}],
  uid: 64591f37-a38e-461d-bfad-09a19ccb40f6}, spec: {architecture: amd64, domain: {cpu: {maxSockets: 8, model: host-model,
  sockets: 4}, devices: {disks: [{disk: {bus: virtio}, name: root}], interfaces: [{masquerade: {}, name: default}]}, features: {
  acpi: {enabled: true}}, firmware: {serial: 327e0a95-047e-4717-a187-f7658a417f31, uuid: a85bf040-6264-460c-9b8f-028817a783e2},
  machine: {type: q35}, memory: {guest: 2Gi, maxGuest: 8Gi}, resources: {}}, evictionStrategy: None, networks: [{name: default,
  pod: {}}], volumes: [{containerDisk: {image: registry.test/web:1, imagePullPolicy: IfNotPresent}, name: root}]}, status: {
  activePods: {36316116-d0ed-49e4-b6ad-0da007bf7e98: n1}, conditions: [{lastTransitionTime: '2026-12-25T16:42:50Z', status: 'True',
  type: Ready}, {status: 'True', type: LiveMigratable}, {status: 'True', type: HotVCPUChange}], currentCPUTopology: {sockets: 2},
  interfaces: [{name: default, podInterfaceName: eth0}], memory: {guestAtBoot: 2Gi, guestCurrent: 2Gi, guestRequested: 2Gi,
  memoryOverhead: 296Mi}, nodeName: n1, phase: Running, volumeStatus: [{name: root, target: ''}]}}
