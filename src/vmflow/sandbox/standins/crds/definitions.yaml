# Small definitions of KubeVirt's and CDI's kinds. They name every field down to the level where people make typos, and
# leave the rest open. One list, so that the kinds can share their parts; `parts` only holds the anchors.
apiVersion: v1
kind: List
parts:
  - &str {type: string}
  - &int {type: integer}
  - &bool {type: boolean}
  - &empty {type: object}
  - &open {type: object, x-kubernetes-preserve-unknown-fields: true}
  - &opens {type: array, items: *open}
  - &strs {type: array, items: *str}
  - &map {type: object, additionalProperties: *str}
  - &named {type: object, properties: {name: *str}}
  - &quantity
    x-kubernetes-int-or-string: true
    anyOf: [{type: integer}, {type: string}]
    pattern: '^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$'
  - &quantities {type: object, additionalProperties: *quantity}
  - &expressions
    type: array
    items: {type: object, required: [key, operator], properties: {key: *str, operator: *str, values: *strs}}
  - &selector {type: object, properties: {matchLabels: *map, matchExpressions: *expressions}}

  - &podTerm
    type: object
    required: [topologyKey]
    properties:
      {labelSelector: *selector, namespaceSelector: *selector, namespaces: *strs, topologyKey: *str,
       matchLabelKeys: *strs, mismatchLabelKeys: *strs}
  - &podAffinity
    type: object
    properties:
      requiredDuringSchedulingIgnoredDuringExecution: {type: array, items: *podTerm}
      preferredDuringSchedulingIgnoredDuringExecution:
        type: array
        items: {type: object, required: [weight, podAffinityTerm], properties: {weight: *int, podAffinityTerm: *podTerm}}
  - &nodeTerm {type: object, properties: {matchExpressions: *expressions, matchFields: *expressions}}
  - &nodeAffinity
    type: object
    properties:
      requiredDuringSchedulingIgnoredDuringExecution:
        {type: object, required: [nodeSelectorTerms], properties: {nodeSelectorTerms: {type: array, items: *nodeTerm}}}
      preferredDuringSchedulingIgnoredDuringExecution:
        type: array
        items: {type: object, required: [weight, preference], properties: {weight: *int, preference: *nodeTerm}}

  - &disk
    type: object
    required: [name]
    properties:
      {name: *str, bootOrder: *int, serial: *str, tag: *str, cache: *str, io: *str, errorPolicy: *str, blockSize: *open,
       shareable: *bool, dedicatedIOThread: *bool, changedBlockTracking: *bool,
       disk: {type: object, properties: {bus: *str, readonly: *bool, pciAddress: *str}},
       lun: {type: object, properties: {bus: *str, readonly: *bool, reservation: *bool}},
       cdrom: {type: object, properties: {bus: *str, readonly: *bool, tray: *str}}}
  - &interface
    type: object
    required: [name]
    properties:
      {name: *str, model: *str, macAddress: *str, pciAddress: *str, bootOrder: *int, acpiIndex: *int, state: *str, tag: *str,
       bridge: *empty, masquerade: *empty, sriov: *empty, passtBinding: *empty, binding: *named,
       slirp: *empty, macvtap: *empty, passt: *empty, dhcpOptions: *open, portRanges: *opens,
       ports: {type: array, items: {type: object, required: [port], properties: {name: *str, port: *int, protocol: *str}}}}
  - &network
    type: object
    required: [name]
    properties:
      name: *str
      pod: {type: object, properties: {vmNetworkCIDR: *str, vmIPv6NetworkCIDR: *str}}
      multus: {type: object, required: [networkName], properties: {networkName: *str, default: *bool}}
      resourceClaim: *open
  - &cloudInit
    type: object
    properties:
      {userData: *str, userDataBase64: *str, secretRef: *named,
       networkData: *str, networkDataBase64: *str, networkDataSecretRef: *named}
  - &claimVolume {type: object, required: [claimName], properties: {claimName: *str, readOnly: *bool, hotpluggable: *bool}}
  - &volume
    type: object
    required: [name]
    properties:
      {name: *str, cloudInitNoCloud: *cloudInit, cloudInitConfigDrive: *cloudInit, persistentVolumeClaim: *claimVolume,
       containerDisk: {type: object, required: [image],
                       properties: {image: *str, path: *str, imagePullPolicy: *str, imagePullSecret: *str}},
       dataVolume: {type: object, required: [name], properties: {name: *str, hotpluggable: *bool}},
       emptyDisk: {type: object, required: [capacity], properties: {capacity: *quantity}},
       ephemeral: {type: object, properties: {persistentVolumeClaim: *claimVolume}},
       configMap: *open, secret: *open, serviceAccount: *open, downwardAPI: *open, downwardMetrics: *empty,
       hostDisk: *open, sysprep: *open, memoryDump: *open, containerPath: *open}
  - &devices
    type: object
    properties:
      {disks: {type: array, items: *disk}, interfaces: {type: array, items: *interface},
       inputs: {type: array, items: {type: object, required: [name, type], properties: {name: *str, type: *str, bus: *str}}},
       autoattachGraphicsDevice: *bool, autoattachInputDevice: *bool, autoattachMemBalloon: *bool, autoattachVSOCK: *bool,
       autoattachPodInterface: *bool, autoattachSerialConsole: *bool, logSerialConsole: *bool, disableHotplug: *bool,
       blockMultiQueue: *bool, networkInterfaceMultiqueue: *bool, useVirtioTransitional: *bool,
       filesystems: *opens, gpus: *opens, hostDevices: *opens, panicDevices: *opens, rng: *empty, downwardMetrics: *empty,
       clientPassthrough: *empty, sound: *open, tpm: *open, video: *open, watchdog: *open}
  - &domain
    type: object
    required: [devices]
    properties:
      devices: *devices
      resources: {type: object, properties: {requests: *quantities, limits: *quantities, overcommitGuestOverhead: *bool}}
      machine: {type: object, properties: {type: *str}}
      cpu:
        type: object
        properties:
          {cores: *int, sockets: *int, threads: *int, maxSockets: *int, model: *str, numa: *open, realtime: *open,
           dedicatedCpuPlacement: *bool, isolateEmulatorThread: *bool,
           features: {type: array, items: {type: object, required: [name], properties: {name: *str, policy: *str}}}}
      memory:
        type: object
        properties:
          {guest: *quantity, maxGuest: *quantity, reservedOverhead: *open,
           hugepages: {type: object, properties: {pageSize: *str}}}
      firmware:
        type: object
        properties:
          {uuid: *str, serial: *str, acpi: *open, kernelBoot: *open,
           bootloader: {type: object, properties: {bios: {type: object, properties: {useSerial: *bool}},
                                                   efi: {type: object, properties: {secureBoot: *bool, persistent: *bool}}}}}
      features:
        type: object
        properties: {acpi: *open, apic: *open, hyperv: *open, hypervPassthrough: *open, kvm: *open, pvspinlock: *open, smm: *open}
      chassis: *open
      clock: *open
      ioThreads: *open
      ioThreadsPolicy: *str
      launchSecurity: *open
      rebootPolicy: *str
  - &instanceSpec
    type: object
    required: [domain]
    properties:
      {domain: *domain, volumes: {type: array, items: *volume}, networks: {type: array, items: *network},
       affinity: {type: object,
                  properties: {podAffinity: *podAffinity, podAntiAffinity: *podAffinity, nodeAffinity: *nodeAffinity}},
       hostname: *str, subdomain: *str, architecture: *str, dnsPolicy: *str, dnsConfig: *open, nodeSelector: *map,
       evictionStrategy: *str, startStrategy: *str, terminationGracePeriodSeconds: *int, priorityClassName: *str,
       schedulerName: *str, serviceAccountName: *str, livenessProbe: *open, readinessProbe: *open, tolerations: *opens,
       accessCredentials: *opens, resourceClaims: *opens, topologySpreadConstraints: *opens, utilityVolumes: *opens}
  - &metadata {<<: *open, nullable: true}
  - &instanceTemplate {type: object, properties: {metadata: *metadata, spec: *instanceSpec}}

  - &claimSpec
    type: object
    properties:
      {accessModes: *strs, storageClassName: *str, volumeMode: *str, volumeName: *str, selector: *selector,
       resources: {type: object, properties: {requests: *quantities, limits: *quantities}},
       dataSource: *open, dataSourceRef: *open}
  - &original {type: object, required: [namespace, name], properties: {namespace: *str, name: *str}}
  - &source
    type: object
    properties:
      http:
        type: object
        required: [url]
        properties:
          {url: *str, secretRef: *str, certConfigMap: *str, checksum: *str, insecureSkipVerify: *bool,
           extraHeaders: *strs, secretExtraHeaders: *strs}
      s3: {type: object, required: [url], properties: {url: *str, secretRef: *str, certConfigMap: *str}}
      gcs: {type: object, required: [url], properties: {url: *str, secretRef: *str}}
      registry:
        type: object
        properties: {url: *str, imageStream: *str, pullMethod: *str, secretRef: *str, certConfigMap: *str, platform: *open}
      pvc: *original
      snapshot: *original
      blank: *empty
      upload: *empty
      imageio: *open
      vddk: *open
  - &dataVolumeSpec
    type: object
    properties:
      {source: *source, pvc: *claimSpec, storage: *claimSpec, contentType: {type: string, enum: [kubevirt, archive]},
       sourceRef: {type: object, required: [kind, name], properties: {kind: *str, name: *str, namespace: *str}},
       preallocation: *bool, priorityClassName: *str, serviceAccountName: *str, checkpoints: *opens, finalCheckpoint: *bool}

  - &matcher
    type: object
    properties: {name: *str, kind: *str, revisionName: *str, inferFromVolume: *str, inferFromVolumeFailurePolicy: *str}
  - &machineSpec
    type: object
    required: [template]
    properties:
      {template: *instanceTemplate, running: *bool, runStrategy: *str, instancetype: *matcher, preference: *matcher,
       updateVolumesStrategy: *str,
       dataVolumeTemplates: {type: array, items: {type: object, required: [spec], properties:
         {apiVersion: *str, kind: *str, metadata: *metadata, spec: *dataVolumeSpec, status: {<<: *empty, nullable: true}}}}}

  - &replicaStatus {type: object, properties: {replicas: *int, readyReplicas: *int, labelSelector: *str, conditions: *opens}}
  - &scalable
    status: {}
    scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas, labelSelectorPath: .status.labelSelector}
  - &replicaColumns
    - {name: Desired, type: integer, jsonPath: .spec.replicas}
    - {name: Current, type: integer, jsonPath: .status.replicas}
    - {name: Ready, type: integer, jsonPath: .status.readyReplicas}
  - &crd {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition}
  - &stored {served: true, storage: true}

