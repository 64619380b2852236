"""The jobs that are built on the engine, each in one place."""
