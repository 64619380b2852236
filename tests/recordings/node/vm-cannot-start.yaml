huge: {vm: {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {generation: 1, name: huge, namespace: bad, resourceVersion: '9424', uid: daf0e476-6577-4715-a620-d71b88996ef9},
  spec: {runStrategy: Always, template: {spec: {domain: {}, volumes: [{containerDisk: {image: registry.example/web:1}, name: root}]}}}, status: {
  conditions: [{lastTransitionTime: '2026-12-31T01:10:49Z', message: Guest VM is not reported as running, reason: GuestNotRunning, status: 'False',
  type: Ready}, {lastTransitionTime: '2026-12-31T01:10:49Z', message: '0/2 nodes are available: 1 Insufficient memory, 1 node(s) had untolerated
  taint(s). no new claims to deallocate, preemption: 0/2 nodes are available: 2 Preemption is not helpful for scheduling.', reason: Unschedulable,
  status: 'False', type: PodScheduled}], created: true, desiredGeneration: 1, observedGeneration: 1, printableStatus: ErrorUnschedulable, runStrategy: Always}},
  vmi: {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {generation: 3, name: huge, namespace: bad, ownerReferences: [{controller: true,
  kind: VirtualMachine, name: huge, uid: daf0e476-6577-4715-a620-d71b88996ef9}], resourceVersion: '9404', uid: 9c951881-face-487e-8bbc-6d3e0d558540},
  spec: {domain: {cpu: {cores: 1, maxSockets: 4, model: host-model, sockets: 1, threads: 1}, memory: {guest: 64Gi, maxGuest: 256Gi}}, volumes: [
   {containerDisk: {image: registry.example/web:1, imagePullPolicy: IfNotPresent}, name: root}]}, status: {activePods: {52b6c511-fda5-4d14-9a91-8e75aa835b98: ''},
  conditions: [{lastTransitionTime: '2026-12-31T01:10:49Z', message: Guest VM is not reported as running, reason: GuestNotRunning, status: 'False',
  type: Ready}, {lastTransitionTime: '2026-12-31T01:10:49Z', message: '0/2 nodes are available: 1 Insufficient memory, 1 node(s) had untolerated
  taint(s). no new claims to deallocate, preemption: 0/2 nodes are available: 2 Preemption is not helpful for scheduling.', reason: Unschedulable,
  status: 'False', type: PodScheduled}], currentCPUTopology: {cores: 1, sockets: 1, threads: 1}, memory: {guestAtBoot: 64Gi, guestCurrent: 64Gi,
  guestRequested: 64Gi, memoryOverhead: 416Mi}, phase: Scheduling}}}
