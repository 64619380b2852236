"""Logging in. `kubernetes.config` gets the credentials, and these modules correct it where it differs from kubectl.

It is imported inside the functions that need it, and always as `from kubernetes import config`: two threads that each
began with another of its submodules could deadlock.
"""
