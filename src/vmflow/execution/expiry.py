"""A run that removes what has expired."""

from collections.abc import Mapping
from typing import Any

from vmflow.document.model import Pipeline
from vmflow.engine.expiry import ExpiryRequest, ExpiryRun
from vmflow.engine.run import Run
from vmflow.engine.sessions import Sessions
from vmflow.execution.execution import Execution
from vmflow.execution.options import RunOptions


class Expiry(Execution):
    def __init__(self, request: Mapping[str, Any], options: RunOptions) -> None:
        super().__init__(lambda _: self._read(request), options)

    def _read(self, request: Mapping[str, Any]) -> Pipeline:
        self._request = ExpiryRequest.parse(request)
        return self._request.pipeline()

    def new_run(self, pipeline: Pipeline, sessions: Sessions) -> Run:
        return ExpiryRun(self._request, sessions, allow_data_loss=self.options.allow_data_loss)
