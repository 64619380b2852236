rs:
  {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstanceReplicaSet, metadata: {annotations: {}, generation: 2, name: web,
  namespace: r1, uid: d7e04d56-e12a-4c41-9948-004da6bad83f}, spec: {replicas: 2, selector: {matchLabels: {app: web}}, template: {
  metadata: {labels: {app: web, vmflow.io/template-hash: d34f0fc59fb9}}, spec: {affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [
   {preference: {matchExpressions: [{key: zone, operator: In, values: [a]}]}, weight: 5}], requiredDuringSchedulingIgnoredDuringExecution: {
  nodeSelectorTerms: [matchExpressions: [{key: zone, operator: In, values: [a]}]]}}, podAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [
   {podAffinityTerm: {labelSelector: {matchExpressions: [{key: zone, operator: In, values: [a]}]}, topologyKey: zone}, weight: 1}]},
  podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchExpressions: [{key: zone, operator: In,
  values: [a]}]}, topologyKey: zone}]}}, domain: {cpu: {cores: 2, features: [name: apic, {name: x2apic, policy: optional}],
  model: Haswell}, devices: {autoattachGraphicsDevice: false, disks: [{disk: {bus: virtio}, name: root}, name: e, {cdrom: {
  bus: sata, readonly: true}, name: cd}, {disk: {bus: virtio}, name: ansiblecloudinitdisk}], inputs: [{name: t, type: tablet}],
  interfaces: [{masquerade: {}, name: default, ports: [port: 80]}]}, firmware: {bootloader: {efi: {secureBoot: false}},
  uuid: 5d307ca9-b3ef-428c-8861-06e72d69f223}, machine: {type: q35}, memory: {hugepages: {pageSize: 2Mi}}, resources: {
  limits: {cpu: '2', memory: 2Gi}, requests: {cpu: '1', memory: 1Gi}}}, hostname: h, networks: [{name: default, pod: {}}],
  subdomain: s, volumes: [{containerDisk: {image: registry.test/web:1}, name: root}, {emptyDisk: {capacity: 2Gi}, name: e},
   {containerDisk: {image: registry.test/web:1}, name: cd}, {cloudInitNoCloud: {networkData: 'version: 2', secretRef: {
  name: web-cloudinit-db7a0c995f9f}}, name: ansiblecloudinitdisk}]}}}, status: {labelSelector: app=web, readyReplicas: 2,
  replicas: 2}}
