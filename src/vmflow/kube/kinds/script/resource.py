"""The way to the guest of a KubeVirt VM, for a script."""

from vmflow.core.errors import InvalidInput, MissingDependency, Problem
from vmflow.core.marks import OFFICE_HOURS_MARK
from vmflow.core.refs import Ref
from vmflow.core.waiting import Verdict, failed, fault, waiting
from vmflow.guest.script import GuestScript
from vmflow.guest.script_spec import GuestScriptSpec
from vmflow.guest.shell import Door
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.kinds.guest.inside import add_inside_needs, way_into
from vmflow.kube.kinds.vm.status import ON_REQUEST, SeenVm, vm_verdict
from vmflow.kube.needs import Needs
from vmflow.kube.objects import VMIS, VMS, annotations_of, dig, has_ended, holds, owner_uid, uid_of
from vmflow.kube.ownership import ref_for


class KubeScript(GuestScript[Cluster]):
    platform = "kubernetes"
    place_options = ("namespace",)

    _is_parked = False

    @classmethod
    def vm_ref(cls, spec: GuestScriptSpec) -> Ref:
        return ref_for(VMS.kind, spec.namespace or "", spec.vm or "")

    @classmethod
    def add_needs(cls, spec: GuestScriptSpec, needs: Needs) -> None:
        for api in (VMS, VMIS):
            needs.use(api, spec.namespace or "")
        add_inside_needs(spec.namespace or "", "ssh", needs)

    @property
    def held_by(self) -> str | None:
        return "office hours have stopped its VM" if self._is_parked else None

    async def door(self) -> Door | Verdict:
        ref = self.vm_ref(self.spec)
        if not (ref.scope and ref.name):
            raise InvalidInput(Problem("is required on KubeVirt", ("vm" if ref.scope else "namespace",)))
        vm, vmi = [await self.session.cached(api, ref.scope, ref.name) for api in (VMS, VMIS)]
        if vm is None or vmi is None:  # A watch may be behind the step that has just made it.
            vm, vmi = [await self.session.fresh(api, ref.scope, ref.name) for api in (VMS, VMIS)]
        if vm is None:
            raise MissingDependency(Problem(f"there is no VM {ref}", ("vm",)), ref)
        seen = SeenVm(vm, vmi if owner_uid(vmi) == uid_of(vm) else None)
        self._is_parked = OFFICE_HOURS_MARK in annotations_of(vm) and not seen.has_guest
        if vmi and seen.has_guest and dig(vmi, "status.phase") == "Running" and not holds(vmi, "Paused"):
            return Door(way_into(self.session, vmi, self.spec.ssh))
        is_idle = seen.strategy in ON_REQUEST and not (seen.has_guest or seen.start_is_coming)
        if seen.strategy == "Halted" or is_idle or (seen.strategy == "Once" and seen.vmi and has_ended(seen.vmi)):
            return failed(f"the VM {ref} is not running, so nothing tells whether the script has run; start it")
        verdict = vm_verdict(seen, "running")
        return (fault if verdict.state == "fault" else waiting)(f"the VM {ref}: {verdict.reason or 'starting'}")
