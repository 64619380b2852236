- name: A shop on KubeVirt
  hosts: controller
  gather_facts: false
  collections: [vmflow.cloud]
  module_defaults:
    group/k8s:   # as the old modules had it
      namespace: "{{ ns }}"
    group/vmflow.cloud.kubernetes:
      api_key: "{{ token }}"
  roles:
    - {role: storage, disks: [{name: Image}, {name: spare, wanted: false}]}
  tasks:
    - name: The web servers
      kubevirt_rs:
        name: web
        replicas: "{{ [1, 2] | max }}"
        memory: 64M
        labels: {app: web}
        selector: {matchLabels: {app: web}}
        disks:
          - {name: root, volume: {ephemeral: {persistentVolumeClaim: {claimName: "{{ image.result.metadata.name }}"}}}}
          - {name: init, volume: {cloudInitNoCloud: {userData: "#cloud-config\npassword: correct-horse-battery\n"}}}
      register: web
      notify: Announce

    - name: They are as many as asked for
      k8s_scale:
        kind: VirtualMachineInstanceReplicaSet
        name: "{{ web.kubevirt_rs.metadata.name }}"
        replicas: 2
      register: scaled
      until: ansible_check_mode or scaled.result.status.readyReplicas == 2
      retries: 2

    - name: A failure is Ansible's to handle
      block:
        - kubevirt_pvc: {name: image, size: lots}
      rescue:
        - ansible.builtin.assert:
            that: ansible_failed_result.msg is match("size:")

    - ansible.builtin.assert:
        that:
          - image.method == ("create" if image is changed else "patch")
          - web.result.result.metadata.name == web.result.metadata.name == "web"
          - ansible_check_mode or (image.result.status.phase == "Bound" and scaled.duration is integer)
  handlers:
    - name: Announce
      k8s:
        definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: news}, data: {text: !unsafe "${{ vars.a }}"}}
