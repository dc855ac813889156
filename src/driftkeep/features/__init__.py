"""Windows to vectors."""

from driftkeep.features.extractor import Features
from driftkeep.features.sensors import Sensor, find_sensors

__all__ = ["Features", "Sensor", "find_sensors"]
