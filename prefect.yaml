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
    parameters:
      pipeline: |
        name: example
        defaults: {namespace: vms}
        steps:
          disk:
            kubevirt_dv: {name: example-data, size: 1Gi, cdi_source: {blank: true}}
  - name: default
    entrypoint: vmflow.flows.check_drift
    tags:
      - vmflow
    work_pool:
      name: vmflow
    parameters:
      pipeline: |
        name: example
        defaults: {namespace: vms}
        steps:
          disk:
            kubevirt_dv: {name: example-data, size: 1Gi, cdi_source: {blank: true}}
    concurrency_limit: 1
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
    parameters:
      pipeline: |
        name: example
        defaults: {namespace: vms}
        steps:
          disk:
            kubevirt_dv: {name: example-data, size: 1Gi, cdi_source: {blank: true}}
  - name: default
    entrypoint: vmflow.flows.power
    tags:
      - vmflow
    work_pool:
      name: vmflow
    parameters: {}
    concurrency_limit: 1
    schedules:
      - slug: evening-stop
        cron: 0 20 * * 1-5
        timezone: UTC
        active: false
        parameters:
          action: stop
          namespaces:
            - vms
          selector: office-hours=true
      - slug: morning-start
        cron: 0 7 * * 1-5
        timezone: UTC
        active: false
        parameters:
          action: start
          namespaces:
            - vms
          selector: office-hours=true
  - name: default
    entrypoint: vmflow.flows.expire
    tags:
      - vmflow
    work_pool:
      name: vmflow
    parameters: {}
    concurrency_limit: 1
    schedules:
      - slug: hourly
        cron: 15 * * * *
        timezone: UTC
        active: false
        parameters:
          all_namespaces: true
  - name: default
    entrypoint: vmflow.flows.take_snapshots
    tags:
      - vmflow
    work_pool:
      name: vmflow
    parameters: {}
    concurrency_limit: 1
    schedules:
      - slug: nightly
        cron: 0 2 * * *
        timezone: UTC
        active: false
        parameters:
          namespaces:
            - vms
          selector: snapshots=nightly
          keep_daily: 7
          keep_weekly: 4
  - name: default
    entrypoint: vmflow.flows.evacuate
    tags:
      - vmflow
    work_pool:
      name: vmflow
    parameters: {}
  - name: default
    entrypoint: vmflow.flows.kubevirt_pvc
    tags:
      - vmflow
    work_pool:
      name: vmflow
    parameters:
      spec:
        name: example-claim
        namespace: vms
        size: 1Gi
  - name: default
    entrypoint: vmflow.flows.kubevirt_dv
    tags:
      - vmflow
    work_pool:
      name: vmflow
    parameters:
      spec:
        name: example-disk
        namespace: vms
        size: 1Gi
        cdi_source:
          blank: true
  - name: default
    entrypoint: vmflow.flows.kubevirt_rs
    tags:
      - vmflow
    work_pool:
      name: vmflow
    parameters:
      spec:
        name: example
        namespace: vms
        replicas: 1
        memory: 128Mi
        labels:
          app: example
        selector:
          matchLabels:
            app: example
        disks:
          - name: root
            disk:
              bus: virtio
            volume:
              containerDisk:
                image: kubevirt/cirros-container-disk-demo
  - name: default
    entrypoint: vmflow.flows.kubevirt_vm
    tags:
      - vmflow
    work_pool:
      name: vmflow
    parameters:
      spec:
        name: example-vm
        namespace: vms
        memory: 128Mi
        disks:
          - name: root
            volume:
              containerDisk:
                image: kubevirt/cirros-container-disk-demo
  - name: default
    entrypoint: vmflow.flows.kubevirt_snapshot
    tags:
      - vmflow
    work_pool:
      name: vmflow
    parameters:
      spec:
        name: example
        namespace: vms
        vm: example-vm
  - name: default
    entrypoint: vmflow.flows.kubevirt_restore
    tags:
      - vmflow
    work_pool:
      name: vmflow
    parameters:
      spec:
        namespace: vms
        vm: example-vm
        snapshot: example
  - name: default
    entrypoint: vmflow.flows.k8s_scale
    tags:
      - vmflow
    work_pool:
      name: vmflow
    parameters:
      spec:
        kind: VirtualMachineInstanceReplicaSet
        name: example
        namespace: vms
        replicas: 2
  - name: default
    entrypoint: vmflow.flows.k8s
    tags:
      - vmflow
    work_pool:
      name: vmflow
    parameters:
      spec:
        definition:
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: example
            namespace: vms
          data:
            greeting: hello
  - name: default
    entrypoint: vmflow.flows.decort_kvmvm
    tags:
      - vmflow
    work_pool:
      name: vmflow
    parameters:
      spec:
        name: example
        account_name: demo
        rg_name: demo
        cpu: 1
        ram: 1024
        image_name: ubuntu-22.04
  - name: default
    entrypoint: vmflow.flows.decort_disk
    tags:
      - vmflow
    work_pool:
      name: vmflow
    parameters:
      spec:
        name: example-data
        account_name: demo
        size: 10
  - name: default
    entrypoint: vmflow.flows.decort_vins
    tags:
      - vmflow
    work_pool:
      name: vmflow
    parameters:
      spec:
        name: example-net
        account_name: demo
        rg_name: demo
  - name: default
    entrypoint: vmflow.flows.decort_rg
    tags:
      - vmflow
    work_pool:
      name: vmflow
    parameters:
      spec:
        name: example
        account_name: demo
  - name: default
    entrypoint: vmflow.flows.decort_snapshot
    tags:
      - vmflow
    work_pool:
      name: vmflow
    parameters:
      spec:
        name: example
        vm: example
        account_name: demo
        rg_name: demo
  - name: default
    entrypoint: vmflow.flows.decort_restore
    tags:
      - vmflow
    work_pool:
      name: vmflow
    parameters:
      spec:
        vm: example
        account_name: demo
        rg_name: demo
        snapshot: example
