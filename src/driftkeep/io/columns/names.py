"""What the name of a column or a file says about its contents."""

import math
import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

SENSOR_KINDS = ("acc", "linear", "gravity", "gyro", "mag")
NAMING_ROLES = ("subject", "recording", "label")

UNITS: dict[str, dict[str, float]] = {
    "time": {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
    | {"min": 1 / 60, "h": 1 / 3600, "days": 1 / 86400},
    "acc": {
        "g": 1,
        "m/s2": 9.80665,
        "mg": 1e3,
        "cm/s2": 980.665,
        "ft/s2": 32.174,
        "mm/s2": 9806.65,
    },
    "gyro": {"rad/s": 1, "deg/s": 180 / math.pi, "mdeg/s": 180e3 / math.pi}
    | {"mrad/s": 1e3, "rpm": 30 / math.pi}
    | {f"raw{most}": 2**15 / math.radians(most) for most in (250, 500, 1000, 2000)},
}
"""How many of each unit make a second, a g or a radian per second.

`raw250` is a count of a 16-bit gyroscope whose range is 250 deg/s.
"""

_SQUARED = r"(/?s(ec)?[2?]|/s/s|s-2|ps2|pers2|ss)"
_UNIT_SPELLINGS = {
    "s": r"s|secs?|seconds?|sekunden",
    "ms": r"ms|msecs?|millis|milliseconds?",
    "us": r"us|usecs?|micros|microseconds?",
    "ns": r"ns|nsecs?|nanos|nanoseconds?",
    "min": r"mins?|minutes",
    "h": r"hrs|hours",
    "g": r"g|gs|g's|gn",
    "mg": r"mg|millig",
    "m/s2": "m" + _SQUARED,
    "cm/s2": "cm" + _SQUARED,
    "mm/s2": "mm" + _SQUARED,
    "ft/s2": "ft" + _SQUARED,
    "rad/s": r"rad(ian)?s?(/|per|p)?s(ec(ond)?)?(-1)?",
    "deg/s": r"(deg(ree)?s?|[°?o])(/|per)?s(ec(ond)?)?(-1)?|dps",
    "mdeg/s": r"mdps|mdeg/s",
    "mrad/s": r"mrad/s(ec)?",
    "rpm": r"rpm|rev/min",
}


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_ACC = _set(
    "acc accel accl acce acel accelerometer accelerometers acceleration accelerations gf gforce "
    "beschleunigung aceleracion accelerazione versnelling 加速度 ускорение"
)
_LINEAR = _set("linear lin user free body lineare lineaire lineal")
_LINEAR_AFTER = _set("linear lineare lineaire lineal without")
_GRAVITY = _set("gravity grav")
_GYRO = _set(
    "gyro gyr gyros gyroscope gyroskop giro giroscopio omega angular angvel rotationrate 角速度"
)
_MAG = _set("mag magn magnet magnetic magnetometer")
_FILLER = _set(
    "axis total raw cal calibrated motion device sensor data value values rate rotation velocity "
    "vel field force with including without uncalibrated uncal out attr"
)
_AXES = _set("x y z")
_SHORT = {"a": "acc", "ac": "acc", "g": "gyro", "gy": "gyro", "w": "gyro", "m": "mag", "b": "mag"}
"""What stands for a sensor only beside an axis, as in ax, xa or GyX."""
_TIME = _set(
    "time times timestamp timestamps stamp datetime date epoch epoc elapsed unix utc clock uptime "
    "zeit zeitstempel datum uhrzeit temps tiempo tempo tijd hora heure fecha yyyy 时间 時間 время"
)
LOCATION = _set(
    "location gps gnss lat latitude lon lng long longitude alt altitude elevation speed bearing "
    "course heading satellites floor"
)
BOOKKEEPING = _set(
    "id index idx row rows unnamed counter count counts packet seq sequence frame sample samples "
    "number no nr num battery batt bat status flag flags button marker event events accuracy bias "
    "rssi version code fold split trial session repetition rep age sex gender weight height day "
    "label labels activity class target predicted prediction confidence stimulus restimulus "
    "subject user participant step steps interval"
)
DERIVED = _set("absolute abs magnitude norm vm svm enmo resultant total")
SURROUNDINGS = _set(
    "quat quaternion orientation attitude euler roll pitch yaw azimuth compass light lux "
    "barometer proximity microphone sound humidity network wifi bluetooth brightness pedometer"
)
WORN_AT = _set(
    "wrist ankle hip waist chest thigh shank foot arm forearm leg back trunk torso head pocket "
    "left right"
)
FAST_BODY = _set("emg semg ecg ekg eeg eog exg ppg bvp")
SLOW_BODY = _set("hr heart heartrate bpm eda gsr temp temperature resp respiration spo ibi")
_SIDE_FILES = _set(
    "meta metadata annotation annotations tags info readme license labels manifest "
    "battery time activity pressure"
)

_SENSOR_WORDS = _ACC | _LINEAR | _GRAVITY | _GYRO | _MAG | _FILLER
_GLUED = re.compile(
    "|".join(sorted(_SENSOR_WORDS | _AXES | _TIME | {"sample", "fine", "logging"}, key=len)[::-1])
)
_TOKEN = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]+")
_BRACKETS = re.compile(r"\s*[(\[{](.*)[)\]}]")
_TRAILING = re.compile(r"(?<=.)[\s_-]+(?:in[\s_])?(?=\S)")


