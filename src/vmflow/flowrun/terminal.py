"""How a command reaches the flow that it calls."""

from contextvars import ContextVar

from vmflow.engine.terminal import Terminal

TERMINAL: ContextVar[Terminal | None] = ContextVar("terminal", default=None)
"""Set by a command around its call of a flow."""
