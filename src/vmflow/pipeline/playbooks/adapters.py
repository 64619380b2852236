"""What the options of Ansible's modules mean, where vmflow's own mean something else.

An adapter changes a task's options in place. They may still hold references, so it asks `value` for any that it has to
look at. That gives a `Template` for one that is not known yet, which is then left as it is.
"""

from collections.abc import Callable
from typing import Any

Options = dict[str, Any]
Value = Callable[[str], Any]
Adapter = Callable[[Options, Value], None]


def as_they_are(options: Options, value: Value) -> None:
    return


def claim(options: Options, value: Value) -> None:
    """To the module, the key alone chose these two sources."""
    source = value("cdi_source")
    if isinstance(source, dict) and (
        bare := [key for key in ("blank", "upload") if source.get(key, True) in (None, "")]
    ):
        options["cdi_source"] = source | dict.fromkeys(bare, True)


def upload(options: Options, value: Value) -> None:
    _rename(options, pvc_name="name", pvc_namespace="namespace", upload_host_verify_ssl="upload_host_validate_certs")
    source = {key: options.pop(key) for key in ("path", "upload_host", "upload_host_validate_certs") if key in options}
    options["cdi_source"] = {"upload": source}


def whole_lists(options: Options, value: Value) -> None:
    """To these modules a list is the whole list, whoever has added to it."""
    if not options.keys().isdisjoint(_LISTS):
        options.setdefault("keep_unlisted", False)


def vm(options: Options, value: Value) -> None:
    whole_lists(options, value)
    if value("state") == "running":
        options["state"] = "started"


def community_vm(options: Options, value: Value) -> None:
    vm(options, value)
    _drop(options, value, ephemeral=_FALSE)
    options["start_when_created"] = False
    volumes, disks = value("datavolumes"), value("disks") or []
    if isinstance(volumes, list) and isinstance(disks, list) and all(isinstance(each, dict) for each in volumes):
        del options["datavolumes"]
        options["data_volume_templates"] = [_disk_template(each) for each in volumes]
        options["disks"] = [*disks, *map(_disk_from_template, volumes)]
    if options.keys() >= {"name", "memory"} and options.keys().isdisjoint(
        {"resource_definition", "definition", "inline"}
    ):
        labels = {"vm.cnv.io/name": options["name"]}  # Services select the module's guests by it.
        options["resource_definition"] = {"spec": {"template": {"metadata": {"labels": labels}}}}


def _disk_template(volume: Options) -> Options:
    pvc = volume["pvc"] if isinstance(volume.get("pvc"), dict) else {}
    wanted = {"resources": {"requests": {"storage": pvc.get("storage")}}}
    wanted |= {key: each for key, each in pvc.items() if key != "storage"}
    return {"metadata": {"name": volume.get("name")}, "spec": {"source": volume.get("source"), "pvc": wanted}}


def _disk_from_template(volume: Options) -> Options:
    name = volume.get("name")
    return {"name": name, "volume": {"dataVolume": {"name": name}}, "disk": volume.get("disk", {"bus": "virtio"})}


def decort_kvmvm(options: Options, value: Value) -> None:
    whole_lists(options, value)
    if value("state") == "absent" and "permanently" not in options:
        options["allow_data_loss"] = True  # The module knew no recycle bin.
    _drop(options, value, cpu=_ZERO, ram=_ZERO, boot_disk=_ZERO, annotation=_EMPTY, affinity_label=_EMPTY)
    for key in ("tags", "tag"):
        tags = value(key)
        if isinstance(tags, str):  # The module took text, and never read it.
            del options[key]
        elif isinstance(tags, list) and all(isinstance(tag, dict) and tag.keys() == {"key", "value"} for tag in tags):
            options[key] = {tag["key"]: tag["value"] for tag in tags}
    if isinstance(disks := value("data_disks"), str | int):
        options["data_disks"] = [each.strip() for each in str(disks).split(",") if each.strip()]


def decort_disk(options: Options, value: Value) -> None:
    _drop(options, value, size=_ZERO, gid=_ZERO, place_with=_ZERO, type=("d",), force_detach=_FALSE)
    options.setdefault("permanently", False)


def decort_rg(options: Options, value: Value) -> None:
    _drop(options, value, def_netType=("none",))
    options.pop("permanently", None)  # Only an empty group is deleted, so the recycle bin would have nothing to keep.


_LISTS = {
    *("disks", "interfaces", "datavolumes", "data_volume_templates", "spec", "resource_definition", "definition"),
    *("inline", "networks", "data_disks", "port_forwards", "aff_rule", "aaff_rule"),
}
_ZERO, _EMPTY, _FALSE = ("0",), ("",), ("false", "no", "off")


def _drop(options: Options, value: Value, **meaningless: tuple[str, ...]) -> None:
    """Leave out the options whose values say "as it is" or "as usual"."""
    for key, spellings in meaningless.items():
        if isinstance(given := value(key), str | int) and str(given).lower() in spellings:
            del options[key]


def _rename(options: Options, **names: str) -> None:
    for old, new in names.items():
        if old in options and new not in options:
            options[new] = options.pop(old)