@lru_cache(maxsize=1 << 12)
def unit_named(text: str) -> str | None:
    """The unit that `text` spells, as a key of `UNITS`."""
    plain = unicodedata.normalize("NFKC", text).lower().replace("μ", "u").replace("\ufffd", "?")
    plain = re.sub(r"[\s()\[\]^*·_]", "", plain.replace("−", "-")).replace(
        "?s", "us", plain == "?s"
    )
    return next((u for u, spelt in _UNIT_SPELLINGS.items() if re.fullmatch(spelt, plain)), None)


@dataclass(frozen=True)
class Name:
    """A column's or a file's name as lower-case words, and the unit that it gives."""

    words: tuple[str, ...]
    unit: str | None
    clean: str

    def has(self, words: frozenset[str]) -> bool:
        """Whether any of `words` is among its own."""
        return not words.isdisjoint(self.words)

    @property
    def axis(self) -> str | None:
        """The one axis that it names."""
        axes = _AXES.intersection(self.words)
        return next(iter(axes)) if len(axes) == 1 else None

    @property
    def kind(self) -> str | None:
        """The inertial sensor that it names."""
        if self.has(_GYRO) or {"rotation", "rate"} <= set(self.words):
            return None if self.has(_ACC) else "gyro"
        for one, other in pairwise(self.words):
            if (one in _LINEAR and other in _ACC) or (one in _ACC and other in _LINEAR_AFTER):
                return "linear"
        if self.has(_GRAVITY) and not self.has(_set("with including")):
            return "gravity"
        return "acc" if self.has(_ACC) else "mag" if self.has(_MAG) else None

    @property
    def kind_alone(self) -> str | None:
        """The inertial sensor that it names, if it names nothing else."""
        return None if self.place else self.kind

    @property
    def place(self) -> tuple[str, ...]:
        """The words that are not about the sensor or its axis."""
        return tuple(word for word in self.words if word not in _SENSOR_WORDS | _AXES)

    @property
    def is_time(self) -> bool:
        """Whether it may be a clock."""
        only_a_unit = self.clean in ("t", "ts") or unit_named(self.clean) in UNITS["time"]
        return (self.has(_TIME) or only_a_unit) and not self.has(_set("zone delta diff"))

    @property
    def is_side_file(self) -> bool:
        """Whether a file of this name holds something other than the wearer's signal."""
        aside = LOCATION | SURROUNDINGS | SLOW_BODY | _SIDE_FILES
        named = [word for word in self.place if word not in ("watch", "phone")]
        return self.kind is None and self.has(aside) and aside.issuperset(named)


