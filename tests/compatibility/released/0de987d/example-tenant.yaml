# A DECORT tenant from an empty account: a resource group, its network, a bastion and workers with a disk each.
name: ${{ vars.tenant }}
vars:
  tenant: acme
  account: empty
  workers: 3
defaults:
  account_name: ${{ vars.account }}
  rg_name: ${{ vars.tenant }}
  image_name: ubuntu-22.04
steps:
  group:
    decort_rg:
      name: ${{ vars.tenant }}

  network:
    decort_vins: {name: private, ipcidr: 10.20.0.0/24, ext_net_id: 3}

  bastion:
    decort_kvmvm:
      name: bastion
      cpu: 1
      ram: 1024
      networks: [{type: VINS, id: "${{ steps.network.outputs.id }}", ip_addr: 10.20.0.10}]
      port_forwards: [{ext_port: 2222, int_port: 22}]

  scratch:
    count: ${{ vars.workers }}
    decort_disk:
      name: ${{ vars.tenant }}-scratch-${{ item }}
      size: 50

  worker:
    count: ${{ vars.workers }}
    max_parallel: 2
    decort_kvmvm:
      name: worker-${{ item }}
      cpu: 4
      ram: 8192
      networks: [{type: VINS, id: "${{ steps.network.outputs.id }}"}]
      data_disks: ["${{ steps.scratch[item].outputs.id }}"]
      tags: {role: worker}
      aaff_rule: [{topology: compute, policy: RECOMMENDED, mode: EQ, key: role, value: worker}]
