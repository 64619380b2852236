"""The annotations through which CDI is asked to fill a claim, and through which it answers."""

import json

from vmflow.sandbox.standins.objects import Json, annotations_of

_STORAGE = "cdi.kubevirt.io/storage."

SOURCE = _STORAGE + "import.source"
ENDPOINT = _STORAGE + "import.endpoint"
SECRET = _STORAGE + "import.secretName"
CERTIFICATES = _STORAGE + "import.certConfigMap"
CHECKSUM = _STORAGE + "import.checksum"
EXTRA_HEADERS = _STORAGE + "import.extraHeaders"
INSECURE = _STORAGE + "import.insecureSkipVerify"
CONTENT_TYPE = _STORAGE + "contentType"
UPLOAD_TARGET = _STORAGE + "upload.target"
CLONE_REQUEST = "k8s.io/CloneRequest"
CLONE_TOKEN = _STORAGE + "clone.token"
BIND_IMMEDIATELY = _STORAGE + "bind.immediate.requested"
USE_POPULATOR = _STORAGE + "usePopulator"
POPULATED_FOR = _STORAGE + "populatedFor"
PRE_POPULATED = _STORAGE + "prePopulated"
ALLOW_ADOPTION = "cdi.kubevirt.io/allowClaimAdoption"

POD_PHASE = _STORAGE + "pod.phase"
POD_RESTARTS = _STORAGE + "pod.restarts"
POD_READY = _STORAGE + "pod.ready"
POD_SCHEDULABLE = _STORAGE + "pod.schedulable"
RUNNING = _STORAGE + "condition.running"
SOURCE_RUNNING = _STORAGE + "condition.source.running"
FATAL_ERROR = _STORAGE + "import.fatalError"
CLONE_OF = "k8s.io/CloneOf"
CLONE_PHASE = "cdi.kubevirt.io/clonePhase"

# The sandbox's own: what real CDI reads from its worker pods, and what tests read to check an upload.
PROGRESS = "sandbox.vmflow.io/progress"
SNAPSHOT = "sandbox.vmflow.io/snapshot"
UPLOAD_BYTES = "sandbox.vmflow.io/upload-bytes"
UPLOAD_SHA256 = "sandbox.vmflow.io/upload-sha256"
UPLOAD_ATTEMPTS = "sandbox.vmflow.io/upload-attempts"
UPLOAD_TOKENS = "sandbox.vmflow.io/upload-tokens"
_HIDDEN = "sandbox.vmflow.io/populator"

# With a populator, CDI keeps these on other objects than the claim.
_HIDDEN_OF_ANY = (_STORAGE + "import.", CLONE_REQUEST, CLONE_TOKEN, SNAPSHOT, CLONE_OF, SOURCE_RUNNING)
_HIDDEN_OF_A_CLONE = (*_HIDDEN_OF_ANY, POD_PHASE, POD_READY)


def state_of(claim: Json) -> dict[str, str]:
    """The claim's annotations, and those that it would have without a populator."""
    annotations = annotations_of(claim)
    return {**annotations, **json.loads(annotations[_HIDDEN])} if _HIDDEN in annotations else annotations


def as_shown(claim: Json, changes: Json) -> Json:
    """The annotations to write, for these changes to the claim's state."""
    changed = {"metadata": {"annotations": annotations_of(claim) | changes}}
    if not uses_populator(changed):
        return changes
    is_clone = operation(changed) == "Clone"
    prefixes = _HIDDEN_OF_A_CLONE if is_clone else _HIDDEN_OF_ANY
    state = state_of(claim) | changes
    hidden = {name: value for name, value in state.items() if name.startswith(prefixes) and name != FATAL_ERROR}
    shown = {name: value for name, value in changes.items() if name not in hidden}
    if is_clone:
        shown[CLONE_PHASE] = "Succeeded" if state.get(POD_PHASE) == "Succeeded" else "HostClone"
    return shown | {_HIDDEN: json.dumps(hidden, sort_keys=True)}


def operation(claim: Json) -> str:
    """`Clone`, `Upload` or `Import`, as DataVolume phases spell them; empty for a claim that asks nothing of CDI."""
    annotations = state_of(claim)
    if CLONE_REQUEST in annotations or SNAPSHOT in annotations:
        return "Clone"
    if UPLOAD_TARGET in annotations:
        return "Upload"
    return "Import" if SOURCE in annotations or ENDPOINT in annotations else ""


def is_filled(claim: Json) -> bool:
    return state_of(claim).get(POD_PHASE) == "Succeeded"


def uses_populator(claim: Json) -> bool:
    return annotations_of(claim).get(USE_POPULATOR) == "true"


def may_adopt(data_volume: Json, claim: Json) -> bool:
    annotations = annotations_of(claim)
    allowed = "true" in (annotations_of(data_volume).get(ALLOW_ADOPTION), annotations.get(ALLOW_ADOPTION))
    return allowed or annotations.get(POPULATED_FOR) == data_volume["metadata"]["name"]


def running(holds: bool, reason: str, message: str = "", prefix: str = RUNNING) -> Json:
    return {prefix: str(holds).lower(), f"{prefix}.reason": reason, f"{prefix}.message": message}
