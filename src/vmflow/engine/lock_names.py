"""What a pipeline's locks are called, and in which order locks are taken."""

_PIPELINE = "pipeline "


def pipeline_lock(name: str, identity: str) -> str:
    """A pipeline has one for each cluster or cloud, so that it can be applied to many at once."""
    return f"{_PIPELINE}{name} on {identity}" if identity else _PIPELINE + name


def rank(name: str) -> tuple[bool, str]:
    """Every run takes its locks in this order, so no two can wait for each other."""
    return not name.startswith(_PIPELINE), name
