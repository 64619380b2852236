"""The marks that vmflow leaves on users' resources. They are a stored format: never rename one."""

MANAGED = "vmflow.io/managed"
"""Annotation on the disks and `k8s` objects that vmflow created, and on all that a run with no name did.

Label on its cloud-init Secrets.
"""

TEMPLATE_HASH = "vmflow.io/template-hash"
"""Label in a replica set's template, and so on each VMI: which template the VMI came from."""

OFFICE_HOURS_MARK = "vmflow.io/parked"
"""Annotation (or DECORT tag) on what office hours stopped, holding what to restore."""

OPT_OUT = "vmflow.io/keep-running"
"""Label (or DECORT tag) that exempts a resource from office hours."""

OWED_POWER = {"STARTED": "[vmflow: to be started]", "PAUSED": "[vmflow: to be paused]"}
"""At the end of a DECORT VM's description while a run holds it stopped: the power state that it is still owed."""

NOMINAL_SIZE = "vmflow.io/size"
"""Annotation on a DataVolume's claim that has grown: the size as it was asked for, before the filesystem's overhead."""

RUN_STRATEGY = "vmflow.io/run-strategy"
"""Annotation on a VirtualMachine that had to be halted to stop it: the run strategy that a start brings back."""

OWNER = "vmflow.io/owner"
"""Annotation on what a named pipeline created or adopted: JSON with a version, the pipeline and the very object.

`since` is when it was last written, as a Unix time. A pipeline that expires adds `expires_after`, in seconds.
"""

RECORD = "vmflow.io/record"
"""Annotation on what a named pipeline has written to: which fields and entries. `core/record.py` has the format."""

PIPELINE = "vmflow.io/pipeline"
"""Label beside that annotation, to select by. It proves nothing, because controllers copy labels."""

OWNER_IN_DESCRIPTION = "vmflow-owner"
"""In a DECORT object's description, as `[vmflow-owner v2 PIPELINE DIGEST SINCE]`. The digest names the very object.

The pipeline is `*` for a run with no name. One that expires adds its seconds, as `3600s`. Version 1 has no `SINCE`.
"""

RECORD_IN_DESCRIPTION = "vmflow-record"
"""In a DECORT object's description, as `[vmflow-record TEXT]`: the same as `vmflow.io/record`."""

REWRITTEN = "vmflow.io/rewritten"
"""Annotation on an object of which the server did not store all as it was asked: a digest for each such field."""

RESTORING = "vmflow.io/restoring"
"""Annotation on a VirtualMachine, or DECORT tag, while a restore holds the VM stopped: the power that it is owed.

The annotation also names the snapshot.
"""

BUSY = "vmflow.io/busy"
"""Annotation on a VM or a replica set while a run restores it, restarts it in a roll, or gets it off a node.

JSON with a version, what is being done, by which pipeline, and until when others are to believe that.
"""

SPARE_FOR = "vmflow.io/spare-for"
"""Annotation on a disk that holds the new data of another while that is replaced or restored: the other's name."""

FILLED_FROM = "vmflow.io/filled-from"
"""Annotation on a disk that was cloned from its spare: the source that the spare was filled from, as JSON."""

FIRMWARE_UUID = "vmflow.io/firmware-uuid"
"""Annotation on the claim with a VM's TPM or EFI state, once the VM is gone: the UUID that the state is filed under."""

ROLLBACK_SENT = "vmflow.io/rollback-sent"
"""DECORT tag, from just before a rollback is sent until its end has been recorded."""

RESTORED = "vmflow.io/restored-"
"""The beginning of a DECORT tag that records one finished restore, so that a rerun is quiet."""

HOST_KEY = "vmflow.io/host-key"
"""DECORT tag: the fingerprint of the SSH host key that the VM showed at vmflow's first login."""

IMAGE_OF = "bake.vmflow.io/image-of"
"""Label on what `bake_image` makes: the name of the DataSource that it is for."""

PROVEN = "bake.vmflow.io/proven"
"""Label beside that, on an image whose clone has booted."""

TAKEN_FOR = "vmflow.io/taken-for"
"""Annotation on a snapshot that no step names: JSON with a version, the policy and the very object."""

POLICY = "vmflow.io/snapshot-policy"
"""Label beside that annotation, to select by."""

RETENTION = "vmflow.io/retention"
"""Annotation beside that too: the rules that the snapshot was taken under, such as `l5d7`, or `all`."""
