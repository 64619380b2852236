"""Talking to a Kubernetes API server: logins, requests, watches, and the objects that they carry."""
