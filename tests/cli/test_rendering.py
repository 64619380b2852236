"""A result, for people."""

import pytest

from vmflow.cli.rendering import describe
from vmflow.results import Result


@pytest.mark.parametrize(("capacity", "shown"), [("11381663335", "10.60Gi"), ("512Mi", "512Mi")])
def test_a_capacity_is_shown_with_a_unit(capacity, shown):
    step = {"kind": "kubevirt_dv", "status": "changed", "action": "create", "outputs": {"capacity": capacity}}
    result = Result.model_validate({"pipeline": "shop", "ok": True, "changed": True, "steps": {"disk": step}})

    assert f"capacity: {shown}\n" in describe(result, planned=False).plain
