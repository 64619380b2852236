"""The DECORT (Basis Dynamix) cloud: connection, client, and one module for each kind of resource."""
