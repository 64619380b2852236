model: {vm: {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {generation: 1, name: model, namespace: bad, resourceVersion: '9864', uid: 97e84c2d-811b-49b4-96d0-6e6436df51da},
  spec: {runStrategy: Always, template: {spec: {domain: {cpu: {model: host-passthrough}}, volumes: [{containerDisk: {image: registry.example/web:1},
  name: root}]}}}, status: {conditions: [{lastTransitionTime: '2026-12-31T01:12:16Z', message: Guest VM is not reported as running, reason: GuestNotRunning,
  status: 'False', type: Ready}, {lastTransitionTime: '2026-12-31T01:12:17Z', message: '0/2 nodes are available: 1 Insufficient memory, 1 node(s)
  had untolerated taint(s). no new claims to deallocate, preemption: 0/2 nodes are available: 2 Preemption is not helpful for scheduling.', reason: Unschedulable,
  status: 'False', type: PodScheduled}, {lastTransitionTime: '2026-12-31T01:12:19Z', message: Reduction of CPU socket count requires a restart,
  status: 'True', type: RestartRequired}], created: true, desiredGeneration: 1, observedGeneration: 1, printableStatus: ErrorUnschedulable, runStrategy: Always}},
  vmi: {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {generation: 3, name: model, namespace: bad, ownerReferences: [{controller: true,
  kind: VirtualMachine, name: model, uid: 97e84c2d-811b-49b4-96d0-6e6436df51da}], resourceVersion: '9841', uid: d6b9c37c-be24-41db-b3b6-2583f65ed089},
  spec: {domain: {cpu: {cores: 1, maxSockets: 4, model: host-passthrough, sockets: 1, threads: 1}, memory: {guest: 64Gi, maxGuest: 256Gi}}, volumes: [
   {containerDisk: {image: registry.example/web:1, imagePullPolicy: IfNotPresent}, name: root}]}, status: {activePods: {2f305c84-2c0b-49db-a159-065da0aec8c0: ''},
  conditions: [{lastTransitionTime: '2026-12-31T01:12:16Z', message: Guest VM is not reported as running, reason: GuestNotRunning, status: 'False',
  type: Ready}, {lastTransitionTime: '2026-12-31T01:12:17Z', message: '0/2 nodes are available: 1 Insufficient memory, 1 node(s) had untolerated
  taint(s). no new claims to deallocate, preemption: 0/2 nodes are available: 2 Preemption is not helpful for scheduling.', reason: Unschedulable,
  status: 'False', type: PodScheduled}], currentCPUTopology: {cores: 1, sockets: 1, threads: 1}, memory: {guestAtBoot: 64Gi, guestCurrent: 64Gi,
  guestRequested: 64Gi, memoryOverhead: 416Mi}, phase: Scheduling}}}
