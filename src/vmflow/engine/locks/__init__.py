"""Runs take turns. A lock is kept in a file of this machine, unless the run's host has a better place."""
