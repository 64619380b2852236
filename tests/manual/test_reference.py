"""The samples of JSON have the fields that the product really gives."""

import json

from support.manual import example
from support.safety import Receiver, disk, pipeline_of

from vmflow.core.result import Result


def sample(page, containing):
    return json.loads(example(page, "json", containing))


def test_the_result_and_the_callback(reader, namespace, write_pipeline):
    shown, told = sample("commands.md", '"steps"'), sample("safety.md", '"step_ended"')
    with Receiver() as receiver:
        file = write_pipeline(pipeline_of(namespace, data=disk("data")))
        result = json.loads(reader.type(f"vmflow apply {file} --json --workflow-callback {receiver.url}"))
    assert Result.model_validate(shown).ok
    assert shown.keys() <= result.keys()
    [step], event = shown["steps"].values(), receiver.events[0]
    assert step.keys() == result["steps"]["data"].keys()
    assert step["outputs"].keys() <= result["steps"]["data"]["outputs"].keys()
    assert (told.keys(), told["result"].items() <= event["result"].items()) == (event.keys(), True)


def test_the_doctor_s_checks(reader, sandbox):
    shown, given = sample("commands.md", '"checks"'), json.loads(reader.type("vmflow doctor --json"))
    assert (shown.keys(), shown["checks"][0].keys()) == (given.keys(), given["checks"][0].keys())
