# What `vmflow demo` runs: a disk and a replica set on KubeVirt, a VM with a data disk on DECORT, then a scale-down.
name: demo
defaults: {namespace: vms, account_name: demo}
steps:
  image:
    kubevirt_dv:
      name: ubuntu
      size: 10Gi
      cdi_source: {http: {url: "https://images.example/ubuntu-22.04.qcow2"}}
  web:
    kubevirt_rs:
      name: web
      replicas: 3
      memory: 512Mi
      labels: {app: web}
      selector: {matchLabels: {app: web}}
      disks:
        # Mounting the claim is what makes this step wait for the import.
        - name: root
          disk: {bus: virtio}
          volume: {ephemeral: {persistentVolumeClaim: {claimName: ubuntu}}}
  scale-down:
    k8s_scale: {kind: VirtualMachineInstanceReplicaSet, name: web, replicas: 1}
  data:
    decort_disk: {name: demo-data, size: 100}
  db:
    decort_kvmvm:
      name: demo-db
      rg_name: demo
      cpu: 2
      ram: 4096
      image_name: ubuntu-22.04
      networks: [{type: VINS, id: 20}]
      data_disks: ["${{ steps.data.outputs.id }}"]
