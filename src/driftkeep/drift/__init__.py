"""Detectors. They look at segments and signal, and return decisions; they change nothing."""
