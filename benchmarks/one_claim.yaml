# One module call. It cannot wait for a claim to be bound, and a second task for that would double its time.
- hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Apply
      kubernetes.core.k8s:
        definition:
          apiVersion: v1
          kind: PersistentVolumeClaim
          metadata: {name: disk, namespace: "{{ target }}"}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
