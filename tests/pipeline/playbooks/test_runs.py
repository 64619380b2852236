"""Task lists as they were written for Ansible, through a real flow."""

import uuid

from vmflow import flows
from vmflow.engine.run import Run
from vmflow.pipeline.load import load_pipeline
from vmflow.pipeline.playbooks.playbook import convert
from vmflow.report.text import failure
from vmflow.sandbox.decort import Simulator

POD_PHASE = "cdi.kubevirt.io/storage.pod.phase"

CLAIM = """\
- name: Import the image
  community.kubevirt.kubevirt_pvc:
    name: "{{ item }}"
    namespace: "{{ ns }}"
    size: 100Mi
    access_modes:
      - ReadWriteOnce
    cdi_source:
      http:
        url: "{{ image }}"
    wait: yes
  with_items: [first, second]
  register: disks

- name: Clone it
  kubevirt_pvc:
    name: copy
    namespace: "{{ ns }}"
    size: 100Mi
    cdi_source:
      pvc:
        namespace: "{{ ns }}"
        name: "{{ disks.results[0].result.metadata.name }}"
    wait: yes
"""
REPLICA_SET_AND_SCALE = """\
- name: Create the set
  kubevirt_rs:
    state: present
    name: web
    namespace: "{{ ns }}"
    wait: yes
    replicas: 1
    memory: 64M
    labels:
      myvms: web
    selector:
      matchLabels:
        myvms: web
    disks:
      - name: containerdisk
        volume:
          containerDisk:
            image: example/web:1
        disk:
          bus: virtio
  register: web

- name: Scale it
  kubernetes.core.k8s_scale:
    api_version: "{{ web.kubevirt_rs.apiVersion }}"
    kind: VirtualMachineInstanceReplicaSet
    name: "{{ web.result.metadata.name }}"
    namespace: "{{ ns }}"
    current_replicas: "{{ web.result.spec.replicas }}"
    replicas: 2
"""
CLOUD_VM = """\
- hosts: ansible_master
  tasks:
    - name: Create a VM
      decort_kvmvm:
        authenticator: legacy
        user: {user}
        password: {password}
        controller_url: {url}
        verify_ssl: no
        name: db
        account_name: demo
        rg_name: demo
        cpu: 2
        ram: 2048
        image_name: ubuntu-22.04
        networks:
          - type: VINS
            id: 20
      delegate_to: localhost
      register: vm

    - name: Power it off
      decort_kvmvm:
        authenticator: legacy
        user: {user}
        password: {password}
        controller_url: {url}
        id: "{{{{ vm.facts.id }}}}"
        state: poweredoff
      delegate_to: localhost
"""


def unique():
    """A pipeline is locked by its name, which a playbook takes from its file."""
    return f"site-{uuid.uuid4().hex}.yml"


async def test_kubevirt_pvc(kube, images, write_pipeline):
    path, variables = write_pipeline(CLAIM, unique()), {"ns": kube.namespace, "image": images.url()}
    await flows.run_pipeline(path, variables)
    phases = {claim["metadata"]["name"]: claim["status"]["phase"] for claim in kube.list("persistentvolumeclaims")}
    assert phases == {"first": "Bound", "second": "Bound", "copy": "Bound"}

    assert not (await flows.run_pipeline(convert(path), variables)).changed


async def test_kubevirt_rs_and_k8s_scale(kube, write_pipeline):
    await flows.run_pipeline(write_pipeline(REPLICA_SET_AND_SCALE, unique()), {"ns": kube.namespace})
    assert kube.get("virtualmachineinstancereplicasets", "web")["status"]["readyReplicas"] == 2


async def test_decort_kvmvm(sandbox, write_pipeline, monkeypatch):
    with Simulator("4.6") as cloud:
        path = write_pipeline(CLOUD_VM.format(user=cloud.user, password=cloud.password, url=cloud.url), unique())
        await flows.run_pipeline(path)
        assert cloud.state.compute("db").tech_status == "STOPPED"

        monkeypatch.setenv("VMFLOW_SECRET_PASSWORD", cloud.password)
        assert not (await flows.run_pipeline(write_pipeline(convert(path)))).changed


OTHER_MODULES = """\
- kubernetes.core.k8s:
    definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: names, namespace: "{{ ns }}"}, data: {vm: db}}
  register: names
- kubevirt_pvc: {name: upload, namespace: "{{ ns }}", size: 100Mi, cdi_source: {upload: }}
- kubevirt_cdi_upload:
    pvc_name: upload
    pvc_namespace: "{{ ns }}"
    upload_host: "{{ proxy }}"
    upload_host_verify_ssl: no
    path: "{{ image }}"
- kubevirt_vm:
    name: "{{ names.result.data.vm }}"
    namespace: "{{ ns }}"
    memory: 64M
    datavolumes: [{name: root, source: {blank: {}}, pvc: {accessModes: [ReadWriteOnce], storage: 100Mi}}]
"""


async def test_objects_an_upload_and_the_community_vm(kube, write_pipeline, tmp_path):
    (image := tmp_path / "disk.img").write_bytes(b"x" * 1024)
    proxy = kube.get("cdiconfigs", "config")["status"]["uploadProxyURL"]
    variables = {"ns": kube.namespace, "proxy": proxy, "image": str(image)}

    async def apply(text):
        async with Run(load_pipeline(write_pipeline(text), variables)) as run:
            result = await run.apply()
        assert result.ok, failure(result)
        return result.changed

    assert await apply(OTHER_MODULES)
    assert kube.get("persistentvolumeclaims", "upload")["metadata"]["annotations"][POD_PHASE] == "Succeeded"
    assert kube.names("virtualmachineinstances") == []
    await apply('- kubevirt_vm: {name: db, namespace: "{{ ns }}", state: running}\n' + "  vars: {proxy: , image: }\n")
    assert not await apply(OTHER_MODULES)
    assert kube.names("virtualmachineinstances", "vm.cnv.io/name=db") == ["db"]
