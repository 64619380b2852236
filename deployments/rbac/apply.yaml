# To apply and to destroy, in one namespace: all of vmflow-plan, then the writes.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: vmflow-apply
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

  # The serial console of a guest that does not boot. All else works without it.
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # Disks. `update` is for `force: true`.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [create, patch, update, delete]
  - apiGroups: [cdi.kubevirt.io]
    resources: [datavolumes]
    verbs: [create, patch, update, delete]
  - apiGroups: [upload.cdi.kubevirt.io]
    resources: [uploadtokenrequests]
    verbs: [create]

  # Baking an image.
  - apiGroups: [cdi.kubevirt.io]
    resources: [datasources]
    verbs: [list, watch, create, patch]
  # Guests. Deleting a VMI is how a replica set is rolled.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachines, virtualmachineinstancereplicasets]
    verbs: [create, patch, update, delete]
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances]
    verbs: [delete]
  - apiGroups: [subresources.kubevirt.io]
    resources: [virtualmachines/start, virtualmachines/stop, virtualmachines/restart]
    verbs: [update]
  # Snapshots and restores. `patch` is for a pipeline's mark.
  - apiGroups: [snapshot.kubevirt.io]
    resources: [virtualmachinesnapshots]
    verbs: [create, patch, delete]
  - apiGroups: [snapshot.kubevirt.io]
    resources: [virtualmachinerestores]
    verbs: [create, delete]
  # Office hours change a pool's count and leave their mark in one write.
  - apiGroups: [pool.kubevirt.io]
    resources: [virtualmachinepools]
    verbs: [patch]
  # For cloud-init that is secret or too long, and to name a Secret that a guest lacks. All else works without it.
  # To give such a Secret another owner, OpenShift asks for `delete`.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create, patch, delete]

  # Scaling changes the count and nothing else. Add the /scale of any other kind, with get, list and watch on the kind.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstancereplicasets/scale]
    verbs: [patch]
  - apiGroups: [pool.kubevirt.io]
    resources: [virtualmachinepools/scale]
    verbs: [patch]
  - apiGroups: [apps]
    resources: [deployments/scale, replicasets/scale, statefulsets/scale]
    verbs: [patch]
  - apiGroups: [""]
    resources: [replicationcontrollers/scale]
    verbs: [patch]
  # A Job has no /scale.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [patch]
