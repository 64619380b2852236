"""Moving the guests off a node."""
