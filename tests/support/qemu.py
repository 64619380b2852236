"""A real Debian guest under QEMU. It can reach nothing, and its SSH port is on loopback."""

import contextlib
import subprocess
import tempfile
from pathlib import Path

from vmflow.sandbox.binaries import cache_directory

PACKAGES = "linux-image-cloud-amd64,cloud-init,openssh-server,sudo,systemd-sysv,udev,dbus,ifupdown,isc-dhcp-client"


def run(*command):
    subprocess.run([*map(str, command)], check=True, stdout=subprocess.DEVNULL)


def debian():
    """The directory with a kernel, an initrd and a root disk. They are made once, from Debian's packages."""
    directory = cache_directory() / "debian-guest"
    if (directory / "root.raw").exists():
        return directory
    directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "root")
        run("mmdebstrap", "--quiet", "--variant=important", f"--include={PACKAGES}", "bookworm", root)
        (root / "etc/cloud/cloud.cfg.d/99-nocloud.cfg").write_text("datasource_list: [NoCloud]\nlocale: false\n")
        (root / "etc/fstab").write_text("/dev/vda / ext4 defaults 0 1\n")
        (root / "etc/machine-id").write_text("")
        for name in ("vmlinuz", "initrd.img"):
            (directory / name).write_bytes((root / name).read_bytes())
        run("mke2fs", "-q", "-F", "-t", "ext4", "-d", root, directory / "unfinished", "2G")
    (directory / "unfinished").rename(directory / "root.raw")
    return directory


def clone(disk, path):
    run("qemu-img", "create", "-q", "-f", "qcow2", "-b", disk, "-F", disk.suffix[1:], path)
    return path


@contextlib.contextmanager
def booted(disk, name, user_data, port):
    """Leaving it pulls the plug."""
    seed = disk.with_suffix(".seed")
    seed.mkdir(exist_ok=True)
    (seed / "user-data").write_text(user_data)
    (seed / "meta-data").write_text(f"instance-id: {name}\nlocal-hostname: {name}\n")
    run("genisoimage", "-quiet", "-volid", "cidata", "-joliet", "-rock", "-output", disk.with_suffix(".iso"), seed)
    options = [
        ("-accel", "tcg"),
        ("-cpu", "max"),
        ("-m", "1024"),
        ("-display", "none"),
        ("-serial", f"file:{disk.with_suffix('.console')}"),
        ("-kernel", debian() / "vmlinuz"),
        ("-initrd", debian() / "initrd.img"),
        ("-append", "root=/dev/vda rw console=ttyS0"),
        ("-drive", f"file={disk},if=virtio"),
        ("-drive", f"file={disk.with_suffix('.iso')},if=virtio,format=raw,readonly=on"),
        ("-nic", f"user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:{port}-:22"),
        ("-device", "virtio-rng-pci"),
    ]
    with subprocess.Popen(["qemu-system-x86_64", *(str(word) for option in options for word in option)]) as process:
        try:
            yield
        finally:
            process.terminate()
