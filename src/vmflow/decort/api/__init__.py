"""Talking to a DECORT controller: logins, calls, and the records that they return."""
