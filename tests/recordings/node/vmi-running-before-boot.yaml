cd: {vmi: {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {generation: 9, name: cd, namespace: vms, ownerReferences: [{controller: true,
  kind: VirtualMachine, name: cd, uid: 15747ab6-c60f-4b1e-9586-66f969418b6d}], resourceVersion: '4751', uid: 415f6b0c-74c7-4a0b-8d45-73189c19fe6c},
  spec: {domain: {cpu: {cores: 1, maxSockets: 4, model: host-model, sockets: 1, threads: 1}, memory: {guest: 128Mi}}, volumes: [{containerDisk: {
  image: registry.example/web:1, imagePullPolicy: IfNotPresent}, name: root}]}, status: {activePods: {6bcd9f24-0509-44c1-a4ee-a891f40e57c7: n1},
  conditions: [{lastTransitionTime: '2026-12-31T00:51:44Z', status: 'True', type: Ready}, {lastTransitionTime: null, message: cannot migrate VMI
  which does not use masquerade or a migratable plugin to connect to the pod network, reason: InterfaceNotLiveMigratable, status: 'False', type: LiveMigratable},
   {lastTransitionTime: null, message: 'InterfaceNotLiveMigratable: cannot migrate VMI which does not use masquerade or a migratable plugin to connect
  to the pod network', reason: NotMigratable, status: 'False', type: StorageLiveMigratable}], currentCPUTopology: {cores: 1, sockets: 1, threads: 1},
  interfaces: [{infoSource: domain, ipAddress: 10.244.1.8, ipAddresses: [10.244.1.8], linkState: up, mac: e6:b1:4b:09:65:74, name: default, podInterfaceName: eth0,
  queueCount: 1}], memory: {guestAtBoot: 128Mi, guestCurrent: 128Mi, guestRequested: 128Mi, memoryOverhead: 295168Ki}, nodeName: n1, phase: Running,
  volumeStatus: [{name: ansiblecloudinitdisk, size: 1048576, target: vdb}, {name: root, target: vda}]}}}