noclaim: {vm: {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {generation: 1, name: noclaim, namespace: bad, resourceVersion: '9420', uid: 91a73bad-5fb0-4bee-a335-d98d7746c56f},
  spec: {runStrategy: Always, template: {spec: {domain: {}, volumes: [{name: root, persistentVolumeClaim: {claimName: nope}}]}}}, status: {conditions: [
   {lastTransitionTime: '2026-12-31T01:10:50Z', message: virt-launcher pod has not yet been scheduled, reason: PodNotExists, status: 'False', type: Ready},
   {lastTransitionTime: null, message: 'PVC bad/nope does not exist, waiting for it to appear', reason: Unschedulable, status: 'False', type: PodScheduled},
   {lastTransitionTime: '2026-12-31T01:10:50Z', message: 'PVC bad/nope does not exist, waiting for it to appear', reason: FailedPvcNotFound, status: 'False',
  type: Synchronized}], created: true, desiredGeneration: 1, observedGeneration: 1, printableStatus: ErrorPvcNotFound, runStrategy: Always}}, vmi: {
  apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {generation: 3, name: noclaim, namespace: bad, ownerReferences: [{controller: true,
  kind: VirtualMachine, name: noclaim, uid: 91a73bad-5fb0-4bee-a335-d98d7746c56f}], resourceVersion: '9422', uid: 5f217f15-6437-4d13-a7fe-f4f4bfeca6da},
  spec: {domain: {cpu: {cores: 1, maxSockets: 4, model: host-model, sockets: 1, threads: 1}, memory: {guest: 128Mi}}, volumes: [{name: root, persistentVolumeClaim: {
  claimName: nope}}]}, status: {conditions: [{lastTransitionTime: '2026-12-31T01:10:50Z', message: virt-launcher pod has not yet been scheduled,
  reason: PodNotExists, status: 'False', type: Ready}, {lastTransitionTime: '2026-12-31T01:10:50Z', message: 'PVC bad/nope does not exist, waiting
  for it to appear', reason: FailedPvcNotFound, status: 'False', type: Synchronized}, {lastTransitionTime: null, message: 'PVC bad/nope does not
  exist, waiting for it to appear', reason: Unschedulable, status: 'False', type: PodScheduled}], currentCPUTopology: {cores: 1, sockets: 1, threads: 1},
  memory: {guestAtBoot: 128Mi, guestCurrent: 128Mi, guestRequested: 128Mi}, phase: Pending}}}
nonet: {vm: {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {generation: 1, name: nonet, namespace: bad, resourceVersion: '9575', uid: 434ffd2e-4eca-4056-b515-d25cabcde926},
  spec: {runStrategy: Always, template: {spec: {domain: {}, volumes: [{containerDisk: {image: registry.example/web:1}, name: root}]}}}, status: {
  conditions: [{lastTransitionTime: '2026-12-31T01:10:49Z', message: Guest VM is not reported as running, reason: GuestNotRunning, status: 'False',
  type: Ready}, {lastTransitionTime: null, status: 'True', type: LiveMigratable}, {lastTransitionTime: null, status: 'True', type: StorageLiveMigratable},
   {lastTransitionTime: '2026-12-31T01:11:23Z', message: 'failed to configure vmi network: setup failed, err: pod link (pod1b16b1df538) is missing',
  reason: Synchronizing with the Domain failed., status: 'False', type: Synchronized}], created: true, desiredGeneration: 1, observedGeneration: 1,
  printableStatus: Starting, runStrategy: Always}}, vmi: {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {generation: 6, name: nonet,
  namespace: bad, ownerReferences: [{controller: true, kind: VirtualMachine, name: nonet, uid: 434ffd2e-4eca-4056-b515-d25cabcde926}], resourceVersion: '9574',
  uid: 9d5bb5cb-7f7f-4593-ab68-5f4bc7af40cd}, spec: {domain: {cpu: {cores: 1, maxSockets: 4, model: host-model, sockets: 1, threads: 1}, memory: {
  guest: 128Mi}}, volumes: [{containerDisk: {image: registry.example/web:1, imagePullPolicy: IfNotPresent}, name: root}]}, status: {activePods: {
  9b910034-4c92-470b-92b1-310b2aea872d: n1}, conditions: [{lastTransitionTime: '2026-12-31T01:10:49Z', message: Guest VM is not reported as running,
  reason: GuestNotRunning, status: 'False', type: Ready}, {lastTransitionTime: null, status: 'True', type: LiveMigratable}, {lastTransitionTime: null,
  status: 'True', type: StorageLiveMigratable}, {lastTransitionTime: '2026-12-31T01:11:23Z', message: 'failed to configure vmi network: setup failed,
  err: pod link (pod1b16b1df538) is missing', reason: Synchronizing with the Domain failed., status: 'False', type: Synchronized}], currentCPUTopology: {
  cores: 1, sockets: 1, threads: 1}, memory: {guestAtBoot: 128Mi, guestCurrent: 128Mi, guestRequested: 128Mi, memoryOverhead: 295168Ki}, nodeName: n1,
  phase: Scheduled, volumeStatus: [{name: root, target: ''}]}}}
notype: {vm: {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {generation: 1, name: notype, namespace: bad, resourceVersion: '9385', uid: a095f07a-63c4-4ed2-a23f-ee58395ad6af},
  spec: {instancetype: {name: nope}, runStrategy: Always, template: {spec: {domain: {}, volumes: [{containerDisk: {image: registry.example/web:1},
  name: root}]}}}, status: {conditions: [{lastTransitionTime: '2026-12-31T01:10:49Z', message: VMI does not exist, reason: VMINotExists, status: 'False',
  type: Ready}, {lastTransitionTime: '2026-12-31T01:10:49Z', message: virtualmachineclusterinstancetypes.instancetype.kubevirt.io "nope" not found,
  reason: FailedFindInstancetype, status: 'True', type: Failure}], printableStatus: Stopped}}}
