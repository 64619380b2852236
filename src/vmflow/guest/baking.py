"""What `bake_image` is asked for, and the scripts that it runs beside the user's."""

import re
from collections.abc import Iterator

from pydantic import Field

from vmflow.core.spec import Options
from vmflow.core.values import Boolean, Integer, Seconds, Text

_LONGEST_NAME = 36  # With the time and "-proof-root" it must still pass for a label.

IDENTITY = "cat /etc/machine-id /etc/ssh/ssh_host_*_key.pub"

IS_NEW = """\
for file in /etc/machine-id /etc/ssh/ssh_host_*_key.pub; do
  own=$(head -n 1 "$file" | cut -d ' ' -f 1,2)
  case $BUILDER in *"$own"*) echo "$file is still the builder's" >&2; exit 1 ;; esac
done
"""

CLEAN = """\
sudo sh -e -s "$(id -un)" "$HOME" <<'END'
cloud-init clean --logs --seed
rm -f /etc/ssh/ssh_host_* /var/lib/dbus/machine-id /var/lib/systemd/random-seed /var/lib/systemd/credential.secret
rm -f /var/lib/dhcp/*.leases /var/lib/NetworkManager/*.lease /var/lib/NetworkManager/secret_key
rm -f /etc/netplan/50-cloud-init.yaml /etc/network/interfaces.d/50-cloud-init
rm -f /etc/NetworkManager/system-connections/cloud-init-*.nmconnection /etc/sudoers.d/90-cloud-init-users
: >/etc/machine-id

# The builder's home leaves the disk. It lives on in memory, because it holds the record of this very script.
mkdir /run/vmflow-homes /run/vmflow-disk
cp -a "$2" /run/vmflow-homes
mount --bind "${2%/*}" /run/vmflow-disk
mount --make-private /run/vmflow-disk
mount --bind /run/vmflow-homes "${2%/*}"
rm -rf "/run/vmflow-disk/${2##*/}"
userdel --force "$1" 2>/dev/null || ! id "$1"
sync
fstrim --all 2>/dev/null || true
END
"""


class Recipe(Options):
    name: Text
    namespace: Text
    base: Text
    scripts: list[Text] = Field(default_factory=list)
    checks: list[Text] = Field(default_factory=list)
    env: dict[str, Text] = Field(default_factory=dict)
    disk_size: Text
    memory: Text
    keep: Integer = Field(ge=1)
    wait_timeout: Seconds | None = None
    dry_run: Boolean

    def conflicts(self) -> Iterator[tuple[str, str]]:
        if not re.fullmatch(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?", self.name) or len(self.name) > _LONGEST_NAME:
            yield "name", f"use lower-case letters, digits and -, {_LONGEST_NAME} characters at most"
        if not self.base.startswith(("https://", "http://", "docker://")):
            yield "base", "expected https://... or docker://..."


def new_keys() -> tuple[str, str]:
    """A private key, and its public half."""
    import asyncssh

    key = asyncssh.generate_private_key("ssh-ed25519")
    return key.export_private_key().decode(), key.export_public_key().decode()
