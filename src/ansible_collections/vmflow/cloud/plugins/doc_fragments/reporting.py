# Generated from the models by `make docs`. Edit their descriptions, not this file.


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  show_secrets:
    description: Return the passwords that are among the outputs. Give such a task no_log.
    type: bool
    default: false
  workflow_callback:
    description: A URL that gets a JSON POST as each step ends, and as the run ends.
    type: str
  workflow_context:
    description: Text that every callback repeats, such as a ticket.
    type: str
"""
