# `make docs` writes this file from deployments/catalogue.py. For deployments of your own, edit a copy.
# Keep secrets and cloud-init out of it: `prefect deploy` fills in or blanks whatever stands in double braces.
name: vmflow
pull: []
deployments:
  - name: default
    entrypoint: vmflow.flows.run_pipeline
    tags:
      - vmflow
    work_pool:
      name: vmflow
    description: |-
      Make everything in a pipeline exist and be ready.

      An example:

      ```
      name: example
      defaults: {namespace: vms}
      steps:
        disk:
          kubevirt_dv: {name: example-data, size: 1Gi, cdi_source: {blank: true}}
      ```
  - name: default
    entrypoint: vmflow.flows.check_drift
    tags:
      - vmflow
    work_pool:
      name: vmflow
    description: |-
      Compare a pipeline with what exists. The run ends as InSync, Drifted, Repaired or Failed.

      An example:

      ```
      name: example
      defaults: {namespace: vms}
      steps:
        disk:
          kubevirt_dv: {name: example-data, size: 1Gi, cdi_source: {blank: true}}
      ```
    schedules:
      - slug: hourly
        cron: 30 * * * *
        timezone: UTC
        active: false
  - name: default
    entrypoint: vmflow.flows.destroy_pipeline
    tags:
      - vmflow
    work_pool:
      name: vmflow
    description: |-
      Remove what a pipeline could create, in reverse order. Disks are kept unless data loss is allowed.

      An example:

      ```
      name: example
      defaults: {namespace: vms}
      steps:
        disk:
          kubevirt_dv: {name: example-data, size: 1Gi, cdi_source: {blank: true}}
      ```
  - name: default
    entrypoint: vmflow.flows.power
    tags:
      - vmflow
    work_pool:
      name: vmflow
    description: Stop the VMs that match labels or tags for the night, or start 
      again those that it stopped.
    schedules:
      - slug: evening-stop
        cron: 0 20 * * 1-5
        timezone: UTC
        active: false
        parameters:
          action: stop
      - slug: morning-start
        cron: 0 7 * * 1-5
        timezone: UTC
        active: false
        parameters:
          action: start
  - name: default
    entrypoint: vmflow.flows.expire
    tags:
      - vmflow
    work_pool:
      name: vmflow
    description: Remove the environments that have outlived their expires_after.
      Disks are kept unless data loss is allowed.
    schedules:
      - slug: hourly
        cron: 15 * * * *
        timezone: UTC
        active: false
  - name: default
    entrypoint: vmflow.flows.take_snapshots
    tags:
      - vmflow
    work_pool:
      name: vmflow
    description: Take a snapshot of each VM that matches labels or tags, and 
      then remove those that the policy no longer keeps.
    schedules:
      - slug: nightly
        cron: 0 2 * * *
        timezone: UTC
        active: false
  - name: default
    entrypoint: vmflow.flows.evacuate
    tags:
      - vmflow
    work_pool:
      name: vmflow
    description: Live-migrate the VMs off a node. Those that cannot migrate are 
      restarted, if that is allowed.
  - name: default
    entrypoint: vmflow.flows.rollout
    tags:
      - vmflow
    work_pool:
      name: vmflow
    description: 'Apply a published pipeline to many targets, as child runs: a canary
      first, and then the rest in waves.'
  - name: default
    entrypoint: vmflow.flows.bake_image
    tags:
      - vmflow
    work_pool:
      name: vmflow
    description: Build an image from a base and scripts, prove it by booting a 
      clone, and only then point a DataSource at it.
    schedules:
      - slug: monthly
        cron: 0 3 1 * *
        timezone: UTC
        active: false
  - name: default
    entrypoint: vmflow.flows.kubevirt_pvc
    tags:
      - vmflow
    work_pool:
      name: vmflow
    description: |-
      Create, fill, grow or delete a PersistentVolumeClaim.

      An example:

      ```
      {
        "name": "example-claim",
        "namespace": "vms",
        "size": "1Gi"
      }
      ```
  - name: default
    entrypoint: vmflow.flows.kubevirt_dv
    tags:
      - vmflow
    work_pool:
      name: vmflow
    description: |-
      Create, fill, grow or delete a CDI DataVolume.

      An example:

      ```
      {
        "name": "example-disk",
        "namespace": "vms",
        "size": "1Gi",
        "cdi_source": {
          "blank": true
        }
      }
      ```
  - name: default
    entrypoint: vmflow.flows.kubevirt_rs
    tags:
      - vmflow
    work_pool:
      name: vmflow
    description: |-
      Create, change, scale or delete a replica set of KubeVirt VMIs.

      An example:

      ```
      {
        "name": "example",
        "namespace": "vms",
        "replicas": 1,
        "memory": "128Mi",
        "labels": {
          "app": "example"
        },
        "selector": {
          "matchLabels": {
            "app": "example"
          }
        },
        "disks": [
          {
            "name": "root",
            "disk": {
              "bus": "virtio"
            },
            "volume": {
              "containerDisk": {
                "image": "kubevirt/cirros-container-disk-demo"
              }
            }
          }
        ]
      }
      ```
  - name: default
    entrypoint: vmflow.flows.kubevirt_vm
    tags:
      - vmflow
    work_pool:
      name: vmflow
    description: |-
      Create, change, start, stop, restart or delete a KubeVirt VM.

      An example:

      ```
      {
        "name": "example-vm",
        "namespace": "vms",
        "memory": "128Mi",
        "disks": [
          {
            "name": "root",
            "volume": {
              "containerDisk": {
                "image": "kubevirt/cirros-container-disk-demo"
              }
            }
          }
        ]
      }
      ```
  - name: default
    entrypoint: vmflow.flows.kubevirt_snapshot
    tags:
      - vmflow
    work_pool:
      name: vmflow
    description: |-
      Take a snapshot of a KubeVirt VM and wait until it can be restored, or delete one.

      An example:

      ```
      {
        "name": "example",
        "namespace": "vms",
        "vm": "example-vm"
      }
      ```
  - name: default
    entrypoint: vmflow.flows.kubevirt_restore
    tags:
      - vmflow
    work_pool:
      name: vmflow
    description: |-
      Put a KubeVirt VM and its disks back as they were in a snapshot. What was written since is lost.

      An example:

      ```
      {
        "namespace": "vms",
        "vm": "example-vm",
        "snapshot": "example"
      }
      ```
  - name: default
    entrypoint: vmflow.flows.k8s_scale
    tags:
      - vmflow
    work_pool:
      name: vmflow
    description: |-
      Scale a workload, and wait until exactly that many replicas are ready.

      An example:

      ```
      {
        "kind": "VirtualMachineInstanceReplicaSet",
        "name": "example",
        "namespace": "vms",
        "replicas": 2
      }
      ```
  - name: default
    entrypoint: vmflow.flows.k8s
    tags:
      - vmflow
    work_pool:
      name: vmflow
    description: |-
      Create, change or delete any Kubernetes objects, and wait until they are ready.

      An example:

      ```
      {
        "definition": {
          "apiVersion": "v1",
          "kind": "ConfigMap",
          "metadata": {
            "name": "example",
            "namespace": "vms"
          },
          "data": {
            "greeting": "hello"
          }
        }
      }
      ```
  - name: default
    entrypoint: vmflow.flows.decort_kvmvm
    tags:
      - vmflow
    work_pool:
      name: vmflow
    description: |-
      Create, change, power or delete a DECORT virtual machine.

      An example:

      ```
      {
        "name": "example",
        "account_name": "demo",
        "rg_name": "demo",
        "cpu": 1,
        "ram": 1024,
        "image_name": "ubuntu-22.04"
      }
      ```
  - name: default
    entrypoint: vmflow.flows.decort_disk
    tags:
      - vmflow
    work_pool:
      name: vmflow
    description: |-
      Create, grow or delete a DECORT data disk.

      An example:

      ```
      {
        "name": "example-data",
        "account_name": "demo",
        "size": 10
      }
      ```
  - name: default
    entrypoint: vmflow.flows.decort_vins
    tags:
      - vmflow
    work_pool:
      name: vmflow
    description: |-
      Create or delete a DECORT private network (ViNS).

      An example:

      ```
      {
        "name": "example-net",
        "account_name": "demo",
        "rg_name": "demo"
      }
      ```
  - name: default
    entrypoint: vmflow.flows.decort_rg
    tags:
      - vmflow
    work_pool:
      name: vmflow
    description: |-
      Create or delete a DECORT resource group.

      An example:

      ```
      {
        "name": "example",
        "account_name": "demo"
      }
      ```
  - name: default
    entrypoint: vmflow.flows.decort_snapshot
    tags:
      - vmflow
    work_pool:
      name: vmflow
    description: |-
      Take a snapshot of a DECORT VM, or delete one.

      An example:

      ```
      {
        "name": "example",
        "vm": "example",
        "account_name": "demo",
        "rg_name": "demo"
      }
      ```
  - name: default
    entrypoint: vmflow.flows.decort_restore
    tags:
      - vmflow
    work_pool:
      name: vmflow
    description: |-
      Put a DECORT VM's disks back as they were in a snapshot. What was written since is lost.

      An example:

      ```
      {
        "vm": "example",
        "account_name": "demo",
        "rg_name": "demo",
        "snapshot": "example"
      }
      ```
  - name: default
    entrypoint: vmflow.flows.guest_script
    tags:
      - vmflow
    work_pool:
      name: vmflow
    description: |-
      Run a script, once, in the guest of a KubeVirt or DECORT VM.

      An example:

      ```
      {
        "vm": "example-vm",
        "namespace": "vms",
        "script": "uptime",
        "ssh": {
          "user": "ops",
          "private_key": "${{ secrets.OPS_KEY }}"
        }
      }
      ```
