"""Kubernetes: the connection, the shared watches, and one module for each kind."""
