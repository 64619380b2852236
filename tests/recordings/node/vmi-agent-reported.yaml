db: {vmi: {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {generation: 10, name: db, namespace: vms, ownerReferences: [{controller: true,
  kind: VirtualMachine, name: db, uid: 20ca442a-52c1-43c0-b07e-eab8b04a4e48}], resourceVersion: '20105', uid: 18d172ba-21c1-4577-bd73-a76b9676dbf5},
  spec: {domain: {cpu: {cores: 1, maxSockets: 4, model: host-model, sockets: 1, threads: 1}, memory: {guest: 2Gi, maxGuest: 8Gi}}, volumes: [{dataVolume: {
  name: db-root}, name: root}]}, status: {activePods: {47c10ee6-6000-4816-952e-2563535bef6e: n1}, conditions: [{lastTransitionTime: '2026-12-31T01:43:10Z',
  status: 'True', type: Ready}, {lastTransitionTime: null, message: All of the VMI's DVs are bound and ready, reason: AllDVsReady, status: 'True',
  type: DataVolumesReady}, {lastTransitionTime: null, message: cannot migrate VMI which does not use masquerade or a migratable plugin to connect
  to the pod network, reason: InterfaceNotLiveMigratable, status: 'False', type: LiveMigratable}, {lastTransitionTime: null, message: 'InterfaceNotLiveMigratable:
  cannot migrate VMI which does not use masquerade or a migratable plugin to connect to the pod network', reason: NotMigratable, status: 'False',
  type: StorageLiveMigratable}, {lastTransitionTime: null, status: 'True', type: AgentConnected}], currentCPUTopology: {cores: 1, sockets: 1, threads: 1},
  interfaces: [{infoSource: 'domain, guest-agent', interfaceName: eth0, ipAddress: 10.244.1.46, ipAddresses: [10.244.1.46], linkState: up, mac: 9a:f5:39:9c:1e:b0,
  name: default, podInterfaceName: eth0, queueCount: 1}], memory: {guestAtBoot: 2Gi, guestCurrent: 2Gi, guestRequested: 2Gi, memoryOverhead: 292Mi},
  nodeName: n1, phase: Running, volumeStatus: [{name: root, persistentVolumeClaimInfo: {accessModes: [ReadWriteOnce], capacity: {storage: 21709Mi},
  claimName: db-root, filesystemOverhead: '0.06', requests: {storage: 21709Mi}, volumeMode: Filesystem}, target: vda}]}}}
