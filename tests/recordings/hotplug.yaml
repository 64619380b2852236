vmi:
  {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {annotations: {kubevirt.io/pci-topology-version: v3,
  kubevirt.io/vm-generation: '1'}, generation: 11, labels: {a: b, kubevirt.io/nodeName: n2}, name: rwo, namespace: s4, ownerReferences: [
   {apiVersion: kubevirt.io/v1, controller: true, kind: VirtualMachine, name: rwo, uid: c63617ec-2680-4743-9fa5-d74b0a9a5b9d}],
  uid: 420d2325-21d2-4e09-8512-473eb52b73cb}, spec: {architecture: amd64, domain: {cpu: {cores: 1, maxSockets: 4, model: host-model,
  sockets: 1, threads: 1}, devices: {disks: [{disk: {bus: virtio}, name: root}, {disk: {bus: scsi}, name: h1}], interfaces: [
   {bridge: {}, name: default}]}, features: {acpi: {enabled: true}}, firmware: {serial: ce40d3f6-37af-4c75-a4ed-69dd751754a9,
  uuid: b33b8890-8705-4c3c-abb7-efab71eb2179}, machine: {type: q35}, memory: {guest: 256Mi}, resources: {}}, evictionStrategy: None,
  networks: [{name: default, pod: {}}], volumes: [{dataVolume: {name: rwo-root}, name: root}, {dataVolume: {hotpluggable: true,
  name: h1}, name: h1}]}, status: {activePods: {ddcceb15-c287-4586-afe5-fbfeae8572b2: n2}, conditions: [{lastTransitionTime: '2026-12-25T16:48:27Z',
  status: 'True', type: Ready}, {message: All of the VMI's DVs are bound and ready, reason: AllDVsReady, status: 'True',
  type: DataVolumesReady}, {message: 'cannot migrate VMI: PVC is not shared', reason: DisksNotLiveMigratable, status: 'False',
  type: LiveMigratable}], currentCPUTopology: {cores: 1, sockets: 1, threads: 1}, interfaces: [{name: default, podInterfaceName: eth0}],
  memory: {guestAtBoot: 256Mi, guestCurrent: 256Mi, guestRequested: 256Mi, memoryOverhead: 288Mi}, nodeName: n2, phase: Running,
  volumeStatus: [{hotplugVolume: {attachPodName: hp-volume-hzwxt, attachPodUID: ae259d31-90c4-4fba-8b52-511ca4897fda}, message: 'Created
  hotplug attachment pod hp-volume-hzwxt, for volume h1', name: h1, phase: Ready, reason: VolumeReady, target: sdb}, {name: root,
  target: ''}]}}
