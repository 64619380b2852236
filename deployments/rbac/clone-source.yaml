# For a namespace whose disks are cloned into another. Bind it beside vmflow-apply.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: vmflow-clone-source
rules:
  - apiGroups: [cdi.kubevirt.io]
    resources: [datavolumes/source]
    verbs: [create]
  # To tell a source that is missing or still being filled from a slow clone.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [list, watch]
