vm:
  {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {annotations: {}, generation: 1, name: zero, namespace: r1,
  uid: 57cc8db2-a0c3-4777-a1d6-372ecb8fe6a3}, spec: {runStrategy: Always, template: {metadata: {annotations: {kubevirt.io/pci-topology-version: v3}},
  spec: {architecture: amd64, domain: {clock: {timer: {hpet: {present: false}}, utc: {}}, cpu: {sockets: 1}, devices: {
  autoattachSerialConsole: true, disks: [{disk: {bus: virtio}, name: root}], useVirtioTransitional: false}, firmware: {
  serial: 1d9582a8-4ddc-4ec9-a5f7-e2f14a5e2b88, uuid: 64beaf9c-5344-409c-89b6-84f7b67437a5}, machine: {type: q35}, memory: {
  guest: 512Mi}, resources: {}}, readinessProbe: {tcpSocket: {port: 22}}, terminationGracePeriodSeconds: 0, tolerations: [
   {key: a, operator: Exists}], volumes: [{containerDisk: {image: registry.test/web:1}, name: root}]}}}, status: {conditions: [
   {lastTransitionTime: '2026-12-25T16:45:50Z', status: 'True', type: Ready}, {status: 'True', type: LiveMigratable}], created: true,
  desiredGeneration: 1, observedGeneration: 1, printableStatus: Running, ready: true, runStrategy: Always}}
