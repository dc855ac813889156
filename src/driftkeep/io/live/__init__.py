"""Lines and chunks that are still arriving, read as a file would be."""
