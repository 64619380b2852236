"""The page of options."""

import re

from support.checkout import ROOT

from vmflow.pipeline.reader import read_text
from vmflow.specs import KubevirtVmSpec


def test_the_examples_of_free_form_options_are_valid():
    examples = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / "options.md").read_text(), re.DOTALL)
    options = read_text("".join(examples), "options.md")
    assert options.keys() == {"disks", "interfaces", "data_volume_templates"}
    KubevirtVmSpec.parse({"name": "web", "namespace": "vms", **options})
