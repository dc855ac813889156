"""Public recordings kept outside the project. Tests that need them skip where they are absent."""

import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("DRIFTKEEP_DATA", Path(__file__).parents[2] / "shared" / "data"))

needs_data = pytest.mark.skipif(
    not DATA.is_dir(), reason="needs the public data sets: set DRIFTKEEP_DATA to their folder"
)
