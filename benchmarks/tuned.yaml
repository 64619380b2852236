# Ansible at its fastest: no facts and no loop. One module call applies everything, and one task waits for it all.
- hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Apply all
      kubernetes.core.k8s:
        src: "{{ manifests }}"

    # The module's own `wait` would read the objects one by one.
    - name: Wait for all
      kubernetes.core.k8s_info:
        api_version: cdi.kubevirt.io/v1beta1
        kind: DataVolume
        namespace: "{{ target }}"
        hidden_fields: [metadata, spec]
      register: found
      until: >-
        found.resources | selectattr('status.phase', 'defined') | selectattr('status.phase', 'eq', 'Succeeded')
        | list | length == count
      retries: 100
      delay: 0
