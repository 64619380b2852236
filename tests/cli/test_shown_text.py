"""What the commands print of their input: no secret, and no control character."""

import base64
import json
import sys

import pytest
from pydantic import SecretStr
from support.pipelines import claim, cloud_vm
from support.standins import guest, machine

from vmflow import cli
from vmflow.cli import main
from vmflow.core.errors import InvalidInput
from vmflow.core.result import Result, StepResult
from vmflow.core.secrets import remember, scrub
from vmflow.kube.diff.merge import differences
from vmflow.kube.kinds.guest.rules import GUEST_RULES
from vmflow.kube.kinds.vm.resource import VirtualMachine
from vmflow.operations.doctor.findings import Check
from vmflow.operations.inventory import inventory
from vmflow.pipeline.load import load_pipeline
from vmflow.specs import KubevirtDvSpec, KubevirtVmSpec

SECRETS_IN_ODD_PLACES = """\
vars: {ns: vms}
defaults: {namespace: "${{ vars.ns }}", size: 1Gi}
steps:
  at: {kubevirt_dv: {name: a, cdi_source: {http: {url: "https://ops:p@ssLEAK@images.example/a.img"}}}}
  token: {kubevirt_dv: {name: b, cdi_source: {http: {url: "https://tokenLEAK@images.example/a.img"}}}}
  quote: {kubevirt_dv: {name: c, cdi_source: {http: {url: "https://images.example/today's.img?sig=LEAK"}}}}
  ignition: {kubevirt_vm: {name: e, memory: 1Gi, annotations: {kubevirt.io/ignitiondata: '{"passwd": "LEAK"}'}}}
  each:
    for_each: ["https://images.example/a.img?sig=LEAK"]
    kubevirt_dv: {name: g, cdi_source: {http: {url: "${{ item }}"}}}
"""
REFUSED_SECRETS = """\
  label: {kubevirt_dv: {name: d, labels: {x: "${{ secrets.PW }}"}, cdi_source: {blank: true}}}
  long: {kubevirt_dv: {name: f, labels: {x: "${{ secrets.LONG }}"}, cdi_source: {blank: true}}}
"""


@pytest.mark.parametrize("flags", [[], ["--json"]])
@pytest.mark.parametrize(
    ("steps", "expected"), [("", "https://(hidden)@images.example"), (REFUSED_SECRETS, "'(hidden)' will not do")]
)
def test_a_plan_shows_no_secret(namespace, write_pipeline, monkeypatch, capsys, flags, steps, expected):
    monkeypatch.setenv("VMFLOW_SECRET_PW", "LEAK\"'\\LEAK")
    monkeypatch.setenv("VMFLOW_SECRET_LONG", "LEAK" * 30)

    main(["plan", str(write_pipeline(SECRETS_IN_ODD_PLACES + steps)), "--var", f"ns={namespace}", *flags])

    printed = "".join(capsys.readouterr())
    assert expected in printed
    assert "LEAK" not in printed


@pytest.mark.parametrize(
    ("secret", "options"),
    [
        ("7777 7777", {"name": "a" * 75 + "7777 7777"}),
        ("7777Gb", {"size": "7777Gb"}),
        ("7777m", {"size": "7777m"}),
    ],
)
def test_a_refusal_repeats_no_part_of_a_secret(secret, options):
    remember(secret)
    with pytest.raises(InvalidInput) as refusal:
        KubevirtDvSpec.parse({"name": "a", "namespace": "vms", **options})
    assert "77" not in str(refusal.value)


def test_cloud_init_that_was_given_in_base64_is_hidden_when_a_server_quotes_it_decoded():
    data = {"userDataBase64": base64.b64encode(b"password: swordfish").decode()}
    VirtualMachine.build(KubevirtVmSpec.parse({"name": "a", "namespace": "vms", "cloud_init_nocloud": data}), None)
    assert scrub('cannot parse "password: swordfish"') == 'cannot parse "(hidden)"'


