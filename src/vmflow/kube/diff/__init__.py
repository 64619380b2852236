"""Comparing what was asked for with what is stored. No I/O."""
