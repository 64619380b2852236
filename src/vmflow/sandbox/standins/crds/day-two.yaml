# Small definitions of the kinds for snapshots, restores, migrations and KubeVirt itself. `parts` only holds the anchors.
apiVersion: v1
kind: List
parts:
  - &str {type: string}
  - &open {type: object, x-kubernetes-preserve-unknown-fields: true}
  - &reference {type: object, required: [kind, name], properties: {apiGroup: *str, kind: *str, name: *str}}
  - &crd {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition}
  - &beta {name: v1beta1, served: true, storage: true, subresources: {status: {}}}
  - &anySpec {openAPIV3Schema: {type: object, required: [spec], properties: {spec: *open, status: *open}}}
  - &unapproved {api-approved.kubernetes.io: "unapproved, a stand-in"}

items:
  - <<: *crd
    metadata: {name: virtualmachinesnapshots.snapshot.kubevirt.io}
    spec:
      group: snapshot.kubevirt.io
      scope: Namespaced
      names: {kind: VirtualMachineSnapshot, plural: virtualmachinesnapshots, shortNames: [vmsnapshot, vmsnapshots]}
      versions:
        - <<: *beta
          additionalPrinterColumns:
            - {name: Source, type: string, jsonPath: .spec.source.name}
            - {name: Phase, type: string, jsonPath: .status.phase}
            - {name: Ready, type: boolean, jsonPath: .status.readyToUse}
          schema:
            openAPIV3Schema:
              type: object
              required: [spec]
              properties:
                status: *open
                spec:
                  type: object
                  required: [source]
                  properties: {source: *reference, failureDeadline: *str, deletionPolicy: *str}

  - <<: *crd
    metadata: {name: virtualmachinesnapshotcontents.snapshot.kubevirt.io}
    spec:
      group: snapshot.kubevirt.io
      scope: Namespaced
      names: {kind: VirtualMachineSnapshotContent, plural: virtualmachinesnapshotcontents}
      versions: [{<<: *beta, schema: *anySpec}]

  - <<: *crd
    metadata: {name: virtualmachinerestores.snapshot.kubevirt.io}
    spec:
      group: snapshot.kubevirt.io
      scope: Namespaced
      names: {kind: VirtualMachineRestore, plural: virtualmachinerestores, shortNames: [vmrestore, vmrestores]}
      versions:
        - <<: *beta
          schema:
            openAPIV3Schema:
              type: object
              required: [spec]
              properties:
                status: *open
                spec:
                  type: object
                  required: [target, virtualMachineSnapshotName]
                  properties:
                    {target: *reference, virtualMachineSnapshotName: *str, targetReadinessPolicy: *str,
                     volumeRestorePolicy: *str, volumeOwnershipPolicy: *str}

  - <<: *crd
    metadata: {name: virtualmachineinstancemigrations.kubevirt.io}
    spec:
      group: kubevirt.io
      scope: Namespaced
      names: {kind: VirtualMachineInstanceMigration, plural: virtualmachineinstancemigrations, shortNames: [vmim, vmims]}
      versions:
        - <<: *beta
          name: v1
          schema:
            openAPIV3Schema:
              type: object
              required: [spec]
              properties: {status: *open, spec: {type: object, properties: {vmiName: *str}}}

  - <<: *crd
    metadata: {name: volumesnapshots.snapshot.storage.k8s.io, annotations: *unapproved}
    spec:
      group: snapshot.storage.k8s.io
      scope: Namespaced
      names: {kind: VolumeSnapshot, plural: volumesnapshots}
      versions: [{<<: *beta, name: v1, schema: *anySpec}]

  - <<: *crd
    metadata: {name: volumesnapshotclasses.snapshot.storage.k8s.io, annotations: *unapproved}
    spec:
      group: snapshot.storage.k8s.io
      scope: Cluster
      names: {kind: VolumeSnapshotClass, plural: volumesnapshotclasses}
      versions:
        - name: v1
          served: true
          storage: true
          schema: {openAPIV3Schema: {type: object, properties: {driver: *str, deletionPolicy: *str}}}

  - <<: *crd
    metadata: {name: kubevirts.kubevirt.io}
    spec:
      group: kubevirt.io
      scope: Namespaced
      names: {kind: KubeVirt, plural: kubevirts}
      versions: [{name: v1, served: true, storage: true, schema: *anySpec}]
