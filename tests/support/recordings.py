"""Objects as the real KubeVirt and CDI controllers left them."""

from ruamel.yaml import YAML

from support.checkout import ROOT


def recorded(case):
    """Its objects by short name: `vm`, `vmi`, `rs`, `dv`, `pvc`, `snap`, `restore`, `mig`, and the list `events`."""
    return YAML(typ="safe").load(ROOT / "tests" / "recordings" / f"{case}.yaml")
