"""Vectors to labels or values, in closed form."""
