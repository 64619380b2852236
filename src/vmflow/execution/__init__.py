"""What every run does around the engine, with or without Prefect: ask, take turns, call back and report."""