@lru_cache(maxsize=1 << 14)
def parse_name(text: str) -> Name:
    """Take a name apart.

    >>> name = parse_name("userAcceleration.x (m/s^2)")
    >>> name.kind, name.axis, name.unit
    ('linear', 'x', 'm/s2')
    """
    base, unit = _without_unit(text[:200].strip())
    letters = unicodedata.normalize("NFD", base)
    letters = "".join(letter for letter in letters if not unicodedata.combining(letter))
    letters = re.sub(r"(?i)\bg[-_ ]?f(orce)?(?=[-_ ]?[xyz]\b)", "gf ", letters)
    words = [word for token in _TOKEN.findall(letters) for word in _unglued(token.lower())]
    if words[-3:-1] == ["g", "y"] and words[-1] in _AXES:
        words[-3:-1] = ["gy"]
    if (_SENSOR_WORDS - _FILLER).isdisjoint(words):
        words = _spelt_out(words)
    clean = "_".join(re.findall(r"[^\W_]+", base.lower()))
    return Name(tuple(words), unit or ("g" if {"gf", "gforce"} & set(words) else None), clean)


def _without_unit(text: str) -> tuple[str, str | None]:
    if found := _BRACKETS.search(text):
        unit = unit_named(found[1])
        # Brackets may also hold the axis or the channel's number.
        if unit or not re.fullmatch(r"[xyzXYZ]|\d+", found[1]):
            return text[: found.start()] + text[found.end() :] or text, unit
    for cut in _TRAILING.finditer(text):
        if unit := unit_named(text[cut.end() :]):
            return text[: cut.start()], unit
    glued = re.search(r"(?<=[a-z])(Ms|Ns|Us|Millis|Nanos|Micros|Sec|Seconds)$", text)
    if glued:
        return text[: glued.start()], unit_named(glued[0])
    first = re.split(r"[\s_]", text)[0]
    leading = unit_named(first) if first[1:] or first == text else None  # Shimmer's names begin S_.
    return text, leading if leading in UNITS["time"] else None


def _spelt_out(words: list[str]) -> list[str]:
    """With the sensor's name for its initial, if that and an axis end the name but for fillers."""
    telling = [n for n, word in enumerate(words) if word not in _FILLER and not word.isdigit()]
    for short, axis in pairwise(telling[-2:]):
        if words[short] in _SHORT and words[axis] in _AXES and axis == short + 1:
            return [*words[:short], _SHORT[words[short]], *words[short + 1 :]]
    return words


def _unglued(token: str) -> list[str]:
    if token[:-1] in _SHORT and token[-1] in _AXES:
        return [token[:-1], token[-1]]
    if token[0] in _AXES and token[1:] in ("a", "g"):
        return [token[1], token[0]]
    parts = _GLUED.findall(token)
    return parts if "".join(parts) == token else [token]


_ROLES = {
    "subject": "subject user participant person patient wearer volunteer subj sub pid proband id",
    "recording": "recording trial session rec experiment exp segment clip file filename run device",
    "label": "label labels activity activities class gt groundtruth annotation gesture exercise "
    "action act posture behaviour behavior target category trialtype movement aktivität "
    "activité actividad attività",
    "sensor": "sensor type",
    "start": "start begin from onset started starts beginning beginn anfang début inicio",
    "end": "end stop to offset finish until ended ends stopped finished ende fin",
    "duration": "duration length dur dauer durée duración",
}
_QUALIFIERS = re.compile(
    r"^(true|time|timestamp)_?(?=.)|"
    r"(?<=.{2})_?(id|name|no|nr|num|number|code|label|type|description|index|at|utc"
    r"|(date_?)?time(stamp)?)$"
)


@lru_cache(maxsize=1 << 14)
def role_rank(name: Name, role: str) -> tuple[int, int] | None:
    """How well a column's name fits a role: less is better, and None is not at all."""
    usual = _ROLES[role].split()
    for qualified, text in enumerate((name.clean, _QUALIFIERS.sub("", name.clean))):
        if (word := text.replace("_", "")) in usual:
            return usual.index(word), qualified
    return None


def mentions(name: Name, role: str) -> bool:
    """Whether any word of a name is one for the role, as in "Begin Time - ss.msec"."""
    return name.has(_set(_ROLES[role]) - {"to", "from", "length", "offset"})
