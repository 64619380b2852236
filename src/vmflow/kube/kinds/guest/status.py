"""What the status of a guest tells. No I/O."""

import ipaddress

from vmflow.core.waiting import READY, Verdict, fault, waiting
from vmflow.kube.kinds.guest.spec import WaitLevel
from vmflow.kube.objects import Object, dig, holds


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


def level_verdict(vmi: Object, level: WaitLevel, interface: str | None) -> Verdict:
    """Of a guest that is up."""
    has_agent = holds(vmi, "AgentConnected")
    if level == "agent" and not has_agent:
        return waiting("running, and the guest agent has not connected; is qemu-guest-agent in the image?")
    if level != "address" or addresses_of(vmi, interface):
        return READY
    entries = [*dig(vmi, "spec.domain.devices.interfaces", []), *dig(vmi, "status.interfaces", [])]
    names = sorted({entry[key] for entry in entries for key in ("name", "interfaceName") if entry.get(key)})
    agent = f"the guest agent {'is connected' if has_agent else 'has not connected'}"
    if interface and interface not in names:
        # The guest's own names for its interfaces come with the agent.
        unknown = f"it has no interface {interface}, only {', '.join(names) or 'none'}; {agent}"
        return fault(unknown) if has_agent else waiting(unknown)
    return waiting(f"running, with no usable address{f' on {interface}' if interface else ''}; {agent}")
