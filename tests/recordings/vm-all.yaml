vm:
  {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {annotations: {}, generation: 1, name: all, namespace: r1,
  uid: 2517df76-5a08-4a4b-a860-916dec963155}, spec: {runStrategy: Always, template: {metadata: {annotations: {kubevirt.io/pci-topology-version: v3}},
  spec: {affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{preference: {matchExpressions: [{
  key: zone, operator: In, values: [a]}]}, weight: 5}], requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
   matchExpressions: [{key: zone, operator: In, values: [a]}]]}}, podAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [
   {podAffinityTerm: {labelSelector: {matchExpressions: [{key: zone, operator: In, values: [a]}]}, topologyKey: zone}, weight: 1}]},
  podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchExpressions: [{key: zone, operator: In,
  values: [a]}]}, topologyKey: zone}]}}, architecture: amd64, domain: {cpu: {cores: 2, features: [name: apic, {name: x2apic,
  policy: optional}], model: Haswell}, devices: {autoattachGraphicsDevice: false, disks: [{disk: {bus: virtio}, name: root},
   name: e, {cdrom: {bus: sata, readonly: true}, name: cd}, {disk: {bus: virtio}, name: ansiblecloudinitdisk}], inputs: [
   {name: t, type: tablet}], interfaces: [{masquerade: {}, name: default, ports: [port: 80]}]}, firmware: {bootloader: {
  efi: {secureBoot: false}}, serial: 571eb344-130e-42c9-8cb6-926796f0f640, uuid: 5d307ca9-b3ef-428c-8861-06e72d69f223},
  machine: {type: q35}, memory: {hugepages: {pageSize: 2Mi}}, resources: {limits: {cpu: '2', memory: 2Gi}, requests: {cpu: '1',
  memory: 1Gi}}}, hostname: h, networks: [{name: default, pod: {}}], subdomain: s, volumes: [{containerDisk: {image: registry.test/web:1},
  name: root}, {emptyDisk: {capacity: 2Gi}, name: e}, {containerDisk: {image: registry.test/web:1}, name: cd}, {cloudInitNoCloud: {
  networkData: 'version: 2', secretRef: {name: all-cloudinit-db7a0c995f9f}}, name: ansiblecloudinitdisk}]}}}, status: {
  conditions: [{lastTransitionTime: '2026-12-25T16:45:51Z', status: 'True', type: Ready}, {status: 'True', type: LiveMigratable}],
  created: true, desiredGeneration: 1, observedGeneration: 1, printableStatus: Running, ready: true, runStrategy: Always}}
