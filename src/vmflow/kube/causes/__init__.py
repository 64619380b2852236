"""Why something is not getting ready, in the words of the cluster."""
