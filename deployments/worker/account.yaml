# Apart from the VMs, so that whoever may start pods beside those cannot borrow this account.
apiVersion: v1
kind: Namespace
metadata:
  name: vmflow
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: vmflow, namespace: vmflow}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: vmflow-apply}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: vmflow-apply}
subjects: [{kind: ServiceAccount, name: vmflow, namespace: vmflow}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: vmflow-worker}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: vmflow-cluster}
subjects: [{kind: ServiceAccount, name: vmflow, namespace: vmflow}]
