"""What Sensor Logger's names mean, after its reference pages on units, platforms and pushing."""

import re
from typing import Any

SENSORS = {
    "TotalAcceleration": ("acc", "m/s2"),
    "Accelerometer": ("linear", "m/s2"),
    "Gravity": ("gravity", "m/s2"),
    "Gyroscope": ("gyro", "rad/s"),
}
"""The kind and unit of x, y and z. The sensors that are not here vary with the app's settings."""
NO_PLATFORM = (
    "Sensor Logger doesn't say here which phone it ran on; for an iPhone without \"Standardise "
    'Units & Frames", give --platform ios'
)

_PUSHED = re.compile(r'\ufeff?\s*\{[^\n{]{0,500}"payload"\s*:\s*\[\s*[{\]]')
_NAMES = {name.lower(): name for name in (*SENSORS, "WristMotion", "Headphone", "Annotation")}


def is_pushed(text: str) -> bool:
    """Whether a line begins like one of the messages that the app sends while it records."""
    return bool(_PUSHED.match(text))


def pushed_readings(message: Any) -> tuple[str, str, list[tuple[str, dict[str, Any]]]]:
    """A message's device, its recording, and the motion and annotations in it, by sensor."""
    try:
        readings = [
            (name, {"time": float(entry["time"]), **entry["values"]})
            for entry in message["payload"]
            if (name := _NAMES.get(entry["name"].replace(" ", "").lower()))
        ]
    except (KeyError, TypeError, AttributeError, OverflowError):
        raise ValueError("not a message of Sensor Logger") from None
    device, session = (str(message.get(key) or "phone")[:100] for key in ("deviceId", "sessionId"))
    return device, session, readings
