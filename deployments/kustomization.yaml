# Two workers in the namespace vmflow, with the right to manage the VMs in the namespace vms.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - rbac/apply.yaml
  - rbac/cluster.yaml
  - worker/account.yaml
  - worker/deployment.yaml
images:
  - {name: vmflow, newName: registry.example/vmflow, newTag: 0.2.0}
configMapGenerator:
  - name: vmflow-worker
    namespace: vmflow
    literals:
      - PREFECT_API_URL=http://prefect-server.prefect:4200/api
patches:
  - target: {kind: Role, name: vmflow-apply}
    patch: &managed-namespace |
      [{"op": "add", "path": "/metadata/namespace", "value": "vms"}]
  - target: {kind: RoleBinding, name: vmflow-apply}
    patch: *managed-namespace
