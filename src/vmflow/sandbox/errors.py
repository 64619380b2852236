"""The sandbox's error."""


class SandboxError(Exception):
    """The sandbox could not do what was asked. The message is written for the user."""
