"""Helpers that tests share. The fixtures that hand them out are in conftest.py."""
