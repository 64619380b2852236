"""Pipelines: reading a file, its graph, and the engine that plans and applies it."""
