"""What the status of a guest tells. No I/O."""

import ipaddress

from vmflow.kube.api.objects import Object, dig


def addresses_of(vmi: Object, interface: str | None = None) -> list[str]:
    """The addresses at which a guest can be reached, IPv4 first. A link-local one is not among them."""
    found = []
    for entry in dig(vmi, "status.interfaces", []):
        if interface in (None, entry.get("name"), entry.get("interfaceName")):
            for text in filter(None, [entry.get("ipAddress"), *(entry.get("ipAddresses") or [])]):
                try:
                    found.append(ipaddress.ip_interface(text).ip)
                except ValueError:
                    continue
    usable = (ip for ip in dict.fromkeys(found) if not (ip.is_link_local or ip.is_loopback or ip.is_unspecified))
    return [str(ip) for ip in sorted(usable, key=lambda ip: ip.version)]
