"""A stand-in for a DECORT controller, written from what public clients show of its API."""

from vmflow.sandbox.decort.app import LoggedRequest
from vmflow.sandbox.decort.faults import Fault
from vmflow.sandbox.decort.guesses import Guesses
from vmflow.sandbox.decort.server import Simulator
from vmflow.sandbox.decort.state import VERSIONS, State

__all__ = ["VERSIONS", "Fault", "Guesses", "LoggedRequest", "Simulator", "State"]
