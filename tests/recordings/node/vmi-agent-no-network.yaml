tpl: {vmi: {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {generation: 12, name: tpl, namespace: vms, ownerReferences: [{controller: true,
  kind: VirtualMachine, name: tpl, uid: 4b56202e-ffa0-4b2a-8964-25775fc26354}], resourceVersion: '19555', uid: d3164384-cace-41b7-b4b3-411d960f8c9b},
  spec: {domain: {cpu: {cores: 1, maxSockets: 4, model: host-model, sockets: 1, threads: 1}, memory: {guest: 128Mi}}, volumes: [{dataVolume: {name: tpl-root},
  name: root}]}, status: {activePods: {c90efea6-b705-4168-b1ed-93ec0c960940: n1}, conditions: [{lastTransitionTime: '2026-12-31T01:39:32Z', status: 'True',
  type: Ready}, {lastTransitionTime: null, message: All of the VMI's DVs are bound and ready, reason: AllDVsReady, status: 'True', type: DataVolumesReady},
   {lastTransitionTime: null, message: cannot migrate VMI which does not use masquerade or a migratable plugin to connect to the pod network, reason: InterfaceNotLiveMigratable,
  status: 'False', type: LiveMigratable}, {lastTransitionTime: null, message: 'InterfaceNotLiveMigratable: cannot migrate VMI which does not use
  masquerade or a migratable plugin to connect to the pod network', reason: NotMigratable, status: 'False', type: StorageLiveMigratable}, {lastTransitionTime: null,
  status: 'True', type: AgentConnected}], currentCPUTopology: {cores: 1, sockets: 1, threads: 1}, interfaces: [{infoSource: domain, ipAddress: 10.244.1.45,
  ipAddresses: [10.244.1.45], linkState: up, mac: 62:0a:a7:fa:22:6a, name: default, podInterfaceName: eth0, queueCount: 1}], memory: {guestAtBoot: 128Mi,
  guestCurrent: 128Mi, guestRequested: 128Mi, memoryOverhead: 295168Ki}, nodeName: n1, phase: Running, volumeStatus: [{name: ansiblecloudinitdisk,
  size: 1048576, target: vdb}, {name: root, persistentVolumeClaimInfo: {accessModes: [ReadWriteOnce], capacity: {storage: '11381663335'}, claimName: tpl-root,
  filesystemOverhead: '0.06', requests: {storage: '11381663335'}, volumeMode: Filesystem}, target: vda}]}}}
