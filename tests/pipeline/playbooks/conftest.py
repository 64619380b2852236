import pytest

from vmflow.document.ansible.playbook import convert
from vmflow.document.load import load_pipeline


@pytest.fixture(params=["as it is", "converted"])
def load(request, write_pipeline):
    def read(text, vars=None):
        path = write_pipeline(text)
        return load_pipeline(path if request.param == "as it is" else convert(path), vars)

    return read
