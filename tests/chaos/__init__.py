"""The example pipeline under seeded schedules of faults. docs/development/faults.md describes them."""
