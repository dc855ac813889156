"""Recordings to windows: resample, cut, fingerprint."""

from driftkeep.windows.batch import Windows
from driftkeep.windows.layout import Layout
from driftkeep.windows.view import WHOLE, View
from driftkeep.windows.windower import Windower, windows

__all__ = ["WHOLE", "Layout", "View", "Windower", "Windows", "windows"]
