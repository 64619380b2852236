"""Reads a run's parameters as a pipeline. Every flow loads through here, because anyone may have sent them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from vmflow.core.spec import Spec
from vmflow.pipeline.load import load_pipeline, single_step
from vmflow.pipeline.model import Pipeline


def given_pipeline(source: Path | str | Mapping[str, Any], vars: Mapping[str, Any] | None) -> Pipeline:
    return load_pipeline(source, vars)


def given_step(kind: str, spec: Spec | Mapping[str, Any], connection: str | Mapping[str, Any] | None) -> Pipeline:
    return single_step(kind, spec, connection)
