"""The recogniser's pipeline: what it remembers, and how it learns, answers, erases and merges."""
