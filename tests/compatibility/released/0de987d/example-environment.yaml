# A whole environment, in an empty cluster and on DECORT. One file serves dev, stage and production.
#
#   export VMFLOW_SECRET_SSH_KEY="$(cat ~/.ssh/id_ed25519.pub)"
#   vmflow apply environment.yaml --var env=dev
#   vmflow status environment.yaml --var env=dev
#   vmflow apply environment.yaml --var env=dev --var count=2 --prune
name: shop-${{ vars.env }}
expires_after: ${{ vars.expires_after }}
inputs:
  env: {type: string, description: "Names the namespace, the pipeline and the database."}
  size: {choices: [small, large]}
  count: {type: integer, minimum: 0, description: How many web servers.}
  with_db: {type: boolean}
vars:
  size: small
  count: 3
  web: web
  with_db: true
  expires_after: 72h # never, for production
  memory: {small: 1Gi, large: 4Gi}
defaults:
  namespace: shop-${{ vars.env }}
steps:
  namespace:
    k8s: {kind: Namespace, name: "shop-${{ vars.env }}"}

  keys:
    k8s:
      definition:
        apiVersion: v1
        kind: Secret
        metadata: {name: ssh-keys}
        stringData: {admin: "${{ secrets.SSH_KEY }}"}

  network:
    k8s:
      definition:
        apiVersion: k8s.cni.cncf.io/v1
        kind: NetworkAttachmentDefinition
        metadata: {name: backend}
        spec:
          config: '{"cniVersion": "0.3.1", "type": "bridge", "bridge": "br1"}'

  golden:
    kubevirt_dv:
      name: golden
      size: 10Gi
      cdi_source:
        http: {url: "https://images.example/ubuntu-22.04.qcow2"}

  # Each follows the namespace, the Secret, the network and the image, because it names them.
  web:
    count: ${{ vars.count }}
    kubevirt_vm:
      name: ${{ vars.web }}-${{ item }}
      labels: {app: web}
      memory: ${{ vars.memory[vars.size] }}
      data_volume_templates:
        - metadata: {name: "${{ vars.web }}-${{ item }}"}
          spec:
            source: {pvc: {name: golden, namespace: "shop-${{ vars.env }}"}}
            storage: {resources: {requests: {storage: 10Gi}}}
      disks:
        - name: root
          volume: {dataVolume: {name: "${{ vars.web }}-${{ item }}"}}
      interfaces:
        - {name: default, network: {pod: {}}, masquerade: {}}
        - {name: backend, network: {multus: {networkName: backend}}}
      cloud_init_nocloud:
        userData: |
          #cloud-config
          packages: [nginx]
      spec:
        accessCredentials:
          - sshPublicKey:
              source: {secret: {secretName: ssh-keys}}
              propagationMethod: {noCloud: {}}
        readinessProbe: {tcpSocket: {port: 80}}

  service:
    k8s:
      definition:
        apiVersion: v1
        kind: Service
        metadata: {name: web}
        spec:
          selector: {app: web}
          ports: [{port: 80}]

  db:
    when: ${{ vars.with_db }}
    decort_kvmvm:
      name: shop-${{ vars.env }}-db
      account_name: demo
      rg_name: demo
      image_name: ubuntu-22.04
      cpu: 2
      ram: 4096
      networks: [{type: VINS, id: 20}]
