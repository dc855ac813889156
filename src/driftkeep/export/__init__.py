"""A model as an ONNX file or as a folder of C."""

from driftkeep.export.exported import Exported, export
from driftkeep.export.frozen import Frozen

__all__ = ["Exported", "Frozen", "export"]
