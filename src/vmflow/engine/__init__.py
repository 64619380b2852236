"""Plans a `Pipeline`, applies it and reports on it. It knows nothing of Prefect."""
