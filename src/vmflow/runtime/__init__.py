"""What every flow run does around the engine: locks, approval, callbacks, artifacts, forms and cancelling."""
