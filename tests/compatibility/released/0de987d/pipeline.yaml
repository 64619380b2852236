name: released
expires_after: 30d
vars:
  namespace: vms
  line: "# This line makes the user data too long to stand inline, so that it goes into a Secret of its own.\n"
  page: "${{ vars.line }}${{ vars.line }}${{ vars.line }}${{ vars.line }}${{ vars.line }}${{ vars.line }}"
defaults:
  namespace: ${{ vars.namespace }}
  account_name: demo
steps:
  image:
    kubevirt_dv: {name: image, size: 1Gi, cdi_source: {blank: true}}
  claim:
    kubevirt_pvc: {name: claim, size: 1Gi}
  web:
    kubevirt_rs:
      name: web
      replicas: 2
      memory: 64Mi
      labels: {app: web, env: dev}
      selector: {matchLabels: {app: web}}
      disks: [{name: root, volume: {ephemeral: {persistentVolumeClaim: {claimName: image}}}}]
      cloud_init_nocloud:
        userData: "#cloud-config\n${{ vars.page }}${{ vars.page }}${{ vars.page }}${{ vars.page }}"
  db:
    kubevirt_vm:
      name: db
      memory: 64Mi
      labels: {env: dev}
      disks: [{name: root, volume: {dataVolume: {name: db-root}}}]
      data_volume_templates:
        - metadata: {name: db-root}
          spec: {source: {blank: {}}, storage: {resources: {requests: {storage: 1Gi}}}}
  batch:
    kubevirt_vm: {name: batch, memory: 64Mi, run_strategy: Once, state: stopped}
  data:
    decort_disk: {name: data, size: 10}
  cloud:
    decort_kvmvm: {name: cloud, rg_name: demo, cpu: 1, ram: 1024, image_name: ubuntu-22.04, tags: {env: dev}}
  settings:
    k8s:
      definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {greeting: hello}}
