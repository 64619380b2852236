"""What a write to a cluster destroys, detaches or interrupts, directly or through a controller."""
