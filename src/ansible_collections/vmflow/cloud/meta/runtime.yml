# Generated from the models by `make docs`. Edit their descriptions, not this file.
requires_ansible: '>=2.16'
action_groups:
  kubernetes:
  - kubevirt_pvc
  - kubevirt_dv
  - kubevirt_rs
  - kubevirt_vm
  - kubevirt_snapshot
  - kubevirt_restore
  - k8s_scale
  - k8s
  decort:
  - decort_kvmvm
  - decort_disk
  - decort_vins
  - decort_rg
  - decort_snapshot
  - decort_restore
plugin_routing:
  modules:
    kubevirt_pvc:
      action_plugin: vmflow.cloud.beside_vmflow
    kubevirt_dv:
      action_plugin: vmflow.cloud.beside_vmflow
    kubevirt_rs:
      action_plugin: vmflow.cloud.beside_vmflow
    kubevirt_vm:
      action_plugin: vmflow.cloud.beside_vmflow
    kubevirt_snapshot:
      action_plugin: vmflow.cloud.beside_vmflow
    kubevirt_restore:
      action_plugin: vmflow.cloud.beside_vmflow
    k8s_scale:
      action_plugin: vmflow.cloud.beside_vmflow
    k8s:
      action_plugin: vmflow.cloud.beside_vmflow
    decort_kvmvm:
      action_plugin: vmflow.cloud.beside_vmflow
    decort_disk:
      action_plugin: vmflow.cloud.beside_vmflow
    decort_vins:
      action_plugin: vmflow.cloud.beside_vmflow
    decort_rg:
      action_plugin: vmflow.cloud.beside_vmflow
    decort_snapshot:
      action_plugin: vmflow.cloud.beside_vmflow
    decort_restore:
      action_plugin: vmflow.cloud.beside_vmflow
    pipeline:
      action_plugin: vmflow.cloud.beside_vmflow
