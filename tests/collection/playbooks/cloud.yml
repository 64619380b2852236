- name: A database on DECORT
  hosts: localhost
  gather_facts: false
  module_defaults:
    group/vmflow.cloud.decort:
      controller_url: "{{ url }}"
      user: "{{ login }}"
      password: "{{ word }}"
      account_name: demo
  tasks:
    - vmflow.cloud.decort_vins: {vins_name: back, rg_name: demo, ipcidr: 192.168.9.0/24}
      register: network

    - vmflow.cloud.decort_kvmvm:
        name: db
        rg_name: demo
        cpu: 1
        ram: 1024
        boot_disk: 0
        image_name: ubuntu-22.04
        networks: [{type: VINS, id: "{{ network.facts.id }}"}]
        tags: never read
        show_secrets: true
        tag: [{key: env, value: test}]
      register: db

    - vmflow.cloud.pipeline: {src: disks.yaml, vars: {count: 2}}
      register: disks

    - ansible.builtin.assert:
        that:
          - disks.steps | length == 2
          - db.facts.state == ("CHECK_MODE" if ansible_check_mode else "ENABLED")
          - ansible_check_mode or (db.facts.private_ips[0] is match("192.168.9.") and db.facts.password | length > 5)
          - ansible_check_mode or (network.facts.int_net_addr == "192.168.9.0/24" and db.facts.password != "(hidden)")
