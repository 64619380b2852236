# To move the guests off a node, in the whole cluster. KubeVirt keeps migrations out of a namespace's usual roles too.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: vmflow-evacuate
rules:
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstancemigrations]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [kubevirt.io]
    resources: [virtualmachines, virtualmachineinstances, virtualmachineinstancereplicasets]
    verbs: [get, list, watch]
  # To see whether the node is cordoned, and whether a disk ties a guest to it.
  - apiGroups: [""]
    resources: [nodes, namespaces, persistentvolumes]
    verbs: [get]
  # Pods and events tell why a guest has nowhere to go.
  - apiGroups: [""]
    resources: [pods, events, persistentvolumeclaims]
    verbs: [list, watch]
  # Only for allow_restart. A VM is marked until its guest is back, so that a rerun takes no other down.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachines, virtualmachineinstancereplicasets]
    verbs: [patch]
  - apiGroups: [subresources.kubevirt.io]
    resources: [virtualmachines/restart]
    verbs: [update]
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances]
    verbs: [delete]
