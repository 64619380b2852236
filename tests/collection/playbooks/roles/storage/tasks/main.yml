- name: The settings
  k8s: {src: settings.yaml}

- name: The disks
  kubevirt_pvc:
    name: "{{ item.name | lower }}"
    storage: 100Mi
    access_modes: ReadWriteOnce
    cdi_source: {blank: }
    wait: yes
  when: item.wanted | default(true)
  loop: "{{ disks }}"
  register: made

- ansible.builtin.set_fact:
    image: "{{ made.results | first }}"
