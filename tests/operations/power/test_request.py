import pytest

from vmflow.core.errors import InvalidInput
from vmflow.core.selectors import LabelSelector
from vmflow.operations.power.request import OfficeHoursRequest

KUBE = {"action": "stop", "namespaces": ["vms"], "selector": "env=dev"}


@pytest.mark.parametrize(
    ("request_", "complaint"),
    [
        ({"action": "stop"}, "selector: give a selector"),
        ({**KUBE, "selector": ""}, "selector: is required"),
        ({**KUBE, "selector": " "}, "selector: is empty"),
        ({**KUBE, "selector": ","}, "selector: cannot read"),
        ({**KUBE, "selector": "env: dev"}, "selector: cannot read 'env: dev'"),
        ({**KUBE, "namespaces": []}, "namespaces: is required"),
        ({**KUBE, "groups": ["tier=db", ""]}, r"groups\[1\]: is empty"),
        ({**KUBE, "max_targets": 0}, "max_targets"),
        ({**KUBE, "action": "reboot"}, "action: expected 'stop' or 'start'"),
        ({**KUBE, "account_name": "demo", "tags": {}}, "tags: is required"),
        ({"action": "start", "tags": {"env": "dev"}}, "account_name: is required"),
    ],
)
def test_bad_input_is_refused_by_name(request_, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        OfficeHoursRequest.parse(request_)


def test_selectors_match_what_the_api_server_matches(kube):
    objects = {"a": {"env": "dev", "tier": "db"}, "b": {"env": "prod", "x.io/in": ""}, "c": {"tier": "app"}, "d": {}}
    for name, labels in objects.items():
        kube.create("secrets", {"metadata": {"name": name, "labels": labels}})
    simple = ["env=dev", "env == dev", "env!=dev", "env", "!env", "x.io/in=", "x.io/in"]
    for text in [*simple, "tier in (db, app),env!=dev", "tier notin (db)", " env , tier in(db)"]:
        selector = LabelSelector.parse(text)
        assert [name for name, labels in objects.items() if selector.matches(labels)] == kube.names("secrets", text)
