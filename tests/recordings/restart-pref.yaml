vm:
  {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {annotations: {}, generation: 2, name: pref, namespace: l2,
  uid: 155ae742-d208-4196-bda8-3f6b5f5b97e7}, spec: {preference: {name: win}, runStrategy: Always, template: {metadata: {
  annotations: {kubevirt.io/pci-topology-version: v3}}, spec: {architecture: amd64, domain: {devices: {disks: [name: root]},
  firmware: {serial: d0bf4b39-3a45-4218-94fc-a92f8757737b, uuid: 305a719c-5bca-44cc-a955-ac19c66d8c08}, machine: {type: q35},
  resources: {requests: {memory: 256Mi}}}, volumes: [{containerDisk: {image: registry.test/web:1}, name: root}]}}}, status: {
  conditions: [{lastTransitionTime: '2026-12-25T16:50:10Z', status: 'True', type: Ready}, {status: 'True', type: LiveMigratable}],
  created: true, desiredGeneration: 2, observedGeneration: 2, preferenceRef: {controllerRevisionRef: {name: pref-win-v1beta1-a56fd7de-adbf-411f-a4d3-7fa30c9fbfa5-1},
  name: win}, printableStatus: Running, ready: true, runStrategy: Always}}
vmi:
  {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {annotations: {kubevirt.io/cluster-preference-name: win,
  kubevirt.io/pci-topology-version: v3, kubevirt.io/vm-generation: '2'}, generation: 6, labels: {kubevirt.io/nodeName: n1},
  name: pref, namespace: l2, ownerReferences: [{apiVersion: kubevirt.io/v1, controller: true, kind: VirtualMachine, name: pref,
  uid: 155ae742-d208-4196-bda8-3f6b5f5b97e7}], uid: c93e4e64-5d82-4f40-8236-d53ff1837851}, spec: {architecture: amd64, domain: {
  cpu: {cores: 1, maxSockets: 4, model: host-model, sockets: 1, threads: 1}, devices: {disks: [{disk: {bus: sata}, name: root}],
  interfaces: [{bridge: {}, model: e1000e, name: default}]}, features: {acpi: {enabled: true}}, firmware: {serial: d0bf4b39-3a45-4218-94fc-a92f8757737b,
  uuid: 305a719c-5bca-44cc-a955-ac19c66d8c08}, machine: {type: q35}, memory: {guest: 256Mi}, resources: {requests: {memory: 256Mi}}},
  evictionStrategy: None, networks: [{name: default, pod: {}}], volumes: [{containerDisk: {image: registry.test/web:1, imagePullPolicy: IfNotPresent},
  name: root}]}, status: {activePods: {92380311-2931-4fc2-b50f-872d81297e26: n1}, conditions: [{lastTransitionTime: '2026-12-25T16:50:10Z',
  status: 'True', type: Ready}, {status: 'True', type: LiveMigratable}], currentCPUTopology: {cores: 1, sockets: 1, threads: 1},
  interfaces: [{name: default, podInterfaceName: eth0}], memory: {guestAtBoot: 256Mi, guestCurrent: 256Mi, guestRequested: 256Mi,
  memoryOverhead: '302514177'}, nodeName: n1, phase: Running, volumeStatus: [{name: root, target: ''}]}}
