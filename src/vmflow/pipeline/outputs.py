"""A pipeline's own `outputs`."""

from typing import Any

from vmflow.core.values import typed
from vmflow.pipeline.binding import Draft
from vmflow.pipeline.model import Outputs
from vmflow.pipeline.references import references_in


def values_of(draft: Draft[Any], outputs: Outputs) -> dict[str, Any]:
    """One that refers to something which has no value is None."""
    return {name: None if any(references_in(value)) else typed(value) for name, value in draft.filled(outputs).items()}