def test_a_change_deep_inside_a_secret_field_is_hidden():
    def probed(token):
        return machine(spec=guest(readinessProbe={"httpGet": {"httpHeaders": [{"name": "X-Key", "value": token}]}}))

    (change,) = differences(probed("old"), probed("new"), {}, GUEST_RULES)
    assert (change.before, change.after) == ("(hidden)", "(hidden)")


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("validate", 'steps: {a: {kubevirt_pvc: {name: a, namespace: b, "\\e[2J": 1}}}'),
        ("validate", '{"\\e[2J": 1, "\\e[2J": 2}'),
        ("convert", '- {"\\e[2J": {name: a}}'),
        ("convert", '- kubevirt_pvc: {name: a, namespace: b, annotations: {a: "\\e[2J"}}'),
        ("\x1b[2J", ""),
    ],
)
def test_an_escape_character_in_the_input_is_shown_escaped(write_pipeline, capsys, command, text):
    main([command, str(write_pipeline(text))])
    printed = "".join(capsys.readouterr())
    assert "\x1b" not in printed
    assert "\\x1b[2J" in printed or "\\e[2J" in printed


def test_an_item_that_cannot_be_printed_is_keyed_by_its_position():
    steps = {
        "a": claim("${{ item.disk }}", {"for_each": [{"name": "\x1b[2J", "disk": "a"}, {"name": "b", "disk": "b"}]})
    }
    assert list(load_pipeline({"steps": steps}).steps) == ["a[1]", "a[b]"]


def test_every_part_of_a_doctors_finding_is_safe_to_show():
    finding = Check("proxy http://ops:pw@a.example").failed("said \x1b[2J", "check http://ops:pw@a.example")
    assert finding.check == "proxy http://(hidden)@a.example"
    assert (finding.detail, finding.remedy) == ("said \\x1b[2J", "check http://(hidden)@a.example")


@pytest.mark.filterwarnings("ignore:Cyclopts application invoked without tokens")
def test_the_traceback_of_a_crash_holds_no_secret(monkeypatch, capsys):
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    monkeypatch.setattr(sys, "argv", ["vmflow", "--version"])
    monkeypatch.setattr(cli, "tune_for_one_run", lambda: None)
    main()
    remember("swordfish")

    sys.excepthook(KeyError, KeyError("swordfish"), None)

    assert capsys.readouterr().err == "KeyError: '(hidden)'\n"


def hosts_of(*machines):
    steps = {f"m{number}": cloud_vm(f"m{number}") for number in range(len(machines))}
    results = {
        key: StepResult(
            kind="decort_kvmvm",
            status="unchanged",
            outputs={"id": key, "state": "ENABLED", "private_ips": ["::1"], **outputs},
        )
        for key, outputs in zip(steps, machines, strict=True)
    }
    result = Result(pipeline="shop", ok=True, changed=False, steps=results)
    groups = json.loads(json.dumps(inventory(load_pipeline({"steps": steps}), result, show_secrets=True)))
    return {name: values for group in groups["all"]["children"].values() for name, values in group["hosts"].items()}


@pytest.mark.parametrize("text", ["a{{7*7}}b", "a{% if", "a{#b", "#jinja2:variable_start_string:'a'\na7*7}}"])
def test_an_inventory_marks_what_ansible_would_take_for_a_template(text):
    marked = {"__ansible_unsafe": text}
    assert hosts_of({"name": "db", "username": text, "password": SecretStr(text)}) == {
        "db": {"ansible_host": "::1", "ansible_user": marked, "ansible_password": marked}
    }


def test_each_machine_is_one_host_whatever_its_name_holds():
    names = ["w[1:3]", "db:22", "db_22", "a{{7*7}}", "my vm.example"]
    hosts = hosts_of(*({"name": name} for name in names))
    assert list(hosts) == ["w_1_3_", "db_22", "db_22.m2", "a__7*7__", "my vm.example"]
