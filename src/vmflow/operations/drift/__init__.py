"""Comparing a pipeline with what exists, and repairing what needs no consent."""
