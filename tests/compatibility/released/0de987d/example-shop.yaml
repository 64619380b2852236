# A shop on two platforms: its database on DECORT, and its web tier and disks on KubeVirt.
name: shop
vars:
  prefix: shop
  namespace: vms
  storage_class: standard
  replicas: 3
connections:
  kubernetes: {context: lab}
  decort: {block: ds1}
defaults:
  namespace: ${{ vars.namespace }}
  storage_class_name: ${{ vars.storage_class }}
  account_name: demo
steps:
  base-image:
    kubevirt_pvc:
      name: base-image
      size: 10Gi
      cdi_source:
        http: {url: "https://images.example/ubuntu-22.04.qcow2"}

  # Each clone names its source, and so waits for the import.
  worker-disk:
    for_each: [orders, billing, search]
    kubevirt_dv:
      name: worker-${{ item }}
      size: 20Gi
      cdi_source:
        pvc: {name: base-image}

  database-disk:
    decort_disk:
      name: ${{ vars.prefix }}-pgdata
      size: 200

  database:
    decort_kvmvm:
      name: ${{ vars.prefix }}-postgres
      rg_name: demo
      image_name: ubuntu-22.04
      cpu: 2
      ram: 4096
      networks: [{type: VINS, id: 20}]
      data_disks: ["${{ steps.database-disk.outputs.id }}"]
      tags: {role: database}

  web:
    kubevirt_rs:
      name: web
      replicas: ${{ vars.replicas }}
      memory: 512Mi
      labels: {app: web}
      selector: {matchLabels: {app: web}}
      disks:
        - name: root
          disk: {bus: virtio}
          volume: {containerDisk: {image: "registry.example/shop/web:1"}}
      cloud_init_nocloud:
        userData: |
          #cloud-config
          write_files:
            - path: /etc/shop/database
              content: ${{ steps.database.outputs.private_ips[0] }}
