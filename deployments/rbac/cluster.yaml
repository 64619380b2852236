# The cluster-wide part, for both vmflow-plan and vmflow-apply. It only reads.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: vmflow-cluster
rules:
  # To know whether a disk binds at once or waits for its first user.
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list, watch]
  # Before a disk is deleted, to see whether another namespace is still cloning it.
  - apiGroups: [cdi.kubevirt.io]
    resources: [datavolumes]
    verbs: [list, watch]
  # To know KubeVirt's feature gates, and CDI's version.
  - apiGroups: [kubevirt.io]
    resources: [kubevirts]
    verbs: [list]
  - apiGroups: [cdi.kubevirt.io]
    resources: [cdis]
    verbs: [list]
  # To find the upload proxy.
  - apiGroups: [cdi.kubevirt.io]
    resources: [cdiconfigs]
    resourceNames: [config]
    verbs: [get]
  # To foresee whether another instance type takes a restart. KubeVirt opens these to every login by default.
  - apiGroups: [instancetype.kubevirt.io]
    resources: [virtualmachineclusterinstancetypes]
    verbs: [get]
