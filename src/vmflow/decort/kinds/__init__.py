"""One package for each kind of DECORT step."""
