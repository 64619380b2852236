# To plan and to check for drift, in one namespace. It writes nothing, and cannot read Secrets.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: vmflow-plan
rules:
  - apiGroups: [""]
    resources: [persistentvolumeclaims, replicationcontrollers]
    verbs: [get, list, watch]
  - apiGroups: [cdi.kubevirt.io]
    resources: [datavolumes]
    verbs: [get, list, watch]
  - apiGroups: [kubevirt.io]
    resources: [virtualmachines, virtualmachineinstances, virtualmachineinstancereplicasets]
    verbs: [get, list, watch]
  - apiGroups: [pool.kubevirt.io]
    resources: [virtualmachinepools]
    verbs: [get, list, watch]
  - apiGroups: [snapshot.kubevirt.io]
    resources: [virtualmachinesnapshots, virtualmachinesnapshotcontents, virtualmachinerestores]
    verbs: [get, list, watch]
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstancemigrations]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch]
  # Pods tell when a workload has really scaled, and who mounts a disk. Events tell why something is stuck.
  - apiGroups: [""]
    resources: [pods, events]
    verbs: [list, watch]
  # The tunnel to a guest's SSH port, for `wait_for` and for scripts. Logging in there still takes a key.
  - apiGroups: [subresources.kubevirt.io]
    resources: [virtualmachineinstances/portforward]
    verbs: [get]
  # To see beforehand that a disk or a guest will not fit.
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [list, watch]
  # To name a missing ConfigMap as the reason why an importer or a guest does not start.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get]
  # Before a disk is replaced, to see that its new source is there.
  - apiGroups: [cdi.kubevirt.io]
    resources: [datasources]
    verbs: [get]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshots]
    verbs: [get]
  # To foresee whether another instance type takes a restart.
  - apiGroups: [instancetype.kubevirt.io]
    resources: [virtualmachineinstancetypes]
    verbs: [get]
  # In a Role this is its own namespace alone. It lets a plan tell a misspelt namespace from an empty one.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
