"""The API's calls, one module per family. Importing them fills the table of endpoints."""

from vmflow.sandbox.decort.calls import catalogue, computes, disks, groups, networks, placement, snapshots

__all__ = ["catalogue", "computes", "disks", "groups", "networks", "placement", "snapshots"]
