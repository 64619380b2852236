"""The example pipeline under seeded schedules of faults. docs/faults.md describes them."""
