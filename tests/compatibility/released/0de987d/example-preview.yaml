# An environment for one pull request, cloned from a golden image.
#
#   vmflow apply preview.yaml --var pr=1234
#   vmflow inventory preview.yaml --var pr=1234 > inventory.json
#   vmflow destroy preview.yaml --var pr=1234 --allow-data-loss --yes
name: preview-${{ vars.pr }}
vars:
  pr: 1
  namespace: vms
  storage_class: standard
  apps: [api, frontend]
defaults:
  namespace: ${{ vars.namespace }}
  storage_class_name: ${{ vars.storage_class }}
  labels: {preview: "pr-${{ vars.pr }}"}
  wait_for: address
steps:
  # Its own for each pull request, because destroy removes all that the file can create.
  golden:
    kubevirt_dv:
      name: pr-${{ vars.pr }}-golden
      size: 10Gi
      cdi_source:
        http: {url: "https://images.example/ubuntu-22.04.qcow2"}

  disk:
    for_each: [db, api, frontend]
    kubevirt_dv:
      name: pr-${{ vars.pr }}-${{ item }}
      size: 10Gi
      cdi_source:
        pvc: {name: "pr-${{ vars.pr }}-golden"}

  db:
    kubevirt_vm:
      name: pr-${{ vars.pr }}-db
      memory: 2Gi
      disks:
        - name: root
          volume: {dataVolume: {name: "pr-${{ vars.pr }}-db"}}

  # Each waits for its own disk, and for the database's address.
  app:
    for_each: ${{ vars.apps }}
    kubevirt_vm:
      name: pr-${{ vars.pr }}-${{ item }}
      memory: 1Gi
      disks:
        - name: root
          volume: {dataVolume: {name: "pr-${{ vars.pr }}-${{ item }}"}}
      cloud_init_nocloud:
        userData: |
          #cloud-config
          write_files:
            - path: /etc/app/env
              content: DATABASE_HOST=${{ steps.db.outputs.addresses[0] }}
