"""Setting a Prefect server up: registering deployments, publishing pipelines, notifications."""
