import pytest

from vmflow.pipeline.load import load_pipeline
from vmflow.pipeline.playbooks.playbook import convert


@pytest.fixture(params=["as it is", "converted"])
def load(request, write_pipeline):
    def read(text, vars=None):
        path = write_pipeline(text)
        return load_pipeline(path if request.param == "as it is" else convert(path), vars)

    return read
