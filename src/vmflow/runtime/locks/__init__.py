"""Runs take turns. A lock is kept on the Prefect server or, with no server, in a file of this machine."""
