"""The loop that answers windows, teaches them, and applies what the detectors decide."""
