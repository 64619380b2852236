namespace: vmflow
name: cloud
version: 0.2.0
readme: README.md
authors: [vmflow]
description: Virtual machines and their disks on KubeVirt and DECORT
