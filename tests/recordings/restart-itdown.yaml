vm:
  {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {annotations: {}, generation: 2, name: itdown, namespace: l2,
  uid: afc8f11f-e43b-4ae7-b686-3059823d5942}, spec: {instancetype: {name: tiny}, runStrategy: Always, template: {metadata: {
  annotations: {kubevirt.io/pci-topology-version: v3}}, spec: {architecture: amd64, domain: {devices: {disks: [{disk: {
  bus: virtio}, name: root}]}, firmware: {serial: ecb3443f-a926-443d-8970-f53a4366a730, uuid: 29ff8199-5d13-4c3c-a1f2-a74573583957},
  machine: {type: q35}, resources: {}}, volumes: [{containerDisk: {image: registry.test/web:1}, name: root}]}}}, status: {
  conditions: [{lastTransitionTime: '2026-12-25T16:50:10Z', status: 'True', type: Ready}, {status: 'True', type: LiveMigratable}],
  created: true, desiredGeneration: 2, instancetypeRef: {controllerRevisionRef: {name: itdown-tiny-v1beta1-97302974-b280-40b8-b5ce-8d6650dc00cd-1},
  name: tiny}, observedGeneration: 2, printableStatus: Running, ready: true, runStrategy: Always}}
vmi:
  {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {annotations: {kubevirt.io/cluster-instancetype-name: tiny,
  kubevirt.io/pci-topology-version: v3, kubevirt.io/vm-generation: '2'}, generation: 6, labels: {kubevirt.io/nodeName: n1},
  name: itdown, namespace: l2, ownerReferences: [{apiVersion: kubevirt.io/v1, controller: true, kind: VirtualMachine, name: itdown,
  uid: afc8f11f-e43b-4ae7-b686-3059823d5942}], uid: fb5d48d0-b0c9-4d76-8de7-a6d2b1fa147e}, spec: {architecture: amd64, domain: {
  cpu: {cores: 1, maxSockets: 4, model: host-model, sockets: 1, threads: 1}, devices: {disks: [{disk: {bus: virtio}, name: root}],
  interfaces: [{bridge: {}, name: default}]}, features: {acpi: {enabled: true}}, firmware: {serial: ecb3443f-a926-443d-8970-f53a4366a730,
  uuid: 29ff8199-5d13-4c3c-a1f2-a74573583957}, machine: {type: q35}, memory: {guest: 512Mi}, resources: {}}, evictionStrategy: None,
  networks: [{name: default, pod: {}}], volumes: [{containerDisk: {image: registry.test/web:1, imagePullPolicy: IfNotPresent},
  name: root}]}, status: {activePods: {6766892e-52ff-495d-8f52-7886c1a92e36: n1}, conditions: [{lastTransitionTime: '2026-12-25T16:50:10Z',
  status: 'True', type: Ready}, {status: 'True', type: LiveMigratable}], currentCPUTopology: {cores: 1, sockets: 1, threads: 1},
  interfaces: [{name: default, podInterfaceName: eth0}], memory: {guestAtBoot: 512Mi, guestCurrent: 512Mi, guestRequested: 512Mi,
  memoryOverhead: 288Mi}, nodeName: n1, phase: Running, volumeStatus: [{name: root, target: ''}]}}
