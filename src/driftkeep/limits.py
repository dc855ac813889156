"""Sizes past which input is refused. Each is set well above real use."""

MAX_CHANNELS = 256
MAX_CLASSES = 2_000
MAX_COLUMNS = 5_000
MAX_LINE_BYTES = 1 << 20
MAX_WINDOW_SAMPLES = 16_384
MAX_MODEL_BYTES = 2 << 30
