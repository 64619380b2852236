vm:
  {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {annotations: {}, generation: 2, name: cores, namespace: l2,
  uid: dd49a7ef-14d5-4860-817d-e5408077bb88}, spec: {runStrategy: Always, template: {metadata: {annotations: {kubevirt.io/pci-topology-version: v3}},
  spec: {architecture: amd64, domain: {cpu: {cores: 2}, devices: {disks: [{disk: {bus: virtio}, name: root}]}, firmware: {
  serial: 171d01fe-45a6-451f-86e6-4d0ed216e480, uuid: a594c2f4-a304-48d9-916a-390d43239583}, machine: {type: q35}, resources: {
  requests: {memory: 256Mi}}}, volumes: [{containerDisk: {image: registry.test/web:1}, name: root}]}}}, status: {conditions: [
   {lastTransitionTime: '2026-12-25T16:50:08Z', status: 'True', type: Ready}, {status: 'True', type: LiveMigratable}], created: true,
  desiredGeneration: 2, observedGeneration: 2, printableStatus: Running, ready: true, runStrategy: Always}}
vmi:
  {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {annotations: {kubevirt.io/pci-topology-version: v3,
  kubevirt.io/vm-generation: '2'}, generation: 6, labels: {kubevirt.io/nodeName: n2}, name: cores, namespace: l2, ownerReferences: [
   {apiVersion: kubevirt.io/v1, controller: true, kind: VirtualMachine, name: cores, uid: dd49a7ef-14d5-4860-817d-e5408077bb88}],
  uid: b6d4f66b-09d8-4434-b10e-d5f9fa38bd94}, spec: {architecture: amd64, domain: {cpu: {cores: 2, model: host-model}, devices: {
  disks: [{disk: {bus: virtio}, name: root}], interfaces: [{bridge: {}, name: default}]}, features: {acpi: {enabled: true}},
  firmware: {serial: 171d01fe-45a6-451f-86e6-4d0ed216e480, uuid: a594c2f4-a304-48d9-916a-390d43239583}, machine: {type: q35},
  memory: {guest: 256Mi}, resources: {requests: {memory: 256Mi}}}, evictionStrategy: None, networks: [{name: default, pod: {}}],
  volumes: [{containerDisk: {image: registry.test/web:1, imagePullPolicy: IfNotPresent}, name: root}]}, status: {activePods: {
  79b5df2f-1c83-4377-8247-febfba408bd2: n2}, conditions: [{lastTransitionTime: '2026-12-25T16:50:08Z', status: 'True', type: Ready},
   {status: 'True', type: LiveMigratable}], currentCPUTopology: {cores: 2}, interfaces: [{name: default, podInterfaceName: eth0}],
  memory: {guestAtBoot: 256Mi, guestCurrent: 256Mi, guestRequested: 256Mi, memoryOverhead: '310902785'}, nodeName: n2, phase: Running,
  volumeStatus: [{name: root, target: ''}]}}
