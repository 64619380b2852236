# A VM that people order for themselves, from a form.
#
#   vmflow deploy workstation.yaml --var namespace=vms --require-approval --allow-restart
name: workstation-${{ vars.owner }}
inputs:
  owner: {type: string, description: "Your user name, in lower case"}
  size: {choices: [small, large], description: "Small has 2 GiB of memory, and large has 8"}
  disk_size: {type: integer, minimum: 10, maximum: 200, description: In GiB. It can grow later}
vars:
  size: small
  disk_size: 20
  namespace: vms
  memory: "${{ vars.sizes[vars.size] }}"
  sizes: {small: 2Gi, large: 8Gi}
steps:
  disk:
    kubevirt_dv:
      name: ${{ vars.owner }}-root
      namespace: ${{ vars.namespace }}
      size: ${{ vars.disk_size }}Gi
      cdi_source: {http: {url: "https://images.example/ubuntu-22.04.qcow2"}}
  vm:
    kubevirt_vm:
      name: ${{ vars.owner }}
      namespace: ${{ vars.namespace }}
      memory: ${{ vars.memory }}
      disks: [{name: root, volume: {dataVolume: {name: "${{ vars.owner }}-root"}}}]
      wait_for: address
