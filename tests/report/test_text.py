"""Users' text stays text wherever a result is shown, and secrets stay out."""

import json

from pydantic import SecretStr
from rich.console import Console

from vmflow.cli.rendering import describe
from vmflow.core.result import KNOWN_AFTER_APPLY, ShownEffect, change
from vmflow.core.secrets import scrub
from vmflow.report.markdown import markdown, question
from vmflow.report.text import success
from vmflow.results import Result, StepResult

AWKWARD = "[red]a|b[/red] <img src=x> [link](http://example.com) \x1b[2J\nnext"


def result_of(**fields):
    step = StepResult(kind="kubevirt_dv", status="changed", action="update", **fields)
    return Result(pipeline=AWKWARD, ok=True, changed=True, steps={"disk[bold]": step})


def test_markdown_has_a_line_for_each_detail_and_no_markup_of_the_users():
    text = markdown(result_of(notes=[AWKWARD], changes=[change("labels.a", None, AWKWARD)]), planned=True)

    step, _, row = text.splitlines()[-3:]
    assert (step[:4], row[:6]) == ("- **", "    - ")
    assert "\\<img src=x\\>" in row
    assert "](" not in text
    assert "\x1b" not in text


def test_the_terminal_shows_brackets_as_they_are_and_no_escape_codes():
    console = Console(record=True, width=200, quiet=False)
    with console.capture() as captured:
        console.print(describe(result_of(notes=[AWKWARD], needs_restart=True), planned=True))

    assert "disk[bold]  kubevirt_dv  update  [needs restart]" in captured.get()
    assert "note: [red]a|b[/red]" in captured.get()
    assert "\x1b[2J" not in captured.get()


def test_the_json_masks_passwords_unless_asked_and_never_holds_the_object():
    result = result_of(outputs={"name": "a", "password": SecretStr("hunter2"), "object": {"spec": {}}})

    assert json.loads(result.to_json())["steps"]["disk[bold]"]["outputs"] == {"name": "a", "password": "(hidden)"}
    assert "hunter2" in result.to_json(show_secrets=True)
    assert "hunter2" not in result.model_dump_json() + repr(result)


def test_a_signed_url_loses_its_query_once_however_often_it_is_scrubbed():
    once = scrub("cannot fetch (https://images.example/a.img?sig=abc&v=1).")
    assert once == scrub(once) == "cannot fetch (https://images.example/a.img?(hidden))."


def test_the_json_reads_back_as_the_same_result():
    result = result_of(changes=[change("size", "1Gi", "2Gi")])
    assert Result.model_validate_json(result.to_json()) == result


def test_an_approval_begins_with_the_loss_and_stays_short():
    restarts = [ShownEffect(type="interrupts_guest", target=f"VM {number}") for number in range(30)]
    text = question(
        result_of(effects=[*restarts, ShownEffect(type="destroys_data", target="DataVolume vms/db")]), "/plan"
    )
    harms = "destroys the data of DataVolume vms/db, interrupts VM 0, interrupts VM 1 and 28 more"
    assert text.startswith(f"**This plan {harms}.** To say yes")
    assert len(text) < 400


def test_an_approval_calls_neither_a_deletion_nor_an_unknown_step_harmless():
    deletion = StepResult(kind="k8s", status="changed", action="delete", target="Secret vms/key")
    plan = Result(pipeline="shop", ok=True, changed=True, steps={"key": deletion})
    assert question(plan, "/plan").startswith("**This plan deletes Secret vms/key.**")
    assert question(result_of(changes=[change("ram", None, KNOWN_AFTER_APPLY)]), "/plan").startswith(
        "**As far as is known"
    )


def test_the_state_of_a_run_of_one_step_has_its_note():
    result = result_of(notes=["it was restored already; give this restore another name to do it again"])
    assert "Note: it was restored already; give this restore another name" in success(result, planned=False)
