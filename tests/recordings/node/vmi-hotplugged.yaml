db: {vm: {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {annotations: {restore.kubevirt.io/lastRestoreUID: db-4ec3ae-08c6b1c5-9fa8ae3a-77ed-4505-9cd2-f982bafa1317},
  generation: 6, name: db, namespace: vms, resourceVersion: '10997', uid: 20ca442a-52c1-43c0-b07e-eab8b04a4e48}, spec: {runStrategy: Always, template: {
  spec: {domain: {}, volumes: [{dataVolume: {name: db-root}, name: root}, {dataVolume: {hotpluggable: true, name: good}, name: extra}]}}}, status: {
  conditions: [{lastTransitionTime: '2026-12-31T01:15:53Z', status: 'True', type: Ready}, {lastTransitionTime: null, message: All of the VMI's
  DVs are bound and ready, reason: AllDVsReady, status: 'True', type: DataVolumesReady}, {lastTransitionTime: null, message: cannot migrate VMI
  which does not use masquerade or a migratable plugin to connect to the pod network, reason: InterfaceNotLiveMigratable, status: 'False', type: LiveMigratable},
   {lastTransitionTime: null, message: 'InterfaceNotLiveMigratable: cannot migrate VMI which does not use masquerade or a migratable plugin to connect
  to the pod network', reason: NotMigratable, status: 'False', type: StorageLiveMigratable}, {lastTransitionTime: null, status: 'True', type: AgentConnected}],
  created: true, desiredGeneration: 6, observedGeneration: 5, printableStatus: Running, ready: true, runStrategy: Always}}, vmi: {apiVersion: kubevirt.io/v1,
  kind: VirtualMachineInstance, metadata: {generation: 14, name: db, namespace: vms, ownerReferences: [{controller: true, kind: VirtualMachine,
  name: db, uid: 20ca442a-52c1-43c0-b07e-eab8b04a4e48}], resourceVersion: '11032', uid: 5f42ba24-16fe-4f36-908c-158584b79dcc}, spec: {domain: {
  cpu: {cores: 1, maxSockets: 4, model: host-model, sockets: 1, threads: 1}, memory: {guest: 2Gi, maxGuest: 8Gi}}, volumes: [{dataVolume: {name: db-root},
  name: root}, {dataVolume: {hotpluggable: true, name: good}, name: extra}]}, status: {activePods: {b105dc42-625f-4c55-abd5-49c4f988de12: n1}, conditions: [
   {lastTransitionTime: '2026-12-31T01:15:53Z', status: 'True', type: Ready}, {lastTransitionTime: null, message: All of the VMI's DVs are bound
  and ready, reason: AllDVsReady, status: 'True', type: DataVolumesReady}, {lastTransitionTime: null, message: cannot migrate VMI which does not
  use masquerade or a migratable plugin to connect to the pod network, reason: InterfaceNotLiveMigratable, status: 'False', type: LiveMigratable},
   {lastTransitionTime: null, message: 'InterfaceNotLiveMigratable: cannot migrate VMI which does not use masquerade or a migratable plugin to connect
  to the pod network', reason: NotMigratable, status: 'False', type: StorageLiveMigratable}, {lastTransitionTime: null, status: 'True', type: AgentConnected}],
  currentCPUTopology: {cores: 1, sockets: 1, threads: 1}, interfaces: [{infoSource: 'domain, guest-agent', interfaceName: eth0, ipAddress: 10.244.1.23,
  ipAddresses: [10.244.1.23], linkState: up, mac: da:fd:fb:7a:30:04, name: default, podInterfaceName: eth0, queueCount: 1}], memory: {guestAtBoot: 2Gi,
  guestCurrent: 2Gi, guestRequested: 2Gi, memoryOverhead: 292Mi}, nodeName: n1, phase: Running, volumeStatus: [{hotplugVolume: {attachPodName: hp-volume-q9m27,
  attachPodUID: 34e82e43-d7ea-4034-b388-c0ba77d830a5}, message: Successfully attach hotplugged volume extra to VM, name: extra, persistentVolumeClaimInfo: {
  accessModes: [ReadWriteOnce], capacity: {storage: 106Mi}, claimName: good, filesystemOverhead: '0.06', requests: {storage: '111149056'}, volumeMode: Filesystem},
  phase: Ready, reason: VolumeReady, target: sda}, {name: root, persistentVolumeClaimInfo: {accessModes: [ReadWriteOnce], capacity: {storage: 21709Mi},
  claimName: db-root, filesystemOverhead: '0.06', requests: {storage: 21709Mi}, volumeMode: Filesystem}, target: vda}]}}}
