webwwgn2: {vmi: {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {generation: 8, name: webwwgn2, namespace: vms, ownerReferences: [
   {controller: true, kind: VirtualMachineInstanceReplicaSet, name: web, uid: cd6206fa-e495-4687-b650-f853cd1bd58f}], resourceVersion: '18510',
  uid: 51891819-ade5-413d-977a-2bd4c03f73e8}, spec: {domain: {cpu: {cores: 1, maxSockets: 4, model: host-model, sockets: 1, threads: 1}, memory: {
  guest: 256Mi}}, readinessProbe: {failureThreshold: 3, periodSeconds: 5, successThreshold: 1, tcpSocket: {port: 2323}, timeoutSeconds: 1}, volumes: [
   {ephemeral: {persistentVolumeClaim: {claimName: ubuntu}}, name: root}]}, status: {activePods: {ce86ab0a-5a40-42ad-a064-08456a1a7c2c: n1}, conditions: [
   {lastTransitionTime: '2026-12-31T01:34:19Z', message: 'containers with unready status: [compute]', reason: ContainersNotReady, status: 'False',
  type: Ready}, {lastTransitionTime: null, status: 'True', type: LiveMigratable}, {lastTransitionTime: null, status: 'True', type: StorageLiveMigratable}],
  currentCPUTopology: {cores: 1, sockets: 1, threads: 1}, interfaces: [{infoSource: domain, ipAddress: 10.244.1.43, ipAddresses: [10.244.1.43],
  linkState: up, mac: fa:4c:0d:4a:c7:14, name: default, podInterfaceName: eth0, queueCount: 1}], memory: {guestAtBoot: 256Mi, guestCurrent: 256Mi,
  guestRequested: 256Mi, memoryOverhead: '302514177'}, nodeName: n1, phase: Running, volumeStatus: [{name: root, target: sda}]}}}
