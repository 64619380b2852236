"""The oracle for loss. docs/development/faults.md describes it."""
