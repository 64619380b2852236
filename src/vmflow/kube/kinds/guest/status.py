"""What the status of a guest tells. No I/O."""

import ipaddress
import time
from dataclasses import replace
from datetime import datetime

from vmflow.core.waiting import READY, Verdict, fault, waiting
from vmflow.guest.options import LOGIN_LEVELS
from vmflow.kube.kinds.guest.spec import WaitLevel
from vmflow.kube.objects import Object, condition, dig, holds

_SECONDS_BETWEEN_KNOCKS = 3


def addresses_of(vmi: Object, interface: str | None = None) -> list[str]:
    """The addresses at which a guest can be reached, IPv4 first. A link-local one is not among them.

    The guest agent also lists interfaces such as `docker0`. Those have no `name`, and count only if asked for.
    """
    found = []
    for entry in dig(vmi, "status.interfaces", []):
        if interface in (entry.get("name"), entry.get("interfaceName")) if interface else entry.get("name"):
            for text in filter(None, [entry.get("ipAddress"), *(entry.get("ipAddresses") or [])]):
                try:
                    found.append(ipaddress.ip_interface(text).ip)
                except ValueError:
                    continue
    usable = (ip for ip in dict.fromkeys(found) if not (ip.is_link_local or ip.is_loopback or ip.is_unspecified))
    return [str(ip) for ip in sorted(usable, key=lambda ip: ip.version)]


def has_reached(vmi: Object, level: WaitLevel, interface: str | None, inside: Verdict | None = None) -> bool:
    """As far as it ever may: a guest with no agent gives no sign, and is not down for that."""
    verdict = level_verdict(vmi, level, interface, inside)
    return verdict.ready or bool(verdict.remedy)


def lacks_sign_of_life(vmi: Object, interface: str | None) -> bool:
    return bool(addresses_of(vmi, interface)) and not _has_answered(vmi, interface)


def _has_answered(vmi: Object, interface: str | None) -> bool:
    """KubeVirt shows the pod's address while the guest is still in its firmware."""
    reported = [each for each in dig(vmi, "status.interfaces", []) if "guest-agent" in each.get("infoSource", "")]
    return bool(dig(vmi, "spec.readinessProbe") or addresses_of({"status": {"interfaces": reported}}, interface))


def _unconfirmed(vmi: Object, *, has_agent: bool) -> Verdict:
    if has_agent:
        return waiting("running, and the guest agent reports no address; has the guest set up its network?")
    since = condition(vmi, "Ready").get("lastTransitionTime")
    return Verdict(
        "fault",
        "its address is only that of its pod, and nothing shows that the guest has booted",
        has_lasted=max(0, time.time() - datetime.fromisoformat(since).timestamp()) if since else 0,
        remedy="put qemu-guest-agent or an SSH server into the image, or give the guest a readinessProbe",
    )


def level_verdict(vmi: Object, level: WaitLevel, interface: str | None, inside: Verdict | None = None) -> Verdict:
    """Of a guest that is up. `inside` is what it has said through the tunnel."""
    if level == "finished":
        return waiting("its guest has not powered itself off yet")
    if level in LOGIN_LEVELS and not (inside and inside.ready):
        return inside or Verdict("waiting", "running; logging in", ask_again=0.01)
    has_agent = holds(vmi, "AgentConnected")
    if level == "agent" and not has_agent:
        return waiting("running, and the guest agent has not connected; is qemu-guest-agent in the image?")
    if level != "address" and not (level in LOGIN_LEVELS and interface):
        return READY
    if addresses_of(vmi, interface):
        is_alive = inside or _has_answered(vmi, interface)
        return READY if is_alive else replace(_unconfirmed(vmi, has_agent=has_agent), ask_again=_SECONDS_BETWEEN_KNOCKS)
    entries = [*dig(vmi, "spec.domain.devices.interfaces", []), *dig(vmi, "status.interfaces", [])]
    names = sorted({entry[key] for entry in entries for key in ("name", "interfaceName") if entry.get(key)})
    agent = f"the guest agent {'is connected' if has_agent else 'has not connected'}"
    if interface and interface not in names:
        # The guest's own names for its interfaces come with the agent.
        unknown = f"it has no interface {interface}, only {', '.join(names) or 'none'}; {agent}"
        return fault(unknown) if has_agent else waiting(unknown)
    return waiting(f"running, with no usable address{f' on {interface}' if interface else ''}; {agent}")
