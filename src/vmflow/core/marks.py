"""The marks that vmflow leaves on users' resources. They are a stored format: never rename one."""

MANAGED = "vmflow.io/managed"
"""Annotation on the disks and `k8s` objects that vmflow created, and label on its cloud-init Secrets."""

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

A pipeline that expires adds `expires_after`, in seconds.
"""

PIPELINE = "vmflow.io/pipeline"
"""Label beside that annotation, to select by. It proves nothing, because controllers copy labels."""

OWNER_IN_DESCRIPTION = "vmflow-owner"
"""In a DECORT object's description, as `[vmflow-owner v1 PIPELINE DIGEST]`. The digest names the very object.

A pipeline that expires adds its seconds, as in `[vmflow-owner v1 PIPELINE DIGEST 3600s]`.
"""

REWRITTEN = "vmflow.io/rewritten"
"""Annotation on an object of which the server did not store all as it was asked: a digest for each such field."""

RESTORING = "vmflow.io/restoring"
"""Annotation on a VirtualMachine, or DECORT tag, while a restore holds the VM stopped: the power that it is owed."""

ROLLBACK_SENT = "vmflow.io/rollback-sent"
"""DECORT tag, from just before a rollback is sent until its end has been recorded."""

RESTORED = "vmflow.io/restored-"
"""The beginning of a DECORT tag that records one finished restore, so that a rerun is quiet."""

TAKEN_FOR = "vmflow.io/taken-for"
"""Annotation on a snapshot that no step names: JSON with a version, the policy and the very object."""

POLICY = "vmflow.io/snapshot-policy"
"""Label beside that annotation, to select by."""