feat: {vm: {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {generation: 1, name: feat, namespace: bad, resourceVersion: '9851', uid: 1027af1c-f4c5-4854-96c2-e7b7db1e032b},
  spec: {runStrategy: Always, template: {spec: {domain: {cpu: {features: [{name: pcid, policy: optional}]}}, volumes: [{containerDisk: {image: registry.example/web:1},
  name: root}]}}}, status: {conditions: [{lastTransitionTime: '2026-12-31T01:12:16Z', message: Guest VM is not reported as running, reason: GuestNotRunning,
  status: 'False', type: Ready}, {lastTransitionTime: '2026-12-31T01:12:16Z', message: '0/2 nodes are available: 1 Insufficient memory, 1 node(s)
  had untolerated taint(s). no new claims to deallocate, preemption: 0/2 nodes are available: 2 Preemption is not helpful for scheduling.', reason: Unschedulable,
  status: 'False', type: PodScheduled}, {lastTransitionTime: '2026-12-31T01:12:18Z', message: Reduction of CPU socket count requires a restart,
  status: 'True', type: RestartRequired}], created: true, desiredGeneration: 1, observedGeneration: 1, printableStatus: ErrorUnschedulable, runStrategy: Always}},
  vmi: {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {generation: 3, name: feat, namespace: bad, ownerReferences: [{controller: true,
  kind: VirtualMachine, name: feat, uid: 1027af1c-f4c5-4854-96c2-e7b7db1e032b}], resourceVersion: '9817', uid: 2da534f2-38fa-4e42-a4b7-11aa37eb8107},
  spec: {domain: {cpu: {cores: 1, features: [{name: pcid, policy: optional}], maxSockets: 4, model: host-model, sockets: 1, threads: 1}, memory: {
  guest: 64Gi, maxGuest: 256Gi}}, volumes: [{containerDisk: {image: registry.example/web:1, imagePullPolicy: IfNotPresent}, name: root}]}, status: {
  activePods: {c7f6de91-700f-4b10-9d7e-107d0c3cc4ae: ''}, conditions: [{lastTransitionTime: '2026-12-31T01:12:16Z', message: Guest VM is not reported
  as running, reason: GuestNotRunning, status: 'False', type: Ready}, {lastTransitionTime: '2026-12-31T01:12:16Z', message: '0/2 nodes are available:
  1 Insufficient memory, 1 node(s) had untolerated taint(s). no new claims to deallocate, preemption: 0/2 nodes are available: 2 Preemption is not
  helpful for scheduling.', reason: Unschedulable, status: 'False', type: PodScheduled}], currentCPUTopology: {cores: 1, sockets: 1, threads: 1},
  memory: {guestAtBoot: 64Gi, guestCurrent: 64Gi, guestRequested: 64Gi, memoryOverhead: 416Mi}, phase: Scheduling}}}
both: {vm: {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {generation: 1, name: both, namespace: bad, resourceVersion: '9847', uid: 6561b552-c94a-404c-be6f-760edda88f41},
  spec: {runStrategy: Always, template: {spec: {domain: {cpu: {cores: 2, model: host-passthrough}}, volumes: [{containerDisk: {image: registry.example/web:1},
  name: root}]}}}, status: {conditions: [{lastTransitionTime: '2026-12-31T01:12:16Z', message: Guest VM is not reported as running, reason: GuestNotRunning,
  status: 'False', type: Ready}, {lastTransitionTime: '2026-12-31T01:12:16Z', message: '0/2 nodes are available: 1 Insufficient memory, 1 node(s)
  had untolerated taint(s). no new claims to deallocate, preemption: 0/2 nodes are available: 2 Preemption is not helpful for scheduling.', reason: Unschedulable,
  status: 'False', type: PodScheduled}], created: true, desiredGeneration: 1, observedGeneration: 1, printableStatus: ErrorUnschedulable, runStrategy: Always}},
  vmi: {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {generation: 4, name: both, namespace: bad, ownerReferences: [{controller: true,
  kind: VirtualMachine, name: both, uid: 6561b552-c94a-404c-be6f-760edda88f41}], resourceVersion: '9837', uid: 0963affb-1e6b-4cdc-be77-c014590b63c2},
  spec: {domain: {cpu: {cores: 2, model: host-passthrough}, memory: {guest: 64Gi, maxGuest: 256Gi}}, volumes: [{containerDisk: {image: registry.example/web:1,
  imagePullPolicy: IfNotPresent}, name: root}]}, status: {activePods: {74c3469e-fbb5-4911-a4fa-73e0bf3b717d: ''}, conditions: [{lastTransitionTime: '2026-12-31T01:12:16Z',
  message: Guest VM is not reported as running, reason: GuestNotRunning, status: 'False', type: Ready}, {lastTransitionTime: '2026-12-31T01:12:16Z',
  message: '0/2 nodes are available: 1 Insufficient memory, 1 node(s) had untolerated taint(s). no new claims to deallocate, preemption: 0/2 nodes
  are available: 2 Preemption is not helpful for scheduling.', reason: Unschedulable, status: 'False', type: PodScheduled}], currentCPUTopology: {
  cores: 2}, memory: {guestAtBoot: 64Gi, guestCurrent: 64Gi, guestRequested: 64Gi, memoryOverhead: 424Mi}, phase: Scheduling}}}