items:
  - <<: *crd
    metadata: {name: virtualmachineinstances.kubevirt.io}
    spec:
      group: kubevirt.io
      scope: Namespaced
      names: {kind: VirtualMachineInstance, plural: virtualmachineinstances, shortNames: [vmi, vmis], categories: [all]}
      versions:
        - <<: *stored
          name: v1
          additionalPrinterColumns:
            - {name: Phase, type: string, jsonPath: .status.phase}
            - {name: IP, type: string, jsonPath: ".status.interfaces[0].ipAddress"}
          schema: {openAPIV3Schema: {type: object, required: [spec], properties: {spec: *instanceSpec, status: *open}}}

  - <<: *crd
    metadata: {name: virtualmachineinstancereplicasets.kubevirt.io}
    spec:
      group: kubevirt.io
      scope: Namespaced
      names:
        {kind: VirtualMachineInstanceReplicaSet, plural: virtualmachineinstancereplicasets, shortNames: [vmirs, vmirss],
         categories: [all]}
      versions:
        - &replicaSet
          <<: *stored
          name: v1
          subresources: *scalable
          additionalPrinterColumns: *replicaColumns
          schema:
            openAPIV3Schema:
              type: object
              required: [spec]
              properties:
                status: *replicaStatus
                spec:
                  type: object
                  required: [selector, template]
                  properties: {replicas: *int, paused: *bool, selector: *selector, template: *instanceTemplate}
        - {<<: *replicaSet, name: v1alpha3, storage: false, deprecated: true}

  - <<: *crd
    metadata: {name: virtualmachines.kubevirt.io}
    spec:
      group: kubevirt.io
      scope: Namespaced
      names: {kind: VirtualMachine, plural: virtualmachines, shortNames: [vm, vms], categories: [all]}
      versions:
        - &machine
          <<: *stored
          name: v1
          subresources: {status: {}}
          additionalPrinterColumns: [{name: Status, type: string, jsonPath: .status.printableStatus}]
          schema: {openAPIV3Schema: {type: object, required: [spec], properties: {spec: *machineSpec, status: *open}}}
        - {<<: *machine, name: v1alpha3, storage: false, deprecated: true}

  - <<: *crd
    metadata: {name: virtualmachinepools.pool.kubevirt.io}
    spec:
      group: pool.kubevirt.io
      scope: Namespaced
      names: {kind: VirtualMachinePool, plural: virtualmachinepools, shortNames: [vmpool, vmpools], categories: [all]}
      versions:
        - &pool
          <<: *stored
          name: v1beta1
          subresources: *scalable
          additionalPrinterColumns: *replicaColumns
          schema:
            openAPIV3Schema:
              type: object
              required: [spec]
              properties:
                status: *replicaStatus
                spec:
                  type: object
                  required: [selector, virtualMachineTemplate]
                  properties:
                    {replicas: *int, paused: *bool, selector: *selector, maxUnavailable: {x-kubernetes-int-or-string: true},
                     virtualMachineTemplate: {type: object, properties: {metadata: *metadata, spec: *machineSpec}},
                     updateStrategy: *open, scaleInStrategy: *open, nameGeneration: *open, autohealing: *open}
        - {<<: *pool, name: v1alpha1, storage: false}

  - <<: *crd
    metadata: {name: virtualmachineclusterinstancetypes.instancetype.kubevirt.io}
    spec:
      group: instancetype.kubevirt.io
      scope: Cluster
      names: {kind: VirtualMachineClusterInstancetype, plural: virtualmachineclusterinstancetypes}
      versions:
        - <<: *stored
          name: v1beta1
          schema: {openAPIV3Schema: {type: object, required: [spec], properties: {spec: *open}}}

  - <<: *crd
    metadata: {name: datavolumes.cdi.kubevirt.io}
    spec:
      group: cdi.kubevirt.io
      scope: Namespaced
      names: {kind: DataVolume, plural: datavolumes, shortNames: [dv, dvs], categories: [all]}
      versions:
        - <<: *stored
          name: v1beta1
          subresources: {status: {}}
          additionalPrinterColumns:
            - {name: Phase, type: string, jsonPath: .status.phase}
            - {name: Progress, type: string, jsonPath: .status.progress}
            - {name: Restarts, type: integer, jsonPath: .status.restartCount}
          schema: {openAPIV3Schema: {type: object, required: [spec], properties: {spec: *dataVolumeSpec, status: *open}}}

  - <<: *crd
    metadata: {name: datasources.cdi.kubevirt.io}
    spec:
      group: cdi.kubevirt.io
      scope: Namespaced
      names: {kind: DataSource, plural: datasources, shortNames: [das]}
      versions:
        - <<: *stored
          name: v1beta1
          schema:
            openAPIV3Schema:
              type: object
              required: [spec]
              properties:
                status: *open
                spec:
                  type: object
                  required: [source]
                  properties: {source: {type: object, properties: {pvc: *original, snapshot: *original}}}

  - <<: *crd
    metadata: {name: cdiconfigs.cdi.kubevirt.io}
    spec:
      group: cdi.kubevirt.io
      scope: Cluster
      names: {kind: CDIConfig, plural: cdiconfigs}
      versions:
        - <<: *stored
          name: v1beta1
          schema: {openAPIV3Schema: {type: object, properties: {spec: *open, status: *open}}}

  - <<: *crd
    metadata: {name: network-attachment-definitions.k8s.cni.cncf.io}
    spec:
      group: k8s.cni.cncf.io
      scope: Namespaced
      names: {kind: NetworkAttachmentDefinition, plural: network-attachment-definitions, shortNames: [net-attach-def]}
      versions:
        - name: v1
          served: true
          storage: true
          schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {config: {type: string}}}}}}
