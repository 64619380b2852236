"""Prefect during a run: approval, the server's locks, artifacts, forms and cancelling."""
