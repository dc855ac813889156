"""Small helpers that the whole package shares: compiling, threads and safe files."""
