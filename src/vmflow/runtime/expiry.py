"""A flow run that removes what has expired."""

from collections.abc import Mapping
from typing import Any

from vmflow.document.model import Pipeline
from vmflow.engine.expiry import ExpiryRequest, ExpiryRun
from vmflow.engine.run import Run
from vmflow.runtime.execution import Execution


class Expiry(Execution):
    def load(self, request: Mapping[str, Any]) -> Pipeline:
        self._request = ExpiryRequest.parse(request)
        return self._request.pipeline()

    def new_run(self, pipeline: Pipeline) -> Run:
        return ExpiryRun(self._request, self.sessions, allow_data_loss=self.options.allow_data_loss)
