"""The DECORT (Basis Dynamix) cloud: connection, client, and a package for each kind of resource."""
