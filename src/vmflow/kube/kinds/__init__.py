"""One package for each kind of Kubernetes step. `guest` and `workload` hold what several of them share."""
