db: {vm: {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {generation: 2, name: db, namespace: vms, resourceVersion: '8937', uid: 20ca442a-52c1-43c0-b07e-eab8b04a4e48},
  spec: {runStrategy: Always, template: {spec: {domain: {}, volumes: [{dataVolume: {name: db-root}, name: root}]}}}, status: {conditions: [{lastTransitionTime: '2026-12-31T01:09:20Z',
  message: virt-launcher pod is terminating, reason: PodTerminating, status: 'False', type: Ready}, {lastTransitionTime: null, message: All of
  the VMI's DVs are bound and ready, reason: AllDVsReady, status: 'True', type: DataVolumesReady}, {lastTransitionTime: null, message: cannot migrate
  VMI which does not use masquerade or a migratable plugin to connect to the pod network, reason: InterfaceNotLiveMigratable, status: 'False', type: LiveMigratable},
   {lastTransitionTime: null, message: 'InterfaceNotLiveMigratable: cannot migrate VMI which does not use masquerade or a migratable plugin to connect
  to the pod network', reason: NotMigratable, status: 'False', type: StorageLiveMigratable}, {lastTransitionTime: '2026-12-31T01:05:09Z', message: a
  non-live-updatable field was changed in the template spec, status: 'True', type: RestartRequired}], created: true, desiredGeneration: 2, observedGeneration: 1,
  printableStatus: Running, runStrategy: Always}}, vmi: {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {generation: 15, name: db,
  namespace: vms, ownerReferences: [{controller: true, kind: VirtualMachine, name: db, uid: 20ca442a-52c1-43c0-b07e-eab8b04a4e48}], resourceVersion: '8936',
  uid: f4c076ab-c417-4ea3-a42c-f684a10095b3}, spec: {domain: {cpu: {cores: 1, maxSockets: 4, model: host-model, sockets: 1, threads: 1}, memory: {
  guest: 1Gi, maxGuest: 4Gi}}, volumes: [{dataVolume: {name: db-root}, name: root}]}, status: {activePods: {f9b43954-da75-4ad4-9c12-a601927ad5de: n1},
  conditions: [{lastTransitionTime: '2026-12-31T01:09:20Z', message: virt-launcher pod is terminating, reason: PodTerminating, status: 'False',
  type: Ready}, {lastTransitionTime: null, message: All of the VMI's DVs are bound and ready, reason: AllDVsReady, status: 'True', type: DataVolumesReady},
   {lastTransitionTime: null, message: cannot migrate VMI which does not use masquerade or a migratable plugin to connect to the pod network, reason: InterfaceNotLiveMigratable,
  status: 'False', type: LiveMigratable}, {lastTransitionTime: null, message: 'InterfaceNotLiveMigratable: cannot migrate VMI which does not use
  masquerade or a migratable plugin to connect to the pod network', reason: NotMigratable, status: 'False', type: StorageLiveMigratable}], currentCPUTopology: {
  cores: 1, sockets: 1, threads: 1}, interfaces: [{infoSource: 'domain, guest-agent', interfaceName: eth0, ipAddress: 10.244.1.17, ipAddresses: [
  10.244.1.17], linkState: up, mac: ea:ea:b3:13:c6:59, name: default, podInterfaceName: eth0, queueCount: 1}], memory: {guestAtBoot: 1Gi, guestCurrent: 1Gi,
  guestRequested: 1Gi, memoryOverhead: 290Mi}, nodeName: n1, phase: Running, volumeStatus: [{name: root, persistentVolumeClaimInfo: {accessModes: [
  ReadWriteOnce], capacity: {storage: 21709Mi}, claimName: db-root, filesystemOverhead: '0.06', requests: {storage: 21709Mi}, volumeMode: Filesystem},
  target: vda}]}}}
