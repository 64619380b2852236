"""A VM's life on any cluster, with none of the stand-ins' controls. `make test-live` runs it."""
