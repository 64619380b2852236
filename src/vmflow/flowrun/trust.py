"""Reads a run's parameters as a pipeline. Every flow loads through here, because anyone may have sent them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from prefect.runtime import deployment

from vmflow.core.errors import InvalidInput
from vmflow.core.spec import Spec
from vmflow.pipeline.load import load_pipeline, single_step
from vmflow.pipeline.model import Pipeline
from vmflow.pipeline.trust import Sender


def in_deployment() -> bool:
    """Whether this run, or a run that called it, was started through the server."""
    return deployment.id is not None


def given_pipeline(source: Path | str | Mapping[str, Any], vars: Mapping[str, Any] | None) -> Pipeline:
    if not isinstance(source, Path | str | Mapping | list):
        raise InvalidInput("pipeline: expected the path of a pipeline file, or the document itself")
    if not isinstance(vars, Mapping | None):
        raise InvalidInput('vars: expected a mapping, such as {"replicas": 3}')
    return load_pipeline(source, vars, Sender.ANYONE if in_deployment() else Sender.CALLER)


def given_step(kind: str, spec: Spec | Mapping[str, Any], connection: str | Mapping[str, Any] | None) -> Pipeline:
    return single_step(kind, spec, connection, Sender.ANYONE if in_deployment() else Sender.OPERATOR)
