"""Timestamps to a time that rises, shared by the sensors of a recording."""
