"""Office hours: stopping what matches, and starting again what was stopped."""
