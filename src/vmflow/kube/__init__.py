"""Kubernetes: the connection, the shared watches, and a package for each kind."""
