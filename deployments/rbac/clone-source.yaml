# For a namespace whose disks are cloned into another. Bind it beside vmflow-apply.
# If a VM's data_volume_templates clone from here, bind that VM's service account to it too: `default` in the VM's
# namespace, unless it names another. KubeVirt makes such a clone in that account's name, and not in yours.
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
  # To name a missing DataSource before CDI refuses the disk.
  - apiGroups: [cdi.kubevirt.io]
    resources: [datasources]
    verbs: [get]
  # For `vmflow doctor` to ask whether a VM's service account may clone from here.
  - apiGroups: [authorization.k8s.io]
    resources: [localsubjectaccessreviews]
    verbs: [create]
