cd: {vm: {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {generation: 3, name: cd, namespace: vms, resourceVersion: '5945', uid: 15747ab6-c60f-4b1e-9586-66f969418b6d},
  spec: {runStrategy: Always, template: {spec: {domain: {}, volumes: [{containerDisk: {image: registry.example/web:1}, name: root}]}}}, status: {
  conditions: [{lastTransitionTime: '2026-12-31T00:56:41Z', message: 'the status of pod readiness gate "kubevirt.io/virtual-machine-unpaused" is
  not "True", but False', reason: ReadinessGatesNotReady, status: 'False', type: Ready}, {lastTransitionTime: null, message: cannot migrate VMI
  which does not use masquerade or a migratable plugin to connect to the pod network, reason: InterfaceNotLiveMigratable, status: 'False', type: LiveMigratable},
   {lastTransitionTime: null, message: 'InterfaceNotLiveMigratable: cannot migrate VMI which does not use masquerade or a migratable plugin to connect
  to the pod network', reason: NotMigratable, status: 'False', type: StorageLiveMigratable}, {lastTransitionTime: null, status: 'True', type: AgentConnected},
   {lastTransitionTime: '2026-12-31T00:56:40Z', message: VMI was paused by user, reason: PausedByUser, status: 'True', type: Paused}], created: true,
  desiredGeneration: 3, observedGeneration: 3, printableStatus: Paused, runStrategy: Always}}, vmi: {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance,
  metadata: {generation: 13, name: cd, namespace: vms, ownerReferences: [{controller: true, kind: VirtualMachine, name: cd, uid: 15747ab6-c60f-4b1e-9586-66f969418b6d}],
  resourceVersion: '5944', uid: 415f6b0c-74c7-4a0b-8d45-73189c19fe6c}, spec: {domain: {cpu: {cores: 1, maxSockets: 4, model: host-model, sockets: 1,
  threads: 1}, memory: {guest: 128Mi}}, volumes: [{containerDisk: {image: registry.example/web:1, imagePullPolicy: IfNotPresent}, name: root}]},
  status: {activePods: {6bcd9f24-0509-44c1-a4ee-a891f40e57c7: n1}, conditions: [{lastTransitionTime: '2026-12-31T00:56:41Z', message: 'the status
  of pod readiness gate "kubevirt.io/virtual-machine-unpaused" is not "True", but False', reason: ReadinessGatesNotReady, status: 'False', type: Ready},
   {lastTransitionTime: null, message: cannot migrate VMI which does not use masquerade or a migratable plugin to connect to the pod network, reason: InterfaceNotLiveMigratable,
  status: 'False', type: LiveMigratable}, {lastTransitionTime: null, message: 'InterfaceNotLiveMigratable: cannot migrate VMI which does not use
  masquerade or a migratable plugin to connect to the pod network', reason: NotMigratable, status: 'False', type: StorageLiveMigratable}, {lastTransitionTime: null,
  status: 'True', type: AgentConnected}, {lastTransitionTime: '2026-12-31T00:56:40Z', message: VMI was paused by user, reason: PausedByUser, status: 'True',
  type: Paused}], currentCPUTopology: {cores: 1, sockets: 1, threads: 1}, interfaces: [{infoSource: 'domain, guest-agent', interfaceName: eth0,
  ipAddress: 10.244.1.8, ipAddresses: [10.244.1.8], linkState: up, mac: e6:b1:4b:09:65:74, name: default, podInterfaceName: eth0, queueCount: 1}],
  memory: {guestAtBoot: 128Mi, guestCurrent: 128Mi, guestRequested: 128Mi, memoryOverhead: 295168Ki}, nodeName: n1, phase: Running, volumeStatus: [
   {name: ansiblecloudinitdisk, size: 1048576, target: vdb}, {name: root, target: vda}]}}}
